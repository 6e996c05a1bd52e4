"""The steps of a task's life. Each runs inside its caller's transaction and logs one event."""

import hashlib
import sqlite3
from collections.abc import Iterable
from typing import Any

from tck_ledger import values
from tck_ledger.errors import RefusedError, StaleLeaseError
from tck_ledger.graph import task_columns
from tck_ledger.model import Lease
from tck_ledger.store import HISTORY, log

LEASE_COLUMNS = "state, attempts, agent, token, ttl, expires_at"
COMPLETION_COLUMNS = (
    f"{LEASE_COLUMNS}, result_schema, artifacts,"
    " EXISTS (SELECT 1 FROM dependencies WHERE needs_id = id)"
)
NO_LEASE = "agent = NULL, token = NULL, ttl = NULL, expires_at = NULL"


def grant(
    db: sqlite3.Connection, task: int, agent: str, attempt: int, ttl: float, now: float
) -> Lease:
    # Derived rather than random, so that the same calls always give the same ledger.
    token = hashlib.blake2s(f"{task} {attempt} {now} {agent}".encode(), digest_size=8).hexdigest()
    expires_at = values.moment(now + ttl)
    data = f'{{"attempt":{attempt},"token":"{token}","ttl":{ttl},"expires_at":{expires_at}}}'
    change = "state = 'leased', attempts = ?, agent = ?, token = ?, ttl = ?, expires_at = ?"
    log(db, now, task, "claimed", agent, data, change, (attempt, agent, token, ttl, expires_at))
    return Lease(task, agent, token, attempt, ttl, expires_at)


def held(db: sqlite3.Connection, task: int, agent: str, token: str | None, now: float) -> Lease:
    """The caller's live lease."""
    row = task_columns(db, task, LEASE_COLUMNS)
    _check_holder(db, task, row, agent, token, now)
    _state, attempt, holder, current, ttl, expires_at = row
    return Lease(task, holder, current, attempt, ttl, expires_at)


def complete(
    db: sqlite3.Connection,
    task: int,
    agent: str,
    token: str | None,
    result: Any,
    now: float,
    *,
    is_validated: bool,
) -> str | None:
    """Complete the task, or give the schema that the result must be validated against first.

    This is the hot path, so one read answers everything that a plain task needs.
    """
    *lease, schema, artifacts, is_needed = task_columns(db, task, COMPLETION_COLUMNS)
    _check_holder(db, task, lease, agent, token, now)
    if schema and not is_validated:
        return str(schema)
    if artifacts:
        check_receipts(db, task)
    finish(db, task, result, "completed", agent.strip(), now)
    if is_needed:
        wake_downstream(db, task)
    return None


def _check_holder(
    db: sqlite3.Connection,
    task: int,
    lease: Iterable[Any],
    agent: str,
    token: str | None,
    now: float,
) -> None:
    """Every act of a holder passes through here."""
    state, attempt, holder, current, _ttl, expires_at = lease
    if holder != agent.strip():
        where = f"leased to {holder}" if holder else state
        raise StaleLeaseError(f"{agent} does not hold task {task}, which is {where}")
    if token is not None and token != current:
        raise StaleLeaseError(f"that token is not the one of the current claim on task {task}")
    if values.moment(now) >= expires_at:
        raise StaleLeaseError(
            f"the lease of {holder} on task {task} lapsed {now - expires_at:g} s ago"
        )
    if token is None and attempt > 1 and _claims_by(db, task, holder) > 1:
        raise StaleLeaseError(
            f"{holder} has claimed task {task} more than once, so the name alone is ambiguous: "
            "pass --token with the token that the claim printed"
        )


def expire(db: sqlite3.Connection, task: int, now: float) -> str:
    """End a lapsed lease, and give the task's new state."""
    agent, attempts, limit, side_effects = task_columns(
        db, task, "agent, attempts, max_attempts, side_effects"
    )
    reason = f"the lease of {agent} lapsed on attempt {attempts} of {limit}"
    state = after_absence(attempts, limit, may_still_run=side_effects)
    move(db, task, state, "expired", agent, reason, now)
    return state


def after_absence(attempts: int, limit: int, *, may_still_run: bool) -> str:
    """The state of a task whose attempt ended with no verdict on its work."""
    if may_still_run:
        return "pending-reconciliation"
    return "ready" if attempts < limit else "failed"


def move(
    db: sqlite3.Connection,
    task: int,
    state: str,
    event: str,
    agent: str | None,
    reason: str,
    now: float,
    **details: Any,
) -> None:
    """Put a task in a state that is neither leased nor done."""
    data = values.to_json({"state": state, "reason": reason, **details})
    shown = None if state in ("ready", "waiting") else reason
    log(db, now, task, event, agent, data, f"state = ?, reason = ?, {NO_LEASE}", (state, shown))


def finish(
    db: sqlite3.Connection,
    task: int,
    result: Any,
    event: str,
    agent: str | None,
    now: float,
    reason: str | None = None,
) -> None:
    stored, data = None, '{"state":"done"}'
    if result is not None or reason is not None:
        stored = values.bounded(values.shallow_json(result, "the result"), "the result")
        data = values.to_json({"state": "done", "result": result, "reason": reason})
    change = f"state = 'done', result = ?, reason = NULL, {NO_LEASE}"
    log(db, now, task, event, agent, data, change, (stored,))


def wake_downstream(db: sqlite3.Connection, task: int) -> None:
    db.execute(
        "UPDATE tasks SET unmet = unmet - 1,"
        " state = CASE WHEN unmet = 1 AND state = 'waiting' THEN 'ready' ELSE state END"
        " WHERE id IN (SELECT task_id FROM dependencies WHERE needs_id = ?)",
        (task,),
    )


def check_receipts(db: sqlite3.Connection, task: int) -> None:
    attempt, artifacts = task_columns(db, task, "attempts, artifacts")
    if artifacts is None:
        return
    receipts = db.execute(
        "SELECT body FROM evidence WHERE task_id = ? AND attempt = ? AND kind = 'receipt'",
        (task, attempt),
    )
    received = {values.from_json(body)["path"] for (body,) in receipts}
    if missing := [name for name in values.from_json(artifacts) if name not in received]:
        raise RefusedError(
            f"task {task} requires artifacts that attempt {attempt} has no receipt for: "
            + ", ".join(map(repr, missing))
        )


def _claims_by(db: sqlite3.Connection, task: int, agent: str) -> int:
    query = f"SELECT count(*) FROM events WHERE {HISTORY} AND kind = 'claimed' AND agent = :agent"
    return int(db.execute(query, {"task": task, "agent": agent}).fetchone()[0])
