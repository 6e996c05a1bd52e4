"""The `tck-ledger` command. Whatever is slow to import is imported where it is used."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from tck_ledger.cli import goals, running, tasks, upkeep
from tck_ledger.cli.session import Session, group, one_line
from tck_ledger.errors import InvalidError, LedgerError, RefusedError

app = group("Keep track of which tasks exist, who holds each and what came back.")
app.add_typer(goals.app, name="goal")
app.add_typer(tasks.app, name="task")
for command in (running.plan, upkeep.dispatch, running.run, running.work, running.reconcile):
    app.command()(command)
for query in (upkeep.sweep, upkeep.events, upkeep.verify, upkeep.audit):
    app.command()(query)


@app.callback()
def options(
    context: typer.Context,
    db: Annotated[
        Path | None,
        typer.Option(
            envvar="TCK_LEDGER_DB", metavar="FILE", help="By default in your data folder."
        ),
    ] = None,
    now: Annotated[
        float | None, typer.Option(metavar="UNIX", help="Use this time instead of the clock.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a mutation's one line as JSON.")
    ] = False,
) -> None:
    context.obj = Session(db, now, as_json)
    context.call_on_close(context.obj.close)


def main() -> None:
    # Searching fresh imports for garbage, also on exit, would take a quarter of a mutation's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tck-ledger")
    except (LedgerError, OSError) as error:
        print(f"error: {one_line(str(error))}", file=sys.stderr)
        sys.exit(
            1 if isinstance(error, RefusedError) else 2 if isinstance(error, InvalidError) else 3
        )
