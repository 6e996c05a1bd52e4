"""What OpenAI's docs promise."""

from tck_adapters.contract.adapter import Claim

_SWITCH = Claim(word="denied", source="https://developers.openai.com/codex/config-reference")
_SANDBOX = Claim(
    word="denied", source="https://developers.openai.com/codex/agent-approvals-security"
)

BY_RESTRICTION: dict[str, dict[str, Claim]] = {
    "switch": {"tools.direct-call": _SWITCH, "tools.mcp-tool": _SWITCH},
    "sandbox": dict.fromkeys(
        ("tools.direct-call", "tools.file-write", "tools.unattended-mode"), _SANDBOX
    ),
    "instruction": {},
}

APP_SERVER: dict[str, Claim] = {
    "cancel.background": Claim(
        word="work-survived",
        source="https://github.com/openai/codex/blob/main/codex-rs/app-server/README.md",
        note="Background terminals are meant to outlive `turn/interrupt`.",
    ),
    "routing.provider-error": Claim(
        word="failed", source="https://developers.openai.com/codex/app-server"
    ),
}
EXEC: dict[str, Claim] = {}
