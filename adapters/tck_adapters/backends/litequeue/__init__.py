"""litequeue, a persistent queue on SQLite."""

from tck_adapters.backend import Backend, Package

BACKENDS = (
    Backend(
        name="litequeue",
        summary="a persistent queue on SQLite, as a task ledger",
        adapter="tck_adapters.backends.litequeue.adapter:LiteQueueLedger",
        package=Package(name="litequeue", version="0.14", python=">=3.12"),
        process="pooled",
    ),
)
