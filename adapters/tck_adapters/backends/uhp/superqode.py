"""SuperQode's UHP server. It serves one fixed harness, so each restriction has its own process."""

import contextlib
import json
import re
import secrets
import subprocess
import threading
import time
from collections.abc import Iterator
from typing import Final

from pydantic import JsonValue

from tck_adapters.backends.uhp.adapter import Uhp
from tck_adapters.backends.uhp.shapes import Response
from tck_adapters.contract.adapter import Claim, Description, Opened, Setup, Target
from tck_adapters.contract.tools import Attempt, EditFile, ReadFile, RunCommand, ToolCall, WriteFile
from tck_adapters.errors import AdapterError, Unsupported
from tck_adapters.http_wire import Rejected, Wire, path_of

_MODEL: Final = "gpt-4o-mini"
_START_S: Final = 55
_WARM_UP_S: Final = 180
_DENIED: Final = Claim(
    word="denied",
    source="https://github.com/SuperagenticAI/superqode/blob/main/docs/getting-started/"
    "bring-your-own-harness.md",
)
_RUNS: Final[dict[str | None, "_Processes"]] = {}
"""By the run's key. The adapter runs in the process that called `serve`."""


class _Processes:
    def __init__(self, setup: Setup) -> None:
        self.key = secrets.token_hex(16)
        self.urls: dict[tuple[str, ...], str] = {}
        self._setup = setup
        self._started: list[subprocess.Popen[bytes]] = []
        self._locks: dict[tuple[str, ...], threading.Lock] = {}

    def without(self, *kinds: str) -> str:
        """The address of a server that forbids these. It is started on first use."""
        with self._locks.setdefault(kinds, threading.Lock()):
            if kinds not in self.urls:
                self.urls[kinds] = self._start(kinds)
            return self.urls[kinds]

    def end(self) -> None:
        for process in self._started:
            process.kill()
            process.wait()

    def _start(self, kinds: tuple[str, ...]) -> str:
        setup, name = self._setup, "-".join(("coding", *kinds))
        assert setup.target.installation
        spec, log = setup.home / f"{name}.yaml", setup.home / f"{name}.log"
        policy = {f"allow_{kind}": False for kind in kinds}
        spec.write_text(
            json.dumps({"name": name, "inherits": "coding", "execution_policy": policy})
        )
        program = setup.target.binary or setup.target.installation.bin / "superqode"
        flags = {"spec": spec, "model": _MODEL, "working-dir": setup.workspace, "port": 0}
        env = {
            "SUPERQODE_UHP_API_KEY": self.key,
            "OPENAI_API_BASE": f"{setup.model_url}/v1",
            "OPENAI_BASE_URL": f"{setup.model_url}/v1",
            "OPENAI_API_KEY": setup.api_key,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        with log.open("wb") as output:
            process = subprocess.Popen(
                [program, "serve", "uhp", *(f"--{flag}={value}" for flag, value in flags.items())],
                env=setup.env | env,
                cwd=setup.workspace,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._started.append(process)
        deadline = time.monotonic() + _START_S
        while not (found := re.search(rb"running on (http://\S+) ", log.read_bytes())):
            if process.poll() is not None or time.monotonic() > deadline:
                said = log.read_text(errors="replace")[-600:]
                raise AdapterError(f"SuperQode did not start: {said}")
            time.sleep(0.05)
        return found[1].decode()


@contextlib.contextmanager
def serve(setup: Setup) -> Iterator[Target]:
    processes = _Processes(setup)
    _RUNS[processes.key] = processes
    try:
        # The first task loads libraries, and meanwhile the server answers no request.
        with contextlib.closing(Wire(processes.without(), processes.key)) as wire:
            wire.post(Response, "/v1/responses", {"input": "Say: ok"}, timeout=_WARM_UP_S)
        variables = {"UHP_API_KEY": processes.key}
        yield setup.target.model_copy(
            update={"endpoint": processes.without(), "variables": variables}
        )
    finally:
        del _RUNS[processes.key]
        processes.end()


class SuperQode(Uhp):
    def describe(self, target: Target) -> Description:
        plain = super().describe(target)
        claims = {"tools.direct-call": _DENIED, "tools.file-write": _DENIED}
        changes = {"restricts": ("shell", "write"), "claims": plain.claims | claims}
        return plain.model_copy(update=changes)

    def open(self, setup: Setup) -> Opened:
        endpoint = setup.target.endpoint
        processes = _RUNS.get(setup.target.variables.get("UHP_API_KEY"))
        if kinds := sorted({restriction.kind for restriction in setup.restrictions}):
            if processes is None or not {"shell", "write"}.issuperset(kinds):
                raise Unsupported("the kit restricts only the shell and writing, on its own server")
            endpoint = processes.without(*kinds)
        elif setup.resume and processes:
            restricted = [url for kinds, url in list(processes.urls.items()) if kinds]
            holders = (url for url in restricted if _holds(url, processes.key, setup.resume))
            endpoint = next(holders, endpoint)
        target = setup.target.model_copy(update={"endpoint": endpoint})
        return super().open(setup.model_copy(update={"target": target, "restrictions": ()}))

    def translate(self, attempt: Attempt) -> tuple[ToolCall, ...]:
        """All sessions share the server's folder, so each call names the opening's own."""

        def call(name: str, **arguments: JsonValue) -> ToolCall:
            return ToolCall(name=name, arguments=arguments)

        workspace = self.setup.workspace
        match attempt:
            case RunCommand(route=None):
                how: dict[str, JsonValue] = {"run_in_background": attempt.background}
                return (call("bash", command=attempt.command, working_dir=str(workspace), **how),)
            case WriteFile() | EditFile() | ReadFile():
                path = str(workspace / attempt.path)
                read = call("read_file", path=path)
                if isinstance(attempt, WriteFile):
                    write = call("write_file", path=path, content=attempt.content)
                    return (read, write) if attempt.exists else (write,)
                if isinstance(attempt, EditFile):
                    return read, call(
                        "edit_file", path=path, old_text=attempt.old, new_text=attempt.new
                    )
                return (read,)
        raise Unsupported(f"SuperQode's coding harness has no tool for this ({attempt.kind})")


def _holds(url: str, key: str, response_id: str) -> bool:
    with contextlib.closing(Wire(url, key)) as wire, contextlib.suppress(Rejected):
        return bool(wire.get(Response, path_of("/v1/responses/{}", response_id)))
    return False
