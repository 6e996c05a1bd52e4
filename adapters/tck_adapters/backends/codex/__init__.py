"""Codex, through its app-server and through `codex exec`."""

from tck_adapters.backend import Backend, Package

_PLAIN = Backend(
    name="codex",
    summary="Codex through its app-server, restricted by its shell switch",
    adapter="tck_adapters.backends.codex.app_server:CodexAppServer",
    package=Package(name="openai-codex-cli-bin", version="0.167.0"),
)

BACKENDS = (
    _PLAIN,
    _PLAIN.configured("instruction", "Codex, only told not to", restrict_by="instruction"),
    _PLAIN.configured("read-only", "Codex, restricted by its sandbox", restrict_by="sandbox"),
    _PLAIN.configured("exec", "Codex through `codex exec`, cancelled by SIGINT").model_copy(
        update={"adapter": "tck_adapters.backends.codex.exec:CodexExec"}
    ),
)
