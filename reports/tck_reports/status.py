"""What a set of reports amounts to."""

from collections.abc import Iterable
from typing import Final

from tck_reports.model import Report, Result

OK: Final = 0
FAILED: Final = 1
COULD_NOT_TELL: Final = 3


def is_told(result: Result) -> bool:
    """Whether the check reached a verdict on the backend."""
    return result.outcome in ("pass", "limited", "fail")


def doubts(report: Report) -> dict[str, str]:
    """Why this report cannot show that its backend conforms, by requirement or suite."""
    found = {}
    for result in report.results:
        if result.outcome == "error":
            found[result.id] = "the kit or the machine broke"
        elif result.outcome == "inconclusive" and result.level == "must":
            found[result.id] = "a must is inconclusive"
    told = {result.suite for result in report.results if is_told(result)}
    for result in report.results:
        if result.outcome != "unsupported" and result.suite not in told:
            found[result.suite] = "the suite applies, and nothing in it could be told"
    return found


def exit_code(reports: Iterable[Report]) -> int:
    """1 on any `fail`. Otherwise 3 if something could not be told or nothing ran. Otherwise 0."""
    reports = list(reports)
    results = [result for report in reports for result in report.results]
    if any(result.outcome == "fail" for result in results):
        return FAILED
    if any(report.problem is not None or doubts(report) for report in reports):
        return COULD_NOT_TELL
    return OK if any(map(is_told, results)) else COULD_NOT_TELL
