"""The gate's findings as text, Markdown and JUnit XML."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Final

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from tck_reports import markdown
from tck_reports.gate.judge import Finding, Status, gate_exit_code
from tck_reports.measured import REAL_EVIDENCE
from tck_reports.status import COULD_NOT_TELL, FAILED, OK
from tck_reports.text import one_line, printable

_HEADLINES: Final = {OK: "passed", FAILED: "failed", COULD_NOT_TELL: "could not tell"}
_UPDATE_HINT: Final = "`harness-tck known-failures` updates the list of known failures."
_LIST_IS_STALE: Final = (Status.CHANGED, Status.FIXED, Status.EXPIRED, Status.UNMATCHED)


def as_text(findings: Sequence[Finding]) -> str:
    lines = []
    for backend, its in _by_backend(findings).items():
        lines.append(f"{one_line(backend)}: {_tally(its)}")
        for finding in _worth_showing(its):
            subject, message = one_line(finding.subject), one_line(finding.message, 400)
            lines.append(f"  {finding.status.upper()}  {subject}: {message}")
            lines += [f"      {one_line(line, 400)}" for line in _evidence(finding)]
    lines += ["", f"Gate {_HEADLINES[gate_exit_code(findings)]}.", *_hints(findings)]
    return "\n".join(lines) + "\n"


def as_markdown(findings: Sequence[Finding]) -> str:
    tallies = [
        [markdown.code(backend, 100), _HEADLINES[gate_exit_code(its)], _tally(its)]
        for backend, its in _by_backend(findings).items()
    ]
    rows = [
        [
            f"**{finding.status}**" if finding.status.blocks else finding.status,
            markdown.code(finding.backend, 100),
            markdown.code(finding.subject, 100),
            "<br>".join(markdown.prose(t, 160) for t in (finding.message, *_evidence(finding))),
        ]
        for finding in _worth_showing(findings)
    ]
    return markdown.document(
        [
            f"## harness-tck gate {_HEADLINES[gate_exit_code(findings)]}",
            markdown.short_table(["Backend", "Gate", "Results"], tallies),
            markdown.short_table(["Status", "Backend", "Requirement", "Why"], rows) if rows else "",
            *_hints(findings),
        ]
    )


def as_junit(findings: Sequence[Finding]) -> str:
    """One suite per backend. Only a `pass` that the gate accepts is a passed test."""
    document = JUnitXml("harness-tck")
    for backend, its in _by_backend(findings).items():
        suite = TestSuite(one_line(backend))
        suite.add_testcases([_test_case(finding) for finding in its])
        document.add_testsuite(suite)
    document.update_statistics()  # type: ignore[no-untyped-call]
    document.write(buffer := io.BytesIO())
    return buffer.getvalue().decode() + "\n"


def _test_case(finding: Finding) -> TestCase:
    result = finding.result
    seconds = result.duration_s if result else 0
    case = TestCase(one_line(finding.subject), one_line(finding.backend), seconds)
    message = one_line(f"{finding.status}: {finding.message}")
    if finding.status is Status.ACCEPTED and result and result.outcome == "pass":
        case.system_out = message
        return case
    kind = (
        Failure if finding.status.blocks else Error if finding.status is Status.DOUBT else Skipped
    )
    mark = kind(message, finding.status.value)
    mark.text = printable("\n".join(_evidence(finding)))
    case.result = [mark]
    return case


def _by_backend(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.backend, []).append(finding)
    return groups


def _worth_showing(findings: Iterable[Finding]) -> list[Finding]:
    shown = (finding for finding in findings if finding.status is not Status.ACCEPTED)
    return sorted(shown, key=lambda finding: finding.status.rank)


def _tally(findings: Iterable[Finding]) -> str:
    counts = Counter(map(_counted_as, sorted(findings, key=lambda f: f.status.rank)))
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _counted_as(finding: Finding) -> str:
    result = finding.result
    if result is None or finding.status is not Status.ACCEPTED:
        return finding.status
    if result.outcome == "pass" and result.evidence not in REAL_EVIDENCE:
        return f"pass ({result.evidence})"
    return result.outcome


def _evidence(finding: Finding) -> list[str]:
    if finding.result is None or finding.status.rank > Status.DOUBT.rank:
        return []
    return [f"Witness: {finding.result.witnessed}", f"Replay: {finding.result.replay}"]


def _hints(findings: Sequence[Finding]) -> list[str]:
    hints = [_UPDATE_HINT] if any(f.status in _LIST_IS_STALE for f in findings) else []
    if any(finding.status is Status.UNPINNED for finding in findings):
        hints.append("`harness-tck pin` takes the new requirements into the policy.")
    return hints
