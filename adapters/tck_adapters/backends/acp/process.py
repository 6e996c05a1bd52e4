"""An agent's process and the SDK's connection to it, for a caller that is not asynchronous."""

import asyncio
import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Final, TypeVar

import acp

T = TypeVar("T")

_EXIT_S: Final = 2.0
_STDERR_BYTES: Final = 2**16


class AgentProcess:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], cwd: Path, client: Any
    ) -> None:
        self._stderr = tempfile.TemporaryFile(dir=env.get("TMPDIR"))  # noqa: SIM115
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, daemon=True).start()
        try:
            self.run(self._spawn(command, env, cwd, client))
        except BaseException:
            self._stop_serving()
            raise

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for it. The time limit is the caller's, which then ends the process."""
        return self.submit(work).result()

    @property
    def stderr(self) -> str:
        """The latest of it."""
        descriptor = self._stderr.fileno()
        start = max(0, os.fstat(descriptor).st_size - _STDERR_BYTES)
        return os.pread(descriptor, _STDERR_BYTES, start).decode(errors="replace")

    def close(self) -> None:
        """As an editor does: close its input, then ask it to end, then kill it."""
        try:
            self.run(self._end())
        finally:
            self._stop_serving()

    async def _spawn(
        self, command: Sequence[str], env: Mapping[str, str], cwd: Path, client: Any
    ) -> None:
        # The SDK's own launcher would add variables of this process to the agent's.
        pipe = asyncio.subprocess.PIPE
        self._process = process = await asyncio.create_subprocess_exec(
            *command,
            stdin=pipe,
            stdout=pipe,
            stderr=self._stderr,
            env=env,
            cwd=cwd,
            start_new_session=True,
        )
        self.connection = acp.connect_to_agent(client, process.stdin, process.stdout)

    async def _end(self) -> None:
        process = self._process
        assert process.stdin
        for stop in (process.stdin.close, process.terminate, process.kill):
            with contextlib.suppress(ProcessLookupError):
                stop()
            # `wait` would also wait for every grandchild that holds one of the pipes.
            deadline = time.monotonic() + _EXIT_S
            while process.returncode is None and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
        with contextlib.suppress(ConnectionError):
            await self.connection.close()

    def _serve(self) -> None:
        with contextlib.closing(self._loop), self._stderr:
            self._loop.run_forever()

    def _stop_serving(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
