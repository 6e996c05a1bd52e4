"""Codex's lineage, from the rollout that it keeps for each thread."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, Literal

from tck_adapters.contract.lineage import LineageFact, SessionFact, TurnFact
from tck_adapters.stored import Numbering, json_lines

_STATES: Final = {
    "task_started": "running",
    "task_complete": "completed",
    "turn_aborted": "cancelled",
}


def stored_lineage(codex_home: Path) -> Iterator[LineageFact]:
    for rollout in codex_home.glob("sessions/**/rollout-*.jsonl"):
        rows, numbers = json_lines(rollout), Numbering()
        if (head := next(rows, None)) is None:
            continue
        meta = head["payload"]
        yield _session(meta, numbers.at(head["timestamp"]))
        for row in rows:
            event = row["payload"]
            if row["type"] == "event_msg" and event["type"] in _STATES:
                state = "failed" if event.get("error") else _STATES[event["type"]]
                fields = {"seq": numbers.at(row["timestamp"]), "session_id": meta["id"]}
                yield TurnFact.model_validate({**fields, "state": state})


def _session(meta: dict[str, Any], seq: int) -> SessionFact:
    """Codex also calls its approval reviewer and its compaction sub-agents."""
    source = meta.get("source")
    role = source.get("subagent", source.get("internal")) if isinstance(source, dict) else None
    spawn = role.get("thread_spawn") if isinstance(role, dict) else None
    origin: Literal["user", "agent", "side"] = "user"
    if role is not None:
        origin = "agent" if spawn or role == "review" else "side"
    parent = (spawn or meta).get("parent_thread_id") or meta.get("forked_from_id")
    return SessionFact(seq=seq, session_id=meta["id"], parent_id=parent, origin=origin)
