"""The values that go into the ledger and come out of it."""

from dataclasses import dataclass
from typing import Any, Literal

State = Literal["waiting", "ready", "leased", "done", "failed", "blocked", "pending-reconciliation"]
"""`blocked` is never stored: it is a waiting task downstream of one that needs an operator."""

HALTED = ("failed", "pending-reconciliation")
DEFAULT_TTL = 300.0
RUNNER_TTL = 60.0  # shorter, since a runner heartbeats by itself
DEFAULT_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class TaskSpec:
    """A task to be added. `key` and `needs` name tasks within one plan."""

    role: str
    title: str
    key: str = ""
    needs: tuple[str, ...] = ()
    side_effects: bool = False
    max_attempts: int = DEFAULT_ATTEMPTS
    result_schema: dict[str, Any] | None = None
    artifacts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Slot:
    """An agent that can take one task of one role."""

    agent: str
    role: str


@dataclass(frozen=True, slots=True)
class Lease:
    task: int
    agent: str
    token: str
    attempt: int
    ttl: float
    expires_at: float


@dataclass(frozen=True, slots=True)
class Goal:
    id: int
    title: str
    constraints: str


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    goal: int
    role: str
    title: str
    state: State
    needs: tuple[int, ...]
    attempts: int
    max_attempts: int
    side_effects: bool
    result_schema: dict[str, Any] | None
    artifacts: tuple[str, ...]
    result: Any
    reason: str | None
    holder: str | None
    expires_at: float | None


@dataclass(frozen=True, slots=True)
class Evidence:
    id: int
    task: int
    attempt: int
    at: float
    agent: str | None
    kind: str
    body: str


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    at: float
    task: int | None
    kind: str
    agent: str | None
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Execution:
    """What is known about one attempt's run on an executor."""

    task: int
    attempt: int
    idempotency_key: str
    executor: dict[str, Any]
    record: dict[str, Any] | None
