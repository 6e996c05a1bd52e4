"""The `harness-tck` command. Subcommands import their machinery late, so that help is quick."""

import importlib
import pkgutil
import sys

import typer

from harness_tck import commands
from harness_tck.errors import UsageError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find out what an AI agent backend really guarantees.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for found in pkgutil.iter_modules(commands.__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{commands.__name__}.{found.name}")
            app.command(found.name.replace("_", "-"))(module.command)
    return app


def main() -> None:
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
