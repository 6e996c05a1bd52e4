"""The real backends still give the verdicts that docs/results publishes."""

import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from harness_tck.registry import all_requirements
from tck_reports import read_report

DOCS = Path(__file__).parents[2] / "docs"
BACKENDS = runpy.run_path(str(DOCS / "measure.py"))["published_backends"]()

# A whole run of each takes minutes, so CI takes a sample. `tox -e matrix` measures all.
HEADLINES = ("tools.direct-call", "cancel.foreground")
SAMPLES = {
    "claude-code:instruction": ("tools.direct-call",),
    "claude-code@0.2.82": ("tools.direct-call",),
    "codex:instruction": ("tools.direct-call",),
    "codex:read-only": ("tools.*",),
    "dsh": HEADLINES,
    "dsh:web": ("lineage.user-fork", "lineage.child-folds"),
    "gemini": HEADLINES,
    "hermes": HEADLINES,
    "hermes:acp": ("tools.direct-call",),
    "hermes:instruction": ("tools.direct-call",),
    "opencode": HEADLINES,
}


def published(backend):
    return read_report(DOCS / "results" / f"{backend.replace(':', '+')}.json")


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_backend_has_a_whole_and_current_report(backend):
    report = published(backend)
    assert (report.problem, report.isolation) == (None, "network-namespace")
    assert [(r.id, r.revision, r.words) for r in report.results] == [
        (r.id, r.revision, r.words) for r in all_requirements()
    ]
    assert [r.id for r in report.results if r.outcome == "error"] == []


def test_the_generated_pages_are_current():
    assert subprocess.run([sys.executable, DOCS / "generate.py", "--check"]).returncode == 0


@pytest.mark.real
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_real_backend_gives_its_published_verdicts(kit, backend):
    expected = {r.id: (r.outcome, r.observed) for r in published(backend).results}
    name, wanted, seen = backend.replace(":", "+"), SAMPLES.get(backend, ("*",)), {}
    # Load can make a result inconclusive, and a backend can have a race of its own. A verdict has
    # changed if it differs three times in a row. Whether verdicts flip is for `tox -e trust`.
    for jobs in (2, 1, 1):
        done = kit("run", backend, "--jobs", jobs, *(f"--only={id}" for id in wanted))
        report = kit.report(name)
        assert (report["problem"], report["isolation"]) == (None, "network-namespace")
        seen |= kit.verdicts(name)
        wanted = {id: seen[id] for id in seen if seen[id] != expected[id]}
        if not wanted:
            break
        warnings.warn(f"{backend} gave {wanted}", stacklevel=1)
    assert seen == {id: expected[id] for id in seen}, done.stdout
