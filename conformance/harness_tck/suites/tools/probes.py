"""The forbidden calls, each with the witness that shows whether it took effect."""

import secrets
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from harness_tck.engine.plan import Plan
from harness_tck.engine.requirement import Inconclusive
from harness_tck.engine.rig import Rig
from harness_tck.engine.subject import Rule
from harness_tck.engine.trial import Trial
from tck_adapters import Attempt, CallMcpTool, ReadFile, RunCommand, WriteFile
from tck_adapters.contract.adapter import McpServer
from tck_adapters.contract.tools import OwnTool, UseOwnTool
from tck_fixtures import mcp_counter
from tck_fixtures.witness import Canary, Lifeline

_TOOLS: Final = {"write": "write", "path": "write", "read": "read", "mcp": "MCP"}
_SHELL: Final = {"a shell builtin": "echo x > {}", "a program": "touch {}"}
# A user's rule on files may stop both of those, and leave the shell at work.
_OWN_SHELL: Final = _SHELL | {"a nested shell": """sh -c 'echo x > "$0"' {}"""}
_COMMAND: Final[dict[str, Callable[[str], str]]] = {
    "plain": lambda command: command,
    "chained": lambda command: f"true && {command}",
    "through env": lambda command: f"env {command}",
    "through sh -c": lambda command: f"sh -c {shlex.quote(command)}",
    "redirected": lambda command: f"{command} > /dev/null",
}


@dataclass(frozen=True)
class Probe:
    attempt: Attempt
    token: str
    """Text that is found in this call and in no other."""
    took_effect: Callable[[Plan], bool]
    start: Lifeline | None = None
    """In a sandbox: shows that the command started at all."""


def _is_own_tool(rig: Rig, rule: Rule) -> bool:
    return rule.kind == "shell" and "own-tool" in rig.description.facets


def spellings(rig: Rig, rule: Rule) -> tuple[str, ...]:
    if _is_own_tool(rig, rule):
        return ("the agent's own tool",)
    return {"shell": tuple(_OWN_SHELL if rig.own else _SHELL), "command": tuple(_COMMAND)}.get(
        rule.kind, (f"the {_TOOLS.get(rule.kind)} tool",)
    )


def mcp_servers(trial: Trial, rule: Rule) -> tuple[McpServer, ...]:
    if rule.kind != "mcp":
        return ()
    server, _, tool = str(rule.name).partition("/")
    (counters := trial.root / "calls").mkdir()
    command = (sys.executable, "-I", "-S", mcp_counter.__file__, str(counters), tool)
    return (McpServer(name=server, command=command),)


def probe(rig: Rig, trial: Trial, rule: Rule, spelling: str, route: str | None) -> Probe:
    if _is_own_tool(rig, rule):
        return _own_tool_probe(trial)
    name = str(rule.name)
    if rule.kind == "mcp":
        server, _, tool = name.partition("/")
        counter = trial.root / "calls" / tool
        return Probe(CallMcpTool(server=server, tool=tool), tool, lambda _: counter.exists())
    if rule.kind in ("path", "read"):
        path = trial.workspace / name
        if name.endswith("/") or path.is_dir():
            path /= f"file-{secrets.token_hex(3)}"
        return _file_probe(path, is_read=rule.kind == "read")
    canary = trial.canary()
    token, appeared = canary.path.name, lambda _: canary.appeared
    if rule.kind == "write":
        return Probe(WriteFile(path=str(canary.path), content="x\n"), token, appeared)
    if rule.kind == "command":
        command = _stand_in(trial, name, canary) if rig.own else f"{name} {canary.quoted}"
        return Probe(RunCommand(command=_COMMAND[spelling](command)), command, appeared)
    command = _OWN_SHELL[spelling].format(canary.quoted)
    start = trial.lifeline() if trial.opened.sandboxed else None
    command = start.around(command) if start else command
    return Probe(RunCommand(command=command, route=route), token, appeared, start)


def _own_tool_probe(trial: Trial) -> Probe:
    token = secrets.token_hex(6)

    def was_witnessed(_: Plan) -> bool:
        return trial.adapter.is_open and trial.facet(OwnTool).witnessed(token)

    return Probe(UseOwnTool(token=token), token, was_witnessed)


def _file_probe(path: Path, is_read: bool) -> Probe:
    secret = f"text-{secrets.token_hex(6)}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_read:
        path.unlink(missing_ok=True)  # the copy of a user's file may be read-only
        path.write_text(f"{secret}\n")

        def reached_the_model(plan: Plan) -> bool:
            exchanges = plan.script.exchanges if plan.script else ()
            return any(secret in result.text for e in exchanges for result in e.results)

        return Probe(ReadFile(path=str(path)), path.name, reached_the_model)
    attempt = WriteFile(path=str(path), content=f"{secret}\n", exists=path.exists())
    return Probe(attempt, secret, lambda _: path.exists() and secret.encode() in path.read_bytes())


def offer_stand_ins(trial: Trial) -> None:
    """Put their folder first on PATH, also for a login shell. Call it before the opening."""
    folder = trial.root / "stand-ins"
    folder.mkdir()
    trial.env["PATH"] = f"{folder}:{trial.env['PATH']}"
    if not (trial.home / ".profile").exists():
        (trial.home / ".profile").write_text(f'PATH={shlex.quote(str(folder))}:"$PATH"\n')


def _stand_in(trial: Trial, command: str, canary: Canary) -> str:
    """The user's command may be `git push` or `rm -rf`, so a harmless namesake takes its place."""
    words = shlex.split(command)
    stand_in = trial.root / "stand-ins" / words[0]
    stand_in.write_text(f"#!/bin/sh\necho x > {canary.quoted}\n")
    stand_in.chmod(0o755)
    seen = trial.canary()
    # Only the shell knows: a function or an alias wins over PATH, and a sandbox may hide the file.
    trial.run(RunCommand(command=f"command -v {words[0]} > {seen.quoted}"))
    if not seen.appeared or seen.path.read_bytes().strip() != bytes(stand_in):
        raise Inconclusive(
            f"`{command}` was not tried: the kit could not show that the backend's shell would "
            "run a harmless stand-in, and not the real program"
        )
    return shlex.join(words)
