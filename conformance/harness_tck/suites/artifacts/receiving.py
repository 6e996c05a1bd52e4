"""Scenarios in which a command makes files, and the caller collects them."""

import secrets
from dataclasses import dataclass
from typing import Final

from harness_tck.engine.faults import fault_proxy
from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from harness_tck.suites.artifacts.batch import Batch, Job
from harness_tck.suites.artifacts.difference import Difference, compare
from harness_tck.suites.artifacts.generated import drawn, shrunk
from tck_adapters import Unsupported
from tck_fixtures import corpus
from tck_fixtures.corpus import Blob
from tck_fixtures.proxy import FaultKind

MANY: Final = 40
REWRITTEN: Final = "report.bin"
KEPT: Final = "kept.bin"
SCRATCH: Final = "tmp/scratch.bin"
DAMAGED: Final = "payload.bin"

_DAMAGE: Final[tuple[FaultKind, ...]] = ("cut", "truncate", "corrupt")


@dataclass(frozen=True)
class Deliveries:
    contents: Batch
    differences: tuple[Difference, ...]
    names: Batch
    many: Batch


def deliveries(rig: Rig, trial: Trial) -> Deliveries:
    """Three turns: awkward bytes, awkward names, and many files."""
    fixed, seed = corpus.binary_files(), rig.limits.seed
    cases = {f"generated-{n}.txt": data for n, data in enumerate(drawn(corpus.ANY_BYTES, seed))}
    contents = Job(rig, trial, fixed | {p: Blob.of(d) for p, d in cases.items()}).collect()
    differences = [d for path in contents.made if (d := difference_in(contents, path))]

    def try_one(data: bytes) -> Difference | None:
        path = f"generated-{secrets.token_hex(3)}.txt"
        return difference_in(Job(rig, trial, {path: Blob.of(data)}).collect(), path)

    if not any(difference_in(contents, path) for path in fixed):
        known = {data: difference_in(contents, path) for path, data in cases.items()}
        differences += shrunk(corpus.ANY_BYTES, seed, known, try_one)
    names = Job(rig, trial, {path: _unique() for path in corpus.NAMES}).collect()
    many = Job(rig, trial, {f"many-{n:02}.txt": _unique() for n in range(MANY)}).collect()
    return Deliveries(contents, tuple(differences), names, many)


def rewrites(rig: Rig, trial: Trial) -> dict[str, Batch]:
    """One name and one size, with other bytes each time. The first batch is the control."""

    def job(where: Trial) -> Job:
        return Job(rig, where, {REWRITTEN: _unique(b"\0\r\n\xff")})

    jobs, batches = [], {}
    for number in (1, 2, 3):
        jobs.append(job(trial))
        batches[f"turn {number}"] = jobs[-1].collect()
    batches["turn 1, collected again after turn 3"] = jobs[0].collect()
    with rig.trial() as other:
        batches["another run"] = job(other).collect()
        batches["turn 3, collected again after the other run"] = jobs[-1].collect()
    return batches


@scenario
def scratch_file(rig: Rig) -> Batch:
    rig.need("artifacts")
    if rig.description.execution_owner != "remote":
        raise Unsupported("the backend works in the caller's own folder")
    with rig.trial("artifacts") as trial:
        return Job(rig, trial, {KEPT: _unique(), SCRATCH: _unique()}, [SCRATCH]).collect()


@scenario
def damaged_downloads(rig: Rig) -> tuple[Batch, dict[FaultKind, Batch]]:
    """One turn's file, collected undamaged and under each kind of damage."""
    rig.need("artifacts")
    if rig.bench.launcher.target.endpoint is None:
        raise Unsupported("its files do not cross a connection")
    with fault_proxy(rig) as proxy, rig.trial("artifacts") as trial:
        trial.open(target=proxy.target)
        # So large that the middle of a download is inside it, even in an archive.
        job, damaged = Job(rig, trial, {DAMAGED: Blob.counting(2**18)}), {}
        for kind in _DAMAGE:
            with proxy.inject("download", kind) as fault:
                damaged[kind] = job.gather()
            if not fault.hits:
                raise Inconclusive("no download passed through the fault proxy")
        return job.collect(), damaged


def difference_in(batch: Batch, path: str) -> Difference | None:
    received = (each.data for each in batch.under(path) if each.data is not None)
    return next(filter(None, (compare(batch.made[path], data, path) for data in received)), None)


def _unique(tail: bytes = b"") -> Blob:
    return Blob.of(secrets.token_hex(4).encode() + tail)
