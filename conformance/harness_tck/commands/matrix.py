"""`harness-tck matrix`"""

from pathlib import Path
from typing import Annotated

import typer

from harness_tck.errors import UsageError


def command(
    reports: Annotated[
        list[Path], typer.Argument(metavar="REPORT...", help="Report files, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the site into.")],
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Show only this requirement or pattern.")
    ] = None,
    backend: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show only this backend or pattern.")
    ] = None,
    headline: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Give this a column in headline.md, and badges."),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's title.")] = None,
    dispute_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where readers can dispute a result.")
    ] = None,
) -> None:
    """Publish reports as a static site, Markdown, JSON and badges."""
    from harness_tck.commands._reports import matching_ids, read_some
    from tck_reports.matrix.site import write_matrix
    from tck_reports.matrix.table import DEFAULT_TITLE, build_matrix
    from tck_reports.measured import group
    from tck_reports.text import counted, did_you_mean, one_line

    if dispute_url and not dispute_url.startswith(("https://", "http://", "mailto:")):
        raise UsageError("--dispute-url must start with https://, http:// or mailto:.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"--out: {out} is not a folder.")
    if any(out.resolve() == path.resolve() for path in reports):
        raise UsageError(f"--out: {out} holds the reports. Give the site its own, as {out}/site.")
    found = read_some(reports)
    if backend:
        measured = group(found)
        for pattern in backend:
            if not any(each.matches(pattern) for each in measured):
                hint = did_you_mean(pattern, (n for m in measured for n in (m.label, m.name)))
                raise UsageError(f"--backend: no report is on '{pattern}'. {hint}")
        found = [r for m in measured if any(map(m.matches, backend)) for r in m.reports]
    columns = matching_ids("--headline", headline or (), found)
    ids = matching_ids("--only", only or (), found)
    matrix = build_matrix(found, title or DEFAULT_TITLE, [*ids, *columns] if ids else ())
    write_matrix(matrix, out, columns, dispute_url)
    backends, requirements = len(matrix.backends), len(matrix.requirements)
    size = f"{counted(backends, 'backend')}, {counted(requirements, 'requirement')}"
    typer.echo(one_line(f"{out / 'index.html'}: {size}"))
