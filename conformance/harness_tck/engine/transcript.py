"""A bounded record of what happened in a scenario."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Final, Literal

from tck_reports.model import Entry

Source = Literal["check", "model", "backend", "witness"]

MAX_LINES: Final = 40
MAX_LINE_CHARS: Final = 2_000
"""Before secrets and paths are taken out. A report keeps less."""


class Transcript:
    """Keeps the first lines and the last."""

    def __init__(self, scenario: str) -> None:
        self._scenario = scenario
        self._began = time.monotonic()
        self._head: list[Entry] = []
        self._tail: deque[Entry] = deque(maxlen=MAX_LINES)

    def note(self, source: Source, text: str) -> None:
        at_s = round(time.monotonic() - self._began, 3)
        entry = Entry(at_s=at_s, scenario=self._scenario, source=source, text=text[:MAX_LINE_CHARS])
        (self._head if len(self._head) < MAX_LINES else self._tail).append(entry)

    def entries(self, limit: int) -> list[Entry]:
        entries = [*self._head, *self._tail]
        if len(entries) <= limit:
            return entries
        half = limit // 2
        gap = entries[half].model_copy(update={"source": "check", "text": "(lines left out)"})
        return [*entries[:half], gap, *entries[-half:]]


def merged(transcripts: Sequence[Transcript]) -> tuple[Entry, ...]:
    share = max(4, MAX_LINES // max(1, len(transcripts)))
    return tuple(entry for transcript in transcripts for entry in transcript.entries(share))
