"""A backend's program, started as a child that writes one JSON object per line."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

from tck_adapters.contract.adapter import Target
from tck_adapters.stdio import MAX_LINE_BYTES

_TAIL_BYTES: Final = 1500
_EXIT_S: Final = 3


def program_of(target: Target, pattern: str) -> Path:
    """The user's own build, or the file that matches `pattern` in the installed packages."""
    if target.binary:
        return target.binary
    if target.installation is None:
        raise FileNotFoundError("the backend is not installed")
    for found in target.installation.root.glob(f"lib/python*/site-packages/{pattern}"):
        return found
    raise FileNotFoundError(f"the installed package has no {pattern}")


class JsonLinesProgram:
    """`on_message` and then `on_exit` are called on a thread of this object's."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        on_message: Callable[[dict[str, Any]], None],
        on_exit: Callable[[int, str], None],
    ) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._tail = b""
        self._lock = threading.Lock()
        self._stderr_reader = threading.Thread(target=self._keep_tail, daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._read, args=(on_message, on_exit), daemon=True).start()

    def send(self, message: object) -> None:
        """A program that has died is reported by `on_exit`."""
        assert self.process.stdin
        with self._lock, contextlib.suppress(OSError, ValueError):
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def close_input(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def end(self) -> None:
        self.close_input()
        self.process.terminate()
        try:
            self.process.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _read(
        self, on_message: Callable[[dict[str, Any]], None], on_exit: Callable[[int, str], None]
    ) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while line := output.readline(MAX_LINE_BYTES):
                if line.startswith(b"{"):
                    with contextlib.suppress(json.JSONDecodeError):
                        on_message(json.loads(line))
        code = self.process.wait()
        self._stderr_reader.join(1)
        on_exit(code, self._tail.decode(errors="replace").strip())

    def _keep_tail(self) -> None:
        assert self.process.stderr
        with self.process.stderr as stream:
            while chunk := os.read(stream.fileno(), 2**16):
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
