"""Judge reports by a policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Final

from tck_reports.gate.policy import BEST, KnownFailure
from tck_reports.gate.rules import Least, Rules
from tck_reports.measured import Measured, seen, verdict
from tck_reports.model import Result
from tck_reports.status import COULD_NOT_TELL, FAILED, OK, doubts, is_told


class Status(StrEnum):
    """What the gate makes of one result, worst first."""

    FAILED = "failed"
    UNMET = "unmet"
    MISSING = "missing"
    CHANGED = "fails in a new way"
    EXPIRED = "expired"
    FIXED = "now passes"
    UNMATCHED = "matches nothing"
    DOUBT = "could not tell"
    KNOWN = "known failure"
    UNPINNED = "not pinned"
    ACCEPTED = "accepted"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def blocks(self) -> bool:
        return self.rank < Status.DOUBT.rank


_RANKS: Final = {status: rank for rank, status in enumerate(Status)}


@dataclass(frozen=True)
class Finding:
    backend: str
    subject: str
    """A requirement id, a suite's name, or `report`."""
    status: Status
    message: str
    result: Result | None = None
    need: Least | None = None
    known: KnownFailure | None = None

    @property
    def can_be_listed(self) -> bool:
        """An error or a missing result says nothing of the backend, so no entry excuses it."""
        return self.result is not None and self.result.outcome != "error"

    @property
    def lacks_evidence(self) -> bool:
        return bool(self.need and self.result and not self.need.accepts_evidence(self.result))


def judge(
    backends: Sequence[Measured], rules: Rules, today: date, only: Sequence[str] = ()
) -> list[Finding]:
    """Every finding. `only` narrows the reports and the policy to these backends."""
    expected, known = rules.policy.backends, rules.policy.known_failures
    if only:
        backends = [backend for backend in backends if any(map(backend.is_called, only))]
        expected = tuple(only)
        known = tuple(
            entry
            for entry in known
            if entry.backend in only or any(b.is_called(entry.backend) for b in backends)
        )
    findings = [found for backend in backends for found in _judge_backend(backend, rules, today)]
    for name in dict.fromkeys(expected):
        if not any(backend.is_called(name) for backend in backends):
            findings.append(Finding(name, "report", Status.MISSING, "It has no report."))
    used = {finding.known for finding in findings}
    message = "It is a known failure, and no report has such a result."
    findings += [
        Finding(entry.backend, entry.requirement, Status.UNMATCHED, message, known=entry)
        for entry in known
        if entry not in used
    ]
    return findings or [Finding("gate", "report", Status.DOUBT, "There is no report to judge.")]


def gate_exit_code(findings: Sequence[Finding]) -> int:
    if any(finding.status.blocks for finding in findings):
        return FAILED
    return COULD_NOT_TELL if any(f.status is Status.DOUBT for f in findings) else OK


def _judge_backend(backend: Measured, rules: Rules, today: date) -> Iterator[Finding]:
    needs = rules.needs(backend)
    listed = [entry for entry in rules.policy.known_failures if backend.is_called(entry.backend)]
    # An entry for this very version overrides one for every version.
    known = {e.requirement: e for e in sorted(listed, key=lambda e: e.backend == backend.name)}
    results = defaultdict(list)
    for report in backend.reports:
        for result in report.results:
            results[result.id].append(result)

    findings = []
    for requirement, repeats in results.items():
        each = [_judge_result(backend.name, r, needs.get(requirement), rules) for r in repeats]
        if entry := known.get(requirement):
            short = [finding for finding in each if finding.status is not Status.ACCEPTED]
            each = [_excuse(finding, entry, today) for finding in short or each]
        findings.append(min(each, key=lambda finding: finding.status.rank))
    yield from findings
    for requirement, need in needs.items():
        if requirement not in results:
            message = f"{_needed(need, rules.words.get(requirement, ()))}, and it has no result."
            yield Finding(backend.name, requirement, Status.MISSING, message, need=need)
    yield from _doubts_beyond_results(backend, findings)


def _judge_result(backend: str, result: Result, need: Least | None, rules: Rules) -> Finding:
    saw = f"Saw {verdict(result)}."
    if not rules.judges(result.id):
        status, message = Status.UNPINNED, f"It is newer than the pin, and not judged. {saw}"
    elif result.outcome == "fail":
        status, message = Status.FAILED, f"{_broken_promise(result)} {saw}"
    elif need and not (need.accepts_word(result) and need.accepts_evidence(result)):
        status, message = Status.UNMET, f"{_needed(need, result.words)}. {saw}"
    elif result.outcome == "error":
        status, message = Status.DOUBT, f"The kit or the machine broke. {saw}"
    elif result.outcome == "inconclusive" and result.level == "must":
        status, message = Status.DOUBT, f"It is a must. {saw}"
    else:
        status, message = Status.ACCEPTED, saw
    pinned = (rules.policy.pinned or {}).get(result.id, result.revision)
    if pinned != result.revision:
        message += f" The kit's check is at revision {result.revision}, and the pin at {pinned}."
    return Finding(backend, result.id, status, message, result, need)


def _excuse(finding: Finding, entry: KnownFailure, today: date) -> Finding:
    result = finding.result
    if result is None or not finding.can_be_listed:
        return replace(finding, known=entry)
    listed = ", ".join(filter(None, (entry.observed, entry.outcome, entry.evidence)))
    same = (
        entry.observed == seen(result)
        and entry.outcome in (None, result.outcome)
        and (entry.evidence == result.evidence if entry.evidence else not finding.lacks_evidence)
    )
    if finding.status is Status.ACCEPTED and (same or is_told(result)):
        if same and result.outcome == "inconclusive":  # it may excuse a suite that told nothing
            return _while_in_date(finding, entry, today)
        status, message = Status.FIXED, f"It is listed as {listed}, and meets the policy."
    elif not same:
        status, message = Status.CHANGED, f"It is listed as {listed}."
    else:
        return _while_in_date(finding, entry, today)
    return replace(finding, status=status, message=f"{message} {finding.message}", known=entry)


def _while_in_date(finding: Finding, entry: KnownFailure, today: date) -> Finding:
    if entry.expires is not None and today > entry.expires:
        message = f"It was a known failure until {entry.expires}. {finding.message}"
        return replace(finding, status=Status.EXPIRED, message=message, known=entry)
    until = f" until {entry.expires}" if entry.expires else ""
    message = f"Listed as {entry.observed}{until}: {entry.reason}"
    return replace(finding, status=Status.KNOWN, message=message, known=entry)


def _doubts_beyond_results(backend: Measured, findings: Sequence[Finding]) -> Iterator[Finding]:
    for problem in backend.problems:
        yield Finding(backend.name, "report", Status.DOUBT, f"The run did not finish: {problem}")
    judged = [f for f in findings if f.result and f.status is not Status.UNPINNED]
    open_ = [f.result for f in judged if f.result and (is_told(f.result) or not f.known)]
    whole = backend.reports[-1].model_copy(update={"results": tuple(open_)})
    suites = {result.suite for result in open_}
    for subject, reason in doubts(whole).items():
        if subject in suites:
            yield Finding(backend.name, subject, Status.DOUBT, f"{reason.capitalize()}.")
    nothing_ran = all(f.result and f.result.outcome == "unsupported" for f in judged)
    if nothing_ran and not backend.problems:
        yield Finding(backend.name, "report", Status.DOUBT, "Nothing that is judged ran on it.")


def _needed(need: Least, words: Sequence[str]) -> str:
    word = words[0] if need.word == BEST and words else need.word
    return f"The policy needs {word} with {need.evidence} evidence"


def _broken_promise(result: Result) -> str:
    if result.level == "must":
        return "A must is broken."
    if result.claimed and result.claimed.word != result.observed:
        return f"The claim is {result.claimed.word}."
    return "The backend reported more than was so."
