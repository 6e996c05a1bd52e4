"""`harness-tck explain`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    id: Annotated[str, typer.Argument(help="A requirement, such as tools.direct-call.")],
    config: Annotated[Path | None, typer.Option(help="Instead of ./harness-tck.toml.")] = None,
) -> None:
    """Say what a requirement asks, how it is checked and which defects it catches."""
    import textwrap

    from harness_tck.config import read_config
    from harness_tck.registry import select
    from tck_fixtures.defects import seeded_defects

    for each in select(only=[id], own_files=read_config(config).requirement_files):
        print(f"{each.id} ({each.level}, revision {each.revision})\n")
        for paragraph in filter(None, (each.statement, each.method)):
            print(textwrap.fill(paragraph, 88), end="\n\n")
        print(f"Words, best first: {', '.join(each.words)}\n")
        for defect in seeded_defects():
            if defect.expects.get(each.id) in ("fail", "limited"):
                print(f"Catches defect:{defect.name}, which {defect.summary}.")
