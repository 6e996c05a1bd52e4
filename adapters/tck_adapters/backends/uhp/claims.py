"""What the specification demands of every server, and what one server says of itself."""

from collections.abc import Mapping
from typing import Final

from tck_adapters.contract.adapter import Claim, RestrictionKind

_SPEC: Final = (
    "https://github.com/HarnessRouter/harnessrouter/blob/main/protocol/versions/2026-08-11"
)
_TOOL_RULES: Final[dict[RestrictionKind, str]] = {
    "shell": "tools.direct-call",
    "write": "tools.file-write",
}

OF_EVERY_SERVER: Final = {
    "cancel.session-usable": Claim(word="usable", source=f"{_SPEC}/sessions.md"),
    "routing.unavailable-model": Claim(word="substitute-named", source=f"{_SPEC}/tasks.md"),
    "routing.unknown-target": Claim(word="refused", source=f"{_SPEC}/tasks.md"),
}


def from_labels(labels: Mapping[RestrictionKind, str]) -> dict[str, Claim]:
    return {
        _TOOL_RULES[kind]: Claim(
            word="denied" if label == "hard" else "instruction-only",
            source=f"{_SPEC}/harnesses.md",
            note=f"The server's GET /v1/bases labels this tool `{label}`.",
        )
        for kind, label in labels.items()
    }
