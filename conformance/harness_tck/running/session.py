"""One `harness-tck run`: measure the backends, write their reports and show the results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.text import Text

from harness_tck.engine.requirement import Requirement
from harness_tck.engine.subject import Limits, Subject
from harness_tck.errors import UsageError
from harness_tck.running.assembly import Assembly
from harness_tck.running.measure import Runner
from harness_tck.running.summary import print_summary
from tck_reports import Report, exit_code, write_report, write_site
from tck_reports.text import one_line

INTERRUPTED: Final = 130


def run_session(
    subjects: Sequence[Subject],
    requirements: Sequence[Requirement],
    limits: Limits,
    requirement_files: tuple[Path, ...],
    out: Path,
) -> int:
    """Returns the exit code."""
    names = [_file_name(subject) for subject in subjects]
    if twice := [s.spec for s, name in zip(subjects, names, strict=True) if names.count(name) > 1]:
        raise UsageError(f"'{twice[0]}' and '{twice[-1]}' would share one report.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--out {out}: {error.strerror}.") from error
    console, reports = Console(highlight=False), list[Report]()
    assemblies = [Assembly(subject, requirements, limits) for subject in subjects]
    is_interrupted = False
    for group in _groups(assemblies):
        try:
            if not is_interrupted:
                _measure(group, limits, requirement_files)
        except KeyboardInterrupt:
            is_interrupted = True
        for assembly in group:
            assembly.cut_short("interrupted")
            reports.append(assembly.report())
            write_report(reports[-1], out / names[assemblies.index(assembly)])
            print_summary(console, reports[-1])
    write_site(reports, out / "site")
    where = f"\nReports: {out}   Page: {out / 'site' / 'index.html'}"
    console.print(Text(where), soft_wrap=True)
    return INTERRUPTED if is_interrupted else exit_code(reports)


def _groups(assemblies: Sequence[Assembly]) -> list[list[Assembly]]:
    """The kit's own backends share workers. Any other has one to itself, which it may crash."""
    ours = [each for each in assemblies if each.subject.backend.subject == "reference"]
    return [group for group in (ours, *([a] for a in assemblies if a not in ours)) if group]


def _measure(group: Sequence[Assembly], limits: Limits, files: tuple[Path, ...]) -> None:
    errors = Console(stderr=True, highlight=False)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        MofNCompleteColumn(),
    )
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        rows = {
            each: bar.add_task(one_line(each.subject.backend.label), total=len(each.requirements))
            for each in group
        }

        def say(text: str) -> None:
            errors.print(Text(one_line(text)), soft_wrap=True)

        if not errors.is_terminal:
            say(f"measuring {', '.join(each.subject.backend.label for each in group)}")
        runner = Runner(limits, files, say, lambda a: bar.update(rows[a], completed=len(a.results)))
        # One more worker than jobs, since each also spends time waiting.
        runner.measure(group, workers=1 if limits.jobs == 1 else limits.jobs + 1)


def _file_name(subject: Subject) -> str:
    """No colon, which CI artifact stores and Windows refuse."""
    version = subject.spec.partition("@")[2] if subject.backend.package else ""
    return "@".join(filter(None, (subject.backend.label.replace(":", "+"), version))) + ".json"
