"""The files that a turn produced, and a receipt for the bytes of each."""

from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field, computed_field

from tck_adapters.contract.base import Frozen, facet
from tck_adapters.contract.turns import ExecutionRecord

Source = Literal["workspace", "checkpoint", "delivery"]


class Receipt(Frozen):
    """Binds one run and turn to the complete bytes that the caller received."""

    session_id: str | None = None
    """The run."""
    turn_id: str
    path: str
    """The backend's name for the file, relative to its workspace. Never use it as a local path."""
    size: int = Field(ge=0)
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    source: Source
    """The live workspace, a copy that the backend took of it, or an explicit delivery."""
    verified: Literal["nothing", "size", "digest"] = "nothing"
    """What the backend stated of the file, and the bytes matched. Only `digest` rules out damage
    on the way."""
    file: Path
    """Where the received bytes are."""


class Missing(Frozen):
    """A file that was produced and has no receipt."""

    path: str | None = None
    """Null if the backend only counts such files."""
    reason: str


class Delivery(Frozen):
    """What the caller got of one turn's files."""

    receipts: tuple[Receipt, ...] = ()
    missing: tuple[Missing, ...] = ()
    all_listed: bool = False
    """Whether the adapter knows that the turn produced nothing besides these."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def artifact_delivery(self) -> Literal["not-confirmed", "confirmed"]:
        """Derived: the value for the execution record."""
        return "confirmed" if self.all_listed and not self.missing else "not-confirmed"


@facet("artifacts")
class Artifacts(Protocol):
    def collect(self, record: ExecutionRecord, into: Path) -> Delivery:
        """Receive the files that this turn made or changed, into a folder of their own.

        A file that cannot be had, or no longer has this turn's bytes, is `missing`.
        """
