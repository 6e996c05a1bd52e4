"""Whose work is it, and is it over? Neutral facts about sessions, turns, jobs and questions."""

from typing import Annotated, Literal, Protocol

from pydantic import Field

from tck_adapters.contract.base import Frozen, facet

TurnOutcome = Literal["completed", "failed", "cancelled"]


class _Fact(Frozen):
    seq: int
    """When it became true, on one scale for the whole source: a counter or a timestamp, above 0.
    Of two facts about one thing, the later has the higher number."""
    label: str = ""
    """What a person would read: a title, a command or a question. It decides nothing."""


class SessionFact(_Fact):
    """A session exists."""

    kind: Literal["session"] = "session"
    session_id: str
    parent_id: str | None = None
    """The session that it was spawned by, or forked from."""
    origin: Literal["user", "agent", "side"] = "user"
    """Who made it. `side` is the runtime's own housekeeping, such as writing a title."""
    loaded: bool = True
    """False when no process holds it any more. What it was running until then has ended."""


class TurnFact(_Fact):
    """How a session's current turn stands. A session runs one turn at a time."""

    kind: Literal["turn"] = "turn"
    session_id: str
    state: Literal["running", "completed", "failed", "cancelled"]
    side: bool = False
    """A title or compaction call, which is no work of the user's."""


class JobFact(_Fact):
    """How a piece of background work stands."""

    kind: Literal["job"] = "job"
    job_id: str
    owner_id: str | None = None
    """The session that it works for."""
    work: Literal["agent", "shell"]
    """`agent` is a sub-agent or a workflow, which need not have a session here."""
    state: Literal["running", "stopping", "settled"]


class QuestionFact(_Fact):
    """A session waits for a person's answer or approval, or has stopped waiting."""

    kind: Literal["question"] = "question"
    session_id: str
    request_id: str
    state: Literal["open", "closed"] = "open"


LineageFact = Annotated[
    SessionFact | TurnFact | JobFact | QuestionFact, Field(discriminator="kind")
]


class ViewerFact(_Fact):
    """What one window, tab or device says about a conversation."""

    kind: Literal["viewer"] = "viewer"
    viewer_id: str
    session_id: str
    read_through: int = 0
    """The person has seen all that had ended by this `seq`."""
    unread: bool | None = None
    """The viewer's own flag, which may be stale."""
    connected: bool = True
    """False when its heartbeat is lost."""


HostFact = Annotated[
    SessionFact | TurnFact | JobFact | QuestionFact | ViewerFact, Field(discriminator="kind")
]


class OpenQuestion(Frozen):
    session_id: str
    """The session that asks, and to which the answer goes."""
    request_id: str


class ViewRow(Frozen):
    """One conversation. A session with no known owner has a row only while it has a question."""

    session_id: str
    active: bool = False
    """Whether it, or anything that it owns, still works."""
    unread: TurnOutcome | None = None
    """How its own last turn ended, once all its work is over and until that is read."""
    questions: tuple[OpenQuestion, ...] = ()
    ended_at: int = 0
    """The `seq` of the last work to end: what a viewer sends back as `read_through`."""


@facet("lineage")
class Lineage(Protocol):
    def read_lineage(self) -> tuple[LineageFact, ...]:
        """What the backend says of every session in this HOME, in any order. Change nothing."""


@facet("host-view")
class HostView(Protocol):
    """A host's own projection, such as that behind a status bar or a dashboard."""

    def reset_view(self, since: int) -> None:
        """Start cold, and forget everything. What had ended by `since` is old."""

    def feed_view(self, facts: tuple[HostFact, ...]) -> None:
        """Facts may come late, twice and in any order."""

    def view_rows(self) -> tuple[ViewRow, ...]:
        """In any order."""

    def view_trace(self, session_id: str) -> tuple[str, ...]:
        """Lines that explain one row. They name what keeps it active, by id."""
