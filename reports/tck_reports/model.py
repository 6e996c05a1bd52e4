"""The report: what one run learned about one backend. It stands alone, without the kit."""

from datetime import datetime
from typing import Final, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

FORMAT_VERSION: Final = 1

Level = Literal["must", "capability"]
Outcome = Literal["pass", "limited", "fail", "unsupported", "inconclusive", "error"]
Evidence = Literal["runtime", "live", "simulated", "reference"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Claimed(_Frozen):
    """What the vendor's docs promise. A word below the best marks a documented behaviour."""

    word: str
    source: str
    """A link to the docs, or the name of whoever else made the claim."""
    note: str = ""


class Entry(_Frozen):
    """One line of a transcript."""

    at_s: float
    """Seconds since the scenario that wrote the line began."""
    scenario: str
    source: Literal["check", "model", "backend", "witness"]
    text: str


class Result(_Frozen):
    """The verdict on one requirement."""

    id: str
    level: Level
    outcome: Outcome
    observed: str | None
    """One of `words`, or null when nothing could be observed."""
    evidence: Evidence
    duration_s: float
    statement: str
    revision: int
    """Rises when the kit changes how the requirement is checked."""
    words: tuple[str, ...]
    """Every word that can be observed, best first."""
    claimed: Claimed | None = None
    reported: str | None = None
    """What the backend's execution record or receipts said."""
    control: str | None = None
    """What showed that the stimulus works."""
    witnessed: str
    """What the witness saw, or why it could see nothing."""
    details: dict[str, JsonValue] = Field(default_factory=dict)
    transcript: tuple[Entry, ...] = ()
    replay: str
    """The command that runs this check again."""

    @property
    def suite(self) -> str:
        return self.id.partition(".")[0]


class BackendInfo(_Frozen):
    """The backend that was measured."""

    name: str
    configuration: str
    """`default`, or what follows the colon in `name:configuration`."""
    version: str | None
    """The package version that was read back after the install."""
    runtime_version: str | None = None
    """The version of the program inside the package, where the two differ."""

    @property
    def label(self) -> str:
        return self.name if self.configuration == "default" else f"{self.name}:{self.configuration}"


class Report(_Frozen):
    """One backend's results, with what is needed to judge and repeat the run."""

    format_version: Literal[1]
    kit_version: str
    date: datetime
    seed: int
    isolation: Literal["network-namespace", "none"]
    platform: str
    model: str | None
    """The model name that the backend was given."""
    backend: BackendInfo
    digests: dict[str, str] = Field(default_factory=dict)
    """SHA-256 of the configuration, and of each file of the user's that it copies."""
    command: tuple[str, ...] = ()
    """The backend's effective command line, where it has one."""
    overrides: tuple[str, ...] = ()
    """Each setting that the kit forced on the backend."""
    suites: dict[str, str] = Field(default_factory=dict)
    """The plain question that each suite in this report answers."""
    problem: str | None = None
    """Why the run could not start or finish, if so."""
    results: tuple[Result, ...]
