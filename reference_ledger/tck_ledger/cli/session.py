"""What the subcommands share: the store, the clock, common arguments and the two ways to print."""

import json
import time
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import platformdirs
import typer

from tck_ledger.errors import InvalidError
from tck_ledger.ledger import Ledger
from tck_ledger.model import Slot

GoalId = Annotated[int, typer.Argument(metavar="GOAL")]
TaskId = Annotated[int, typer.Argument(metavar="TASK")]
Agent = Annotated[str, typer.Argument(metavar="AGENT")]
Token = Annotated[str | None, typer.Option(help="The token that the claim printed.")]
Ttl = Annotated[float, typer.Option(help="Seconds that a lease lasts without a heartbeat.")]
Result = Annotated[str | None, typer.Option(metavar="JSON", help="What the task produced.")]
SideEffects = Annotated[
    bool,
    typer.Option("--side-effects", help="Doing it twice could do harm: never re-run it blindly."),
]


@dataclass
class Session:
    db: Path | None
    fixed_time: float | None
    as_json: bool

    @property
    def path(self) -> Path:
        return self.db or platformdirs.user_data_path("harness-tck") / "ledger.db"

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.path)

    @property
    def existing_ledger(self) -> Ledger:
        """For a check, which a mistyped path would pass by making an empty ledger."""
        if not self.path.exists():
            raise InvalidError(f"there is no ledger at {self.path}")
        return self.ledger

    def clock(self) -> float:
        return time.time() if self.fixed_time is None else self.fixed_time

    def say(self, line: str, **facts: Any) -> None:
        """A mutation's one line."""
        print(json.dumps(facts, default=asdict) if self.as_json else one_line(line), flush=True)

    def close(self) -> None:
        if "ledger" in vars(self):
            self.ledger.close()


def session_of(context: typer.Context) -> Session:
    session: Session = context.obj
    return session


def group(about: str) -> typer.Typer:
    return typer.Typer(
        help=about,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def show(value: object) -> None:
    """A query's answer. It is ASCII, so no stored text can drive the terminal."""
    print(json.dumps(value, indent=2, default=asdict))


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def parse_slot(text: str) -> Slot:
    agent, colon, role = text.rpartition(":")
    if not colon:
        raise InvalidError(f"a slot is AGENT:ROLE, not {text!r}")
    return Slot(agent, role)


def parse_result(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"--result is not JSON ({error}); quote text as '\"text\"'") from error
