"""Call an adapter that runs in a child process."""

import contextlib
import json
import os
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Final

from pydantic import ValidationError

from tck_adapters.calls import Call
from tck_adapters.errors import AdapterError, AdapterTimeout, Refused, Unsupported
from tck_adapters.stdio import MAX_LINE_BYTES, REFUSED, UNSUPPORTED

_TAIL_BYTES: Final = 600


class ChildProcess:
    """One call at a time. After a breach of the protocol or a timeout the child is ended."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise AdapterError(f"the adapter cannot be started: {error}") from error
        self._stderr_tail = b""
        self._calls = 0
        self._lock = threading.Lock()
        self._stderr_reader = threading.Thread(
            target=self._keep_tail, args=(self._process.stderr,), daemon=True
        )
        self._stderr_reader.start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, call: Call, arguments: dict[str, Any], timeout_s: float) -> Any:
        params = call.params(**arguments).model_dump(mode="json")
        with self._lock:
            self._calls += 1
            request = {"jsonrpc": "2.0", "id": self._calls, "method": call.name, "params": params}
            lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
            threading.Thread(target=self._exchange, args=(request, lines), daemon=True).start()
            try:
                reply = self._parse(call, lines.get(timeout=timeout_s))
            except queue.Empty:
                self.kill()
                raise AdapterTimeout(f"`{call.name}` hung for {timeout_s:g} s") from None
        if isinstance(error := reply.get("error"), dict):
            kinds: dict[object, type[Exception]] = {UNSUPPORTED: Unsupported, REFUSED: Refused}
            raise kinds.get(error.get("code"), AdapterError)(str(error.get("message")))
        try:
            return call.result.validate_json(json.dumps(reply.get("result")))
        except ValidationError as breach:
            raise call.breach(breach) from breach

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _exchange(self, request: object, lines: "queue.SimpleQueue[bytes]") -> None:
        assert self._process.stdin and self._process.stdout
        line = b""
        with contextlib.suppress(OSError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline(MAX_LINE_BYTES)
        lines.put(line)

    def _parse(self, call: Call, line: bytes) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            reply = json.loads(line)
            if isinstance(reply, dict) and reply.get("id") == self._calls:
                return reply
        self.kill()
        if len(line) >= MAX_LINE_BYTES:
            raise AdapterError("the adapter floods its output: one line is longer than 32 MiB")
        if line:
            text = line[:200].decode(errors="replace")
            raise AdapterError(f"the answer to `{call.name}` is no JSON-RPC reply to it: {text!r}")
        self._stderr_reader.join(1)
        last_words = self._stderr_tail.decode(errors="replace").strip()
        raise AdapterError(f"the adapter's process ended during `{call.name}`. {last_words}")

    def _keep_tail(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 2**16):
                self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]
