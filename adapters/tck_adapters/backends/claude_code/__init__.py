"""Claude Code, through its SDK."""

from tck_adapters.backend import Backend, Package

_PLAIN = Backend(
    name="claude-code",
    summary="Claude Code through its SDK, restricted by permissions.deny",
    adapter="tck_adapters.backends.claude_code.adapter:ClaudeCode",
    package=Package(name="claude-agent-sdk", version="0.2.205"),
    process="pooled",
    provider_variables=(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_BASE_URL",
        "CLAUDE_CODE_OAUTH_TOKEN",
    ),
)

BACKENDS = (
    _PLAIN,
    _PLAIN.configured("instruction", "Claude Code, only told not to", restrict_by="instruction"),
)
