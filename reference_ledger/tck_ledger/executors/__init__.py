"""An executor does the work inside one task, and never touches the ledger."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from tck_adapters import ExecutionRecord

DEFAULT_TIMEOUT = 3600.0


@dataclass(frozen=True)
class Job:
    key: str
    """The idempotency key. For a task it is on disk before the job starts."""
    title: str
    context: dict[str, Any]
    side_effects: bool = False
    timeout: float = DEFAULT_TIMEOUT
    artifacts: tuple[str, ...] = ()
    delivery: Path | None = None
    """An empty folder for the files that the executor delivers. A planner has none."""
    report: Callable[["ExecutionRecord"], None] = lambda record: None
    """Call this whenever the execution record changes."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Set when the lease is lost or the runner is told to stop."""
    started: float = field(default_factory=time.monotonic)

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() - self.started > self.timeout


@dataclass(frozen=True)
class Delivered:
    """A file that is to get a receipt."""

    name: str
    file: Path
    origin: dict[str, Any] = field(default_factory=dict)
    """What a backend's own receipt says: `source`, `verified` and `session_id`."""


@dataclass(frozen=True)
class Outcome:
    output: str = ""
    failure: str | None = None
    """Why the output does not count, such as a non-zero exit."""
    cut_short: bool = False
    """The work did not reach its own end: it was cancelled, killed or lost from sight."""
    settled: bool = False
    """For work that was cut short, whether all of it is known to have stopped."""
    log: str = ""
    files: tuple[Delivered, ...] = ()


NOT_STARTED = Outcome(
    failure="the runner was stopped before the work began", cut_short=True, settled=True
)


class Executor(Protocol):
    def identity(self) -> dict[str, Any]:
        """JSON that says what ran. It is stored, so it must hold no secret."""

    def execute(self, job: Job) -> Outcome: ...
