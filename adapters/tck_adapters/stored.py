"""Reading the sessions that a runtime is still writing."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The lines that are complete."""
    *complete, _ = path.read_bytes().split(b"\n")
    return (json.loads(line) for line in complete if line.strip())


class Numbering:
    """Turns the times in one log into `seq` numbers: microseconds that never stand still."""

    def __init__(self) -> None:
        self.last = 0

    def at(self, when: str | float = 0) -> int:
        """`when` is ISO 8601 or Unix seconds. Without it, just after the last."""
        seconds = datetime.fromisoformat(when).timestamp() if isinstance(when, str) else when
        self.last = max(self.last + 1, round(seconds * 1e6))
        return self.last
