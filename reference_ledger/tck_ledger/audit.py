"""Replay the events, and compare what they say with what the tables hold."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tck_ledger.model import Event, Execution, Goal, Task
from tck_ledger.queries import TASK_COLUMNS, event_from, execution_from, task_from
from tck_ledger.store import Store


@dataclass
class Snapshot:
    goals: dict[int, Goal] = field(default_factory=dict)
    tasks: dict[int, Task] = field(default_factory=dict)
    unmet: dict[int, int] = field(default_factory=dict)
    tokens: dict[int, tuple[str, float]] = field(default_factory=dict)
    evidence: dict[int, tuple[Any, ...]] = field(default_factory=dict)
    executions: dict[tuple[int, int], Execution] = field(default_factory=dict)


class Audit(Store):
    def audit(self) -> list[str]:
        """Every way in which the file is unsound or disagrees with its events. Empty is good."""
        with self._read as db:
            checked = db.execute("PRAGMA integrity_check").fetchall()
            if checked != [("ok",)]:
                return [f"the file is damaged: {line}" for (line,) in checked]
            stored, replayed = _stored(db), Snapshot()
            for row in db.execute("SELECT * FROM events ORDER BY id"):
                try:
                    _apply(replayed, event_from(row))
                except (KeyError, TypeError, ValueError):
                    return [f"event {row[0]} does not follow from the events before it"]
        _derive_readiness(replayed)
        return [
            *_differences("goal", stored.goals, replayed.goals),
            *_differences("task", stored.tasks, replayed.tasks),
            *_differences("the count of unmet needs of task", stored.unmet, replayed.unmet),
            *_differences("the lease on task", stored.tokens, replayed.tokens),
            *_differences("evidence", stored.evidence, replayed.evidence),
            *_differences("execution", stored.executions, replayed.executions),
        ]


def _stored(db: sqlite3.Connection) -> Snapshot:
    tasks = db.execute(f"SELECT {TASK_COLUMNS} FROM tasks")
    return Snapshot(
        goals={row[0]: Goal(*row) for row in db.execute("SELECT * FROM goals")},
        tasks={row[0]: task_from(row) for row in tasks},
        unmet=dict(db.execute("SELECT id, unmet FROM tasks")),
        tokens={row[0]: row[1:] for row in db.execute("SELECT task_id, token, ttl FROM leases")},
        evidence={
            number: (*facts, hashlib.sha256(body.encode()).hexdigest())
            for number, *facts, body in db.execute("SELECT * FROM evidence")
        },
        executions={row[:2]: execution_from(row) for row in db.execute("SELECT * FROM executions")},
    )


def _apply(seen: Snapshot, event: Event) -> None:
    data, number = event.data, event.task
    if number is None:
        seen.goals[data["goal"]] = Goal(data["goal"], data["title"], data["constraints"])
        return
    if event.kind == "added":
        fields: dict[str, Any] = dict.fromkeys(("result", "reason", "holder", "expires_at"))
        fields |= data | {"needs": tuple(data["needs"]), "artifacts": tuple(data["artifacts"])}
        seen.tasks[number] = Task(number, state="ready", attempts=0, **fields)
        return
    task = seen.tasks[number]
    match event.kind:
        case "dependency-added":
            task = replace(task, needs=tuple(sorted({*task.needs, data["needs"]})))
        case "claimed":
            if task.state != "ready" or data["attempt"] != task.attempts + 1:
                raise ValueError("claimed while not free")
            seen.tokens[number] = (data["token"], data["ttl"])
            task = replace(task, state="leased", holder=event.agent, attempts=data["attempt"])
            task = replace(task, expires_at=data["expires_at"])
        case "heartbeat":
            task = replace(task, expires_at=data["expires_at"])
        case "evidence-added":
            facts = (number, data["attempt"], event.at, event.agent, data["kind"], data["sha256"])
            seen.evidence[data["evidence"]] = facts
        case "execution-begun":
            begun = Execution(number, data["attempt"], data["key"], data["executor"], None)
            seen.executions[number, data["attempt"]] = begun
        case "execution-recorded":
            key = (number, data["attempt"])
            seen.executions[key] = replace(seen.executions[key], record=data["record"])
        case _:
            state: Any = "ready" if data["state"] == "waiting" else data["state"]
            seen.tokens.pop(number, None)
            task = replace(
                task,
                state=state,
                result=data.get("result"),
                reason=None if state in ("ready", "done") else data["reason"],
                max_attempts=data.get("max_attempts", task.max_attempts),
                holder=None,
                expires_at=None,
            )
    seen.tasks[number] = task


def _derive_readiness(seen: Snapshot) -> None:
    """No event says that a task became ready: that follows from its dependencies."""
    done = {task.id for task in seen.tasks.values() if task.state == "done"}
    for number, task in seen.tasks.items():
        seen.unmet[number] = sum(need not in done for need in task.needs)
        if seen.unmet[number] and task.state == "ready":
            seen.tasks[number] = replace(task, state="waiting")


def _differences(
    what: str, stored: Mapping[Any, object], replayed: Mapping[Any, object]
) -> Iterator[str]:
    for key in sorted(stored.keys() | replayed.keys()):
        if stored.get(key) != replayed.get(key):
            yield f"{what} {key} is stored as {stored.get(key)}; events give {replayed.get(key)}"
