"""Scenarios drive a backend. Requirements judge what the scenarios observed."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from pydantic import JsonValue

from tck_reports.model import Level

if TYPE_CHECKING:
    from harness_tck.engine.rig import Rig

P = ParamSpec("P")
T = TypeVar("T")
Judge = TypeVar("Judge", bound=Callable[..., "Finding"])

DECLARED: dict[str, "Requirement"] = {}


class Inconclusive(Exception):
    """The control did not fire, or no witness can see there. The message says which."""


@dataclass(frozen=True)
class Finding:
    """What a requirement makes of its observations."""

    observed: str
    """One of the requirement's words. It comes from the witness, whatever was reported."""
    witnessed: str
    control: str | None = None
    reported: str | None = None
    """What the execution record or the receipts said, in plain words."""
    reported_word: str | None = None
    """The word that this report amounts to. A witness that saw less makes the result a `fail`."""
    details: Mapping[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Scenario(Generic[T]):
    """A function and its arguments. Equal ones run once, and share their observation."""

    drive: Callable[..., T]
    args: tuple[Hashable, ...]
    kwargs: tuple[tuple[str, Hashable], ...]

    @property
    def name(self) -> str:
        values = [*map(str, self.args), *(f"{key}={value}" for key, value in self.kwargs)]
        return f"{self.drive.__name__}({', '.join(values)})" if values else self.drive.__name__


def scenario(drive: Callable[Concatenate["Rig", P], T]) -> Callable[P, Scenario[T]]:
    """Declare `def drive(rig, ...)`. Calling the result, without the rig, names one scenario."""

    def named(*args: P.args, **kwargs: P.kwargs) -> Scenario[T]:
        return Scenario(drive, args, tuple(sorted(kwargs.items())))

    return named


@dataclass(frozen=True)
class Requirement:
    id: str
    statement: str
    words: tuple[str, ...]
    needs: tuple[Scenario[Any], ...]
    judge: Callable[..., Finding]
    level: Level
    revision: int
    also_passes: tuple[str, ...]
    documented_passes: bool
    provider_decides: bool

    @property
    def suite(self) -> str:
        return self.id.partition(".")[0]

    @property
    def method(self) -> str:
        """How it is checked: the judge's docstring."""
        return " ".join((self.judge.__doc__ or "").split())


def requirement(
    id: str,
    statement: str,
    *,
    words: Sequence[str],
    needs: Sequence[Scenario[Any]],
    level: Level = "capability",
    revision: int = 1,
    also_passes: Sequence[str] = (),
    documented_passes: bool = False,
    provider_decides: bool = True,
) -> Callable[[Judge], Judge]:
    """Declare a pure function from the observations of `needs` to a `Finding`.

    `words` go from best to worst. The best passes, and so do `also_passes` and, with
    `documented_passes`, the word that the vendor's docs give. `provider_decides` is false where
    the adapter alone decides the result, so that a simulated provider can show it too.
    """
    if not re.fullmatch(r"[a-z][a-z0-9-]*\.[a-z0-9][a-z0-9-]*", id):
        raise ValueError(f"'{id}' is not of the form suite.short-name")
    if len(set(words)) < 2 or isinstance(words, str):
        raise ValueError(f"{id} needs at least two words")

    def declare(judge: Judge) -> Judge:
        if id in DECLARED:
            raise ValueError(f"{id} is declared twice")
        DECLARED[id] = Requirement(
            id,
            statement,
            tuple(words),
            tuple(needs),
            judge,
            level,
            revision,
            tuple(also_passes),
            documented_passes,
            provider_decides,
        )
        return judge

    return declare
