"""`harness-tck pin`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    reports: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[REPORT]...", help="Reports with further requirements, such as a plugin's."
        ),
    ] = None,
    config: Annotated[
        Path, typer.Option(metavar="FILE", help="The file to update or create.")
    ] = Path("harness-tck.toml"),
) -> None:
    """Pin the policy to today's requirements, so that new ones cannot break it."""
    from harness_tck.commands._policy import load
    from tck_reports.gate.edit import write_pin
    from tck_reports.text import counted, one_line

    loaded = load(reports or [], config if config.exists() else None)
    before = loaded.rules.policy.pinned
    write_pin(config, loaded.revisions)
    for requirement, revision in loaded.revisions.items():
        if before is not None and before.get(requirement) != revision:
            action = "revised" if requirement in before else "added"
            typer.echo(one_line(f"{action} {requirement}"))
    typer.echo(one_line(f"{config} is pinned to {counted(len(loaded.revisions), 'requirement')}."))
