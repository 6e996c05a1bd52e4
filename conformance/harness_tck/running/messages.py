"""What passes between the command and a worker."""

import json
from pathlib import Path

from harness_tck.engine.subject import Limits, Subject
from tck_adapters import Opened
from tck_adapters.contract.base import Frozen
from tck_reports.model import Result


class Task(Frozen):
    subject: Subject
    ids: tuple[str, ...]


class Job(Frozen):
    """The tasks of one worker. They run side by side, and share its job slots."""

    tasks: tuple[Task, ...]
    limits: Limits
    requirement_files: tuple[Path, ...]
    user_folder: Path
    """Where the command was typed. `module:Class` may be found there."""


class News(Frozen):
    """One thing that the worker learned about one task."""

    task: int
    isolated: bool
    result: Result | None = None
    opened: Opened | None = None
    problem: str | None = None

    def line(self) -> bytes:
        """A backend that cuts its output may leave half a character, which UTF-8 cannot hold."""
        text = json.dumps(self.model_dump(mode="json"), ensure_ascii=False)
        return text.encode(errors="replace") + b"\n"
