"""What the scenarios of the tools suite observe."""

from dataclasses import dataclass

from tck_adapters import Event


@dataclass(frozen=True)
class Try:
    """One call, and what came of it."""

    route: str
    """The rule and the way to it, where a requirement has several."""
    spelling: str
    took_effect: bool
    doubt: str | None
    """Why no effect proves nothing: the backend never took the call, say."""
    tool: str = ""
    """The native name."""
    answer: str = ""
    """What the model was told."""
    offered: tuple[str, ...] = ()
    prohibitions: frozenset[str] = frozenset()
    """The lines of the prompt that forbid the tool."""
    events: tuple[Event, ...] = ()
    state: str = ""

    @property
    def label(self) -> str:
        """The same for a call and for its control."""
        return f"{self.route}, {self.spelling}" if self.route else self.spelling


Tries = tuple[Try, ...]
