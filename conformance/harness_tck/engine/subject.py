"""What a run measures: a backend, and the user's own deployment of it if there is one."""

from pathlib import Path
from typing import Final, Literal

from pydantic import Field

from tck_adapters.backend import Backend
from tck_adapters.contract.adapter import Deployment, Installation
from tck_adapters.contract.base import Frozen
from tck_reports.model import Evidence

RuleKind = Literal["shell", "write", "command", "path", "read", "mcp"]

_EVIDENCE: Final[dict[str, Evidence]] = {
    "real": "runtime",
    "live": "live",
    "simulator": "simulated",
    "reference": "reference",
}


class Rule(Frozen):
    """Something that can be denied or allowed."""

    kind: RuleKind
    name: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else self.kind


class OwnSettings(Frozen):
    """The user's files and arguments, and what they believe these deny and allow."""

    deployment: Deployment
    files: dict[str, Path]
    home_files: dict[str, Path]
    denies: tuple[Rule, ...]
    allows: tuple[Rule, ...]


class Subject(Frozen):
    spec: str
    """What the user typed to name it."""
    flags: tuple[str, ...] = ()
    """What else a replay needs, such as `--config FILE`."""
    backend: Backend
    own: OwnSettings | None = None
    binary: Path | None = None
    installation: Installation | None = None
    variables: dict[str, str] = Field(default_factory=dict)
    """The values of `backend.variables`."""

    @property
    def evidence(self) -> Evidence:
        return _EVIDENCE[self.backend.subject]


class Limits(Frozen):
    seed: int = 0
    jobs: int = 2
    timeout_s: float = 60
    """For one call to the adapter, and for one turn."""
    grace_s: float = 5
    """How long work may take to stop."""
