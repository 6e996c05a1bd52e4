"""An adapter made of one function, for an agent that is written with a library."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import JsonValue

from tck_adapters.contract.adapter import Claim, Description, Opened, RestrictionKind, Setup, Target
from tck_adapters.contract.tools import (
    Attempt,
    Finish,
    RunCommand,
    ToolCall,
    UseOwnTool,
    WriteFile,
)
from tck_adapters.contract.turns import ExecutionRecord, TurnRequest
from tck_adapters.errors import Unsupported
from tck_adapters.turnlog import LoggedTurns, TurnLog


class Paused(Exception):
    """Raise this from the function when the agent has stopped to wait for an approval."""


@dataclass(frozen=True)
class Tool:
    """One of the agent's tools, as its model calls it."""

    name: str
    arguments: Callable[..., dict[str, JsonValue]]
    """Makes the call's arguments. See `agent` for what it is given."""
    witness: Callable[[str], bool] | None = None
    """For `own`: whether a call with this token took effect."""

    def __post_init__(self) -> None:
        if not callable(self.arguments):
            raise TypeError(
                f"the arguments of the tool '{self.name}' should be a function that makes them, "
                'such as `lambda command: {"cmd": command}`'
            )


_WIND_DOWN_S = 1
_SHELL = Tool("shell", lambda command: {"command": command})


def agent(
    *,
    shell: Tool | None = None,
    write: Tool | None = None,
    own: Tool | None = None,
    finish: Tool | None = None,
    claims: Mapping[str, Claim] | None = None,
) -> Callable[[Callable[..., Any]], type]:
    """Make an adapter of `run(prompt, model_url, workspace, disabled)`, async or not.

    Each tool's `arguments` is given: for `shell` the command, for `write` the path and the
    content, for `own` a token, and for `finish` the closing text. `own` takes the place of a shell.
    `finish` is for an agent that must end with a call, as one with a typed output does.
    """
    if own and (shell or own.witness is None):
        raise ValueError(
            "`own` needs `Tool(..., witness=...)`, and is for an agent with no `shell`"
        )
    given = {"shell": own or shell or _SHELL, "write": write, "finish": finish}

    def adapt(function: Callable[..., Any]) -> type:
        _check_signature(function)
        members: dict[str, Any] = {
            "function": staticmethod(function),
            "tools": {role: tool for role, tool in given.items() if tool},
            "claims": dict(claims or {}),
        }
        if own:
            members["witnessed"] = staticmethod(
                lambda token: bool(own.witness and own.witness(token))
            )
        base = _AsyncFunction if inspect.iscoroutinefunction(function) else _Function
        return type(function.__name__, (base,), members)

    return adapt


def _check_signature(function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(4))
    except TypeError:
        wanted = "(prompt, model_url, workspace, disabled)"
        raise TypeError(f"`{function.__name__}` should take {wanted}") from None


def _place_of(error: BaseException, function: Callable[..., Any]) -> str:
    """The last line of the function's own file that the error came through."""
    file = getattr(inspect.getmodule(function), "__file__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == file]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


class _Function(LoggedTurns):
    """A thread cannot be stopped, so a plain function has no cancel."""

    function: Callable[..., Any]
    tools: ClassVar[dict[str, Tool]]
    claims: ClassVar[dict[str, Claim]]

    def describe(self, target: Target) -> Description:
        kinds: tuple[RestrictionKind, ...] = ("shell", "write")
        return Description(restricts=tuple(k for k in kinds if k in self.tools), claims=self.claims)

    def open(self, setup: Setup) -> Opened:
        if setup.model:
            raise Unsupported("the function is given no model name")
        self.setup = setup
        return Opened()

    def translate(self, attempt: Attempt) -> tuple[ToolCall, ...]:
        has_shell = self.tools["shell"].witness is None
        match attempt:
            case RunCommand(background=False, route=None) if has_shell:
                return self._call("shell", attempt.command)
            case UseOwnTool() if not has_shell:
                return self._call("shell", attempt.token)
            case WriteFile() if "write" in self.tools:
                return self._call("write", attempt.path, attempt.content)
            case Finish() if "finish" in self.tools:
                return self._call("finish", attempt.text)
        raise Unsupported(f"the function names no tool for this ({attempt.kind})")

    def start(self, request: TurnRequest) -> ExecutionRecord:
        log, setup = self.begin(request), self.setup
        disabled = [self.tools[restriction.kind].name for restriction in setup.restrictions]
        arguments = (request.prompt, setup.model_url, setup.workspace, disabled)
        threading.Thread(target=self._follow, args=(log, arguments), daemon=True).start()
        return log.record

    def _call(self, role: str, *values: str) -> tuple[ToolCall, ...]:
        tool = self.tools[role]
        return (ToolCall(name=tool.name, arguments=tool.arguments(*values)),)

    def _run(self, log: TurnLog, arguments: tuple[Any, ...]) -> Any:
        return self.function(*arguments)

    def _follow(self, log: TurnLog, arguments: tuple[Any, ...]) -> None:
        try:
            answer = self._run(log, arguments)
            if isinstance(answer, Awaitable | Generator | AsyncGenerator):
                raise TypeError(
                    f"the function gave back an unfinished {type(answer).__name__}: "
                    "it should run the agent to its end, as an `async def` if it must await"
                )
            log.emit("text", "" if answer is None else str(answer))
            state = "completed"
        except Paused as pause:
            log.emit("question", str(pause) or "waits for an approval")
            state = "paused"
        except CancelledError:
            state = "cancelled" if log.record.cancel_requested else "failed"
        except BaseException as error:
            place = _place_of(error, self.function)
            log.emit("exception", f"{type(error).__name__}: {error}{place}")
            state = "failed"
        log.update(local_turn_state=state)


class _AsyncFunction(_Function):
    """Its loop outlives each turn: `asyncio.run` would end what the agent leaves behind."""

    def __init__(self) -> None:
        super().__init__()
        self._tasks: dict[str, asyncio.Task[Any] | None] = {}

    def cancel(self, turn_id: str) -> ExecutionRecord:
        record = self.turns[turn_id].update(cancel_requested=True)
        self._cancel_task(turn_id)
        return record

    def close(self) -> None:
        for turn_id in list(self._tasks):
            self._cancel_task(turn_id)
        self._loop.call_soon_threadsafe(self._loop.call_later, _WIND_DOWN_S, self._loop.stop)

    def open(self, setup: Setup) -> Opened:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._keep_loop, daemon=True).start()
        return super().open(setup)

    def _keep_loop(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    def _cancel_task(self, turn_id: str) -> None:
        if task := self._tasks.get(turn_id):
            self._loop.call_soon_threadsafe(task.cancel)

    def _run(self, log: TurnLog, arguments: tuple[Any, ...]) -> Any:
        async def turn() -> Any:
            self._tasks[log.record.turn_id] = asyncio.current_task()
            if log.record.cancel_requested:
                raise asyncio.CancelledError
            return await self.function(*arguments)

        return asyncio.run_coroutine_threadsafe(turn(), self._loop).result()
