"""The `harness-tck` command. Subcommands import their machinery late, so that help is quick."""

import gc
import importlib
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from harness_tck import commands
from harness_tck.errors import UsageError


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("harness-tck"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the kit's version.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find out what an AI agent backend really guarantees.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for found in pkgutil.iter_modules(commands.__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{commands.__name__}.{found.name}")
            app.command(found.name.replace("_", "-"))(module.command)
    return app


def main() -> None:
    gc.set_threshold(100_000)  # imports and reports make many objects, and little garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up, as on Ctrl-C
    try:
        build_app()(prog_name="harness-tck")
    except Exception as error:
        sys.exit(_explain(error))


def _explain(error: Exception) -> int:
    """Exit code 1 means that a backend failed, so no accident may end with it."""
    import traceback

    from tck_reports import ReportError
    from tck_reports.text import printable
    from tck_reports.tomlfile import ConfigError

    if isinstance(error, UsageError | ConfigError | ReportError):
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    if isinstance(error, OSError):
        print(f"error: {printable(str(error))}", file=sys.stderr)
    else:
        traceback.print_exception(error)
    return 3
