"""The matrix as data, which every format is drawn from."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any, Final

from tck_reports.measured import Cell, Measured, group, is_documented, seen
from tck_reports.model import Outcome, Report, Result

MATRIX_FORMAT_VERSION: Final = 1
DEFAULT_TITLE: Final = "What agent backends really guarantee"

SYMBOLS: Final[dict[Outcome, str]] = {
    "pass": "✓",
    "limited": "◐",
    "fail": "✗",
    "inconclusive": "?",
    "error": "!",
    "unsupported": "\N{EN DASH}",
}
OUTCOMES: Final[dict[Outcome, str]] = {
    "pass": "The control worked, and the witness saw the best word.",
    "limited": "The witness saw less, and nobody claimed or reported more.",
    "fail": "The witness saw less than was claimed or reported, or a must is broken.",
    "inconclusive": "The control did not fire, or no witness can see there.",
    "error": "The kit or the machine broke.",
    "unsupported": "The backend has no such facet or route.",
}
EVIDENCE: Final = {
    "runtime": "The real backend ran, with a scripted model or none.",
    "live": "The real backend ran, with a real model or account.",
    "simulated": "The adapter ran against a simulator. This says nothing of the provider.",
    "reference": "The kit's own reference backend ran.",
}
DISPUTE: Final = (
    "Each result holds for one version and configuration on one date, and limited is no defect. "
    "To dispute a result, run its replay command and send the report that it writes to whoever "
    "publishes this matrix. If the behaviour is documented or deliberate, send the link to the "
    "docs, and the cell will say so."
)

_SUITE_ORDER: Final = ("tools", "cancel", "artifacts", "routing", "memory", "lineage", "ledger")


@dataclass(frozen=True)
class Suite:
    name: str
    question: str
    requirements: tuple[Result, ...]
    """The newest result of each requirement, which holds its statement and words."""
    backends: tuple[Measured, ...]
    """Those to which something in the suite applies."""
    unsupported: tuple[Measured, ...]


@dataclass(frozen=True)
class Matrix:
    title: str
    backends: tuple[Measured, ...]
    suites: tuple[Suite, ...]

    @property
    def requirements(self) -> dict[str, Result]:
        return {result.id: result for suite in self.suites for result in suite.requirements}


def build_matrix(
    reports: Iterable[Report], title: str = DEFAULT_TITLE, only: Sequence[str] = ()
) -> Matrix:
    """`only` holds the ids of the requirements to keep."""
    reports = sorted(reports, key=lambda report: report.date.timestamp())
    if only:
        reports = [_narrowed(report, only) for report in reports]
    backends = group(reports)
    questions = {name: text for report in reports for name, text in report.suites.items()}
    newest = {result.id: result for report in reports for result in report.results}
    fullest_first = sorted(backends, key=lambda backend: -len(backend.newest))
    by_suite: dict[str, list[Result]] = {name: [] for name in _SUITE_ORDER}
    for requirement in dict.fromkeys(id_ for backend in fullest_first for id_ in backend.newest):
        by_suite.setdefault(newest[requirement].suite, []).append(newest[requirement])
    suites = (
        _suite(name, questions.get(name, name), requirements, backends)
        for name, requirements in by_suite.items()
        if requirements
    )
    return Matrix(title, tuple(backends), tuple(suites))


def as_json(matrix: Matrix) -> dict[str, Any]:
    """The content of `matrix.json`: every verdict, without the evidence behind it."""
    return {
        "matrix_format_version": MATRIX_FORMAT_VERSION,
        "title": matrix.title,
        "suites": [
            {
                "name": suite.name,
                "question": suite.question,
                "requirements": [
                    {"id": r.id, "level": r.level, "statement": r.statement, "words": r.words}
                    for r in suite.requirements
                ],
            }
            for suite in matrix.suites
        ],
        "backends": [
            {
                "name": backend.name,
                "label": backend.label,
                "version": backend.version,
                "problems": backend.problems,
                "cells": {id_: _cell(cell) for id_, cell in backend.newest.items()},
            }
            for backend in matrix.backends
        ],
    }


def day(report: Report) -> str:
    return report.date.astimezone(UTC).date().isoformat()


def days(cells: Iterable[Cell]) -> str:
    """The date on which these cells were measured, or the first and the last."""
    dates = sorted({day(cell.report) for cell in cells})
    return f"{dates[0]} to {dates[-1]}" if len(dates) > 1 else "".join(dates)


def file_name(name: str) -> str:
    """A safe file name that no other name shares. `codex:exec` becomes `codex--exec`."""
    word = r"[a-z0-9]+([._-][a-z0-9]+)*"
    if len(name) <= 100 and re.fullmatch(f"{word}(:{word})?(@{word})?", name):
        return name.replace(":", "--")
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:12]
    return f"{re.sub('[^a-z0-9]+', '-', name.lower())[:60].strip('-')}__{digest}"


def _cell(cell: Cell) -> dict[str, Any]:
    return {
        "word": seen(cell.result),
        "outcome": cell.result.outcome,
        "evidence": cell.result.evidence,
        "documented": is_documented(cell.result),
        "date": day(cell.report),
    }


def _narrowed(report: Report, only: Sequence[str]) -> Report:
    kept = (r for r in report.results if r.id in only)
    return report.model_copy(update={"results": tuple(kept)})


def _suite(name: str, question: str, results: list[Result], backends: list[Measured]) -> Suite:
    applies, unsupported = [], []
    for backend in backends:
        outcomes = {backend.newest[r.id].result.outcome for r in results if r.id in backend.newest}
        if outcomes == {"unsupported"}:
            unsupported.append(backend)
        elif outcomes:
            applies.append(backend)
    return Suite(name, question, tuple(results), tuple(applies), tuple(unsupported))
