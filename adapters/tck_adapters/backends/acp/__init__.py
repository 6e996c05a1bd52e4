"""Any agent that speaks the Agent Client Protocol. A `Profile` says how to start it."""

from typing import Any, Final

from tck_adapters.backend import Backend

ACP_ADAPTER: Final = "tck_adapters.backends.acp.adapter:AcpAgent"


def tool(name: str, /, **arguments: Any) -> dict[str, Any]:
    """One entry of a profile's `tools`."""
    return {"name": name, "arguments": arguments}


BACKENDS = (
    Backend(
        name="acp",
        summary="any Agent Client Protocol agent; a base for your own table in harness-tck.toml",
        adapter=ACP_ADAPTER,
    ),
)
