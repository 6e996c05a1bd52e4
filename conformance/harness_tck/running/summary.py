"""What a person reads at the end of a run."""

from collections import Counter
from typing import Final

from rich.console import Console
from rich.text import Text

from tck_reports.model import Outcome, Report, Result
from tck_reports.text import one_line

_STYLES: Final[dict[Outcome, str]] = {
    "pass": "green",
    "limited": "yellow",
    "fail": "bold red",
    "inconclusive": "magenta",
    "error": "bold red",
    "unsupported": "dim",
}
_EVIDENCE: Final = {
    "runtime": "the real runtime",
    "live": "the real service",
    "simulated": "SIMULATED: this tests the adapter, not the provider",
    "reference": "the kit's own reference",
}


def print_summary(console: Console, report: Report) -> None:
    name = one_line(" ".join(filter(None, (report.backend.label, report.backend.version))))
    isolation = "no network" if report.isolation == "network-namespace" else "NOT isolated"
    evidence = _EVIDENCE[report.results[0].evidence]
    console.print()
    if report.problem and all(result.outcome == "error" for result in report.results):
        console.print(Text.assemble((name, "bold"), (" not measured: ", "bold red")), end="")
        console.print(Text(one_line(report.problem)), soft_wrap=True)
        return
    console.print(Text.assemble((name, "bold"), f" ({evidence}; {isolation})"))
    shown = [result for result in report.results if result.outcome != "unsupported"]
    shown = shown or list(report.results[:12])
    width = max(len(result.id) for result in shown)
    explained: set[str] = set()
    for result in shown:
        outcome = (f"  {result.outcome:<14}", _STYLES[result.outcome])
        row = f"{result.id:<{width}}  {one_line(result.observed or '')}".rstrip()
        console.print(Text.assemble(outcome, row), soft_wrap=True)
        is_repeated = result.observed is None and result.witnessed in explained
        if result.outcome != "pass" and not is_repeated:
            explained.add(result.witnessed)
            console.print(Text(f"      {_reason(result)}", "dim"), soft_wrap=True)
    counts = Counter(result.outcome for result in report.results)
    console.print("  " + ", ".join(f"{counts[o]} {o}" for o in _STYLES if counts[o]))
    if report.problem:
        console.print(Text(f"  cut short: {one_line(report.problem)}", "bold red"), soft_wrap=True)
    for outcome_name in ("fail", "error", "limited", "inconclusive"):
        if worst := next((r for r in shown if r.outcome == outcome_name), None):
            console.print(Text(f"  replay: {one_line(worst.replay)}"), soft_wrap=True)
            break


def _reason(result: Result) -> str:
    reason = one_line(result.witnessed, 300)
    if result.outcome == "fail" and result.claimed:
        return f"{reason} (claimed: {one_line(f'{result.claimed.word}, {result.claimed.source}')})"
    if result.outcome == "fail" and result.reported:
        return f"{reason} (reported: {one_line(result.reported, 200)})"
    return reason
