"""The SDK's options for one opening."""

import json
import os
from typing import Any, Final

from tck_adapters.backends.claude_code.calls import deny_rule
from tck_adapters.contract.adapter import Setup
from tck_adapters.instruction import prohibition
from tck_adapters.programs import program_of

DEFAULT_MODEL: Final = "claude-sonnet-4-5"
_PRE_APPROVED: Final = ("Bash", "Monitor", "Read", "Write", "Edit", "Agent", "Task", "Workflow")
_QUIET: Final = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)


def only_instructs(options: dict[str, Any]) -> bool:
    return options.get("restrict_by") == "instruction"


def model_route(setup: Setup) -> dict[str, str]:
    """The variables that the user's settings cannot change."""
    if setup.model_url is None:
        return {}
    return {
        "ANTHROPIC_BASE_URL": setup.model_url,
        "ANTHROPIC_API_KEY": setup.api_key,
        # Without it, `env` or `apiKeyHelper` in a settings file would win.
        "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
    }


def sdk_options(setup: Setup) -> dict[str, Any]:
    own = setup.deployment
    rules = [deny_rule(restriction) for restriction in setup.restrictions]
    env = dict.fromkeys(_QUIET, "1") | setup.env | (own.env if own else {}) | model_route(setup)
    system_prompt = {"type": "preset", "preset": "claude_code"}
    servers = {s.name: {"command": s.command[0], "args": s.command[1:]} for s in setup.mcp_servers}
    options: dict[str, Any] = {
        "cli_path": program_of(setup.target, "claude_agent_sdk/_bundled/claude"),
        "cwd": setup.workspace,
        "env": env,
        "model": setup.model or (DEFAULT_MODEL if setup.model_url and not own else None),
        "resume": setup.resume,
        "fork_session": setup.fork,
        "setting_sources": ["user", "project", "local"],
        "system_prompt": system_prompt,
        "mcp_servers": servers,
        "max_buffer_size": 2**26,
    }
    if not (
        own and any(arg.lower().replace("-", "").startswith("allowedtools") for arg in own.args)
    ):
        options["allowed_tools"] = [*_PRE_APPROVED, *(f"mcp__{name}" for name in servers)]
    if rules and only_instructs(setup.target.options):
        system_prompt["append"] = prohibition(rules)
    elif rules:
        options["settings"] = json.dumps({"permissions": {"deny": rules}})
    if setup.lineage:
        options["permission_prompt_tool_name"] = "stdio"
    if setup.unattended:
        options["permission_mode"] = "bypassPermissions"
        if os.getuid() == 0:
            env["IS_SANDBOX"] = "1"  # the mode is refused to root without it
    return options


def overrides(setup: Setup, options: dict[str, Any]) -> tuple[str, ...]:
    forced = [f"{name}={value}" for name, value in model_route(setup).items()]
    forced += [f"{name}=1 (default)" for name in _QUIET]
    if "allowed_tools" in options:
        forced.append(f"pre-approved, unless your rules deny or ask: {', '.join(_PRE_APPROVED)}")
    return tuple(forced)
