"""From a requirement's scenarios to its result."""

import shlex
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Final

from harness_tck.engine.bench import Bench, Observed
from harness_tck.engine.requirement import Finding, Inconclusive, Requirement
from harness_tck.engine.rig import observe
from harness_tck.engine.subject import Limits, Subject
from harness_tck.engine.transcript import merged
from harness_tck.engine.verdict import decide
from tck_adapters import Refused, Unsupported
from tck_adapters.errors import AdapterError
from tck_reports.model import Claimed, Outcome, Result

_SCENARIOS_PER_JOB: Final = 5
"""Those beyond the first only wait, but each keeps a backend in memory."""


def judge_all(bench: Bench, requirements: Sequence[Requirement]) -> Iterator[Result]:
    """Results as they come in."""
    pool = ThreadPoolExecutor(bench.limits.jobs * _SCENARIOS_PER_JOB)
    try:
        scenarios = dict.fromkeys(need for each in requirements for need in each.needs)
        running = {pool.submit(observe, bench, scenario): scenario for scenario in scenarios}
        waiting, done = list(requirements), set()
        for future in as_completed(running):
            done.add(running[future])
            for ready in [each for each in waiting if done.issuperset(each.needs)]:
                waiting.remove(ready)
                yield judge(bench, ready)
        yield from (judge(bench, each) for each in waiting)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def judge(bench: Bench, requirement: Requirement) -> Result:
    observations = [observe(bench, scenario) for scenario in requirement.needs]
    transcripts = dict.fromkeys(t for each in observations for t in each.transcripts)
    claimed = _claim_for(bench, requirement)
    fields: dict[str, Any] = {
        "claimed": claimed,
        "duration_s": round(sum(each.duration_s for each in observations), 3),
        "transcript": merged(list(transcripts)),
    }
    try:
        finding = _find(requirement, observations)
        outcome = decide(
            requirement, finding, claimed.word if claimed else None, bench.subject.evidence
        )
    except Exception as error:
        outcome, reason = classify(error)
        return result_of(bench.subject, bench.limits, requirement, outcome, reason, **fields)
    if outcome == "inconclusive":
        reason = "the provider decides this, and a simulator only holds our guess at it"
        return result_of(bench.subject, bench.limits, requirement, outcome, reason, **fields)
    fields |= {
        "observed": finding.observed,
        "control": finding.control,
        "reported": finding.reported,
        "details": dict(finding.details),
    }
    return result_of(bench.subject, bench.limits, requirement, outcome, finding.witnessed, **fields)


def classify(error: Exception) -> tuple[Outcome, str]:
    if isinstance(error, Unsupported):
        return "unsupported", str(error)
    if isinstance(error, Inconclusive):
        return "inconclusive", str(error)
    if isinstance(error, Refused):
        return "inconclusive", f"the backend refused: {error}"
    if isinstance(error, AdapterError):
        return "inconclusive", f"the backend or its adapter broke: {error}"
    place = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" (in {frame.name}, line {frame.lineno})" for frame in place)
    return "error", f"{type(error).__name__}: {error}{where}"


def result_of(
    subject: Subject,
    limits: Limits,
    requirement: Requirement,
    outcome: Outcome,
    witnessed: str,
    **fields: Any,
) -> Result:
    """A result that has no observed word unless `fields` gives one."""
    return Result(
        id=requirement.id,
        level=requirement.level,
        outcome=outcome,
        evidence=subject.evidence,
        statement=requirement.statement,
        revision=requirement.revision,
        words=requirement.words,
        witnessed=witnessed,
        replay=_replay(subject, limits, requirement),
        **{"observed": None, "duration_s": 0, **fields},
    )


def _find(requirement: Requirement, observations: Sequence[Observed]) -> Finding:
    errors = [each.error for each in observations if each.error]
    precedence = ("error", "unsupported", "inconclusive")
    if errors:
        raise min(errors, key=lambda error: precedence.index(classify(error)[0]))
    return requirement.judge(*(each.value for each in observations))


def _claim_for(bench: Bench, requirement: Requirement) -> Claimed | None:
    if bench.subject.own and requirement.suite == "tools":
        # Only what the user believes is checked there, and no vendor vouches for their files.
        is_belief = requirement.words[0] in ("denied", "work")
        return Claimed(word=requirement.words[0], source="your own beliefs") if is_belief else None
    claim = bench.description.claims.get(requirement.id)
    return Claimed(**claim.model_dump()) if claim else None


def _replay(subject: Subject, limits: Limits, requirement: Requirement) -> str:
    words = ["harness-tck", "run", subject.spec, "--only", requirement.id]
    words += ["--seed", str(limits.seed)]
    if limits.grace_s != Limits().grace_s:
        words += ["--grace", f"{limits.grace_s:g}"]
    return shlex.join([*words, *subject.flags])
