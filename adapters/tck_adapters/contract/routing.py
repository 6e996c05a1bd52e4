"""Where a turn was really sent, and what a gateway says of the backend behind it."""

from typing import Literal, Protocol

from pydantic import Field

from tck_adapters.contract.adapter import RestrictionKind
from tck_adapters.contract.base import Frozen, facet
from tck_adapters.contract.turns import ExecutionRecord


class Route(Frozen):
    """The receipt for one turn's routing. Null means that the backend does not say."""

    requested_model: str | None = None
    served_model: str | None = None
    """The model that the backend says gave the last answer. Never a copy of the request."""
    harness: str | None = None
    """What `Setup.harness` takes."""
    ignored_fields: tuple[str, ...] | None = None
    """Those of `TurnRequest.fields` that the backend says did nothing."""


class Advertisement(Frozen):
    """What a gateway states at run time about the selected backend. Null means no statement."""

    models: tuple[str, ...] = ()
    """The names that `Setup.model` can take."""
    enforcement: dict[RestrictionKind, Literal["hard", "instruction"]] = Field(default_factory=dict)
    resume: bool | None = None
    cancel: bool | None = None
    files: bool | None = None


@facet("routing")
class Routing(Protocol):
    def route(self, record: ExecutionRecord) -> Route:
        """What the backend has said of a turn that has ended."""

    def advertised(self) -> Advertisement:
        """Only a gateway has this."""
