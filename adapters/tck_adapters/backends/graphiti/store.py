"""Graphiti's own Kuzu driver on a database in memory, and reading it back."""

from datetime import UTC, datetime
from typing import Any, Final

from graphiti_core.driver.kuzu_driver import KuzuDriver
from graphiti_core.graph_queries import get_fulltext_indices

from tck_adapters.contract.memory import StoredEntity, StoredFact

_EVERY_FACT: Final = """
    MATCH (a:Entity)-[:RELATES_TO]->(e:RelatesToNode_)-[:RELATES_TO]->(b:Entity)
    RETURN a.name, a.group_id, b.name, b.group_id,
        e.group_id, e.name, e.fact, e.valid_at, e.invalid_at, e.expired_at
    ORDER BY e.group_id, e.fact, e.valid_at
"""


async def empty_store() -> Any:
    driver = KuzuDriver(db=":memory:")
    # Graphiti reads this whenever it is given a group, and its Kuzu driver never sets it.
    driver._database = "memory"
    # `build_indices_and_constraints` does nothing on Kuzu, and every search needs these.
    for query in get_fulltext_indices(driver.provider):
        await driver.execute_query(query)
    return driver


def discard(driver: Any) -> None:
    """The driver's `close` frees nothing, and a process can map only 14 databases."""
    driver.client.close()
    driver.db.close()


async def every_fact(driver: Any) -> tuple[StoredFact, ...]:
    rows, _, _ = await driver.execute_query(_EVERY_FACT)
    return tuple(
        StoredFact(
            group=row["e.group_id"],
            source=StoredEntity(name=row["a.name"], group=row["a.group_id"]),
            relation=row["e.name"],
            target=StoredEntity(name=row["b.name"], group=row["b.group_id"]),
            text=row["e.fact"],
            valid_at=_in_utc(row["e.valid_at"]),
            invalid_at=_in_utc(row["e.invalid_at"]),
            expired=row["e.expired_at"] is not None,
        )
        for row in rows
    )


def _in_utc(naive: datetime | None) -> datetime | None:
    return naive and naive.replace(tzinfo=UTC)
