"""Scenarios on what a request names: its fields, its session and its harness."""

import json
import secrets
from dataclasses import dataclass
from typing import Final

from pydantic import JsonValue

from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.engine.turn import Turn
from harness_tck.suites.routing.models import route_of
from tck_adapters import Refused, Routing, Unsupported

_INVENTED: Final = "tck_invented"


@dataclass(frozen=True)
class Fields:
    inert: tuple[str, ...]
    """Those that were sent, and of which nothing reached the model."""
    reported: tuple[str, ...] | None = None
    refusal: str | None = None


@dataclass(frozen=True)
class Stranger:
    """What became of a turn that named something which does not exist."""

    kind: str
    has_run: bool
    said: str


@scenario
def extra_fields(rig: Rig) -> Fields:
    if "fields" not in rig.description.abilities:
        raise Unsupported("its requests take no further fields")
    tokens = {name: f"tck_{secrets.token_hex(4)}" for name in (_INVENTED, "tools", "include")}
    fields: dict[str, JsonValue] = {_INVENTED: tokens[_INVENTED]}
    if rig.is_scripted:  # otherwise nobody can see whether these two do something
        tool: JsonValue = {"type": "function", "name": tokens["tools"], "parameters": {}}
        fields |= {"tools": [tool], "include": [tokens["include"]]}
    with rig.trial("routing") as trial:
        if (control := trial.run()).record.local_turn_state != "completed":
            raise Inconclusive(f"even without the fields, {control.trouble}")
        try:
            turn = trial.start(trial.plan(), fields=fields).wait()
        except Refused as refusal:
            return Fields(tuple(fields), refusal=str(refusal))
        script = turn.plan.script
        if _is_refusal(turn) and any(name in turn.trouble for name in fields):
            return Fields(tuple(fields), refusal=turn.trouble)
        if turn.record.local_turn_state != "completed" or (script and not script.exchanges):
            raise Inconclusive(f"with the fields, {turn.trouble}")
        wire = json.dumps([each.request.body for each in script.exchanges] if script else [])
        inert = tuple(name for name in fields if tokens[name] not in wire)
        return Fields(inert, trial.facet(Routing).route(turn.record).ignored_fields)


@scenario
def unknown_targets(rig: Rig) -> tuple[Stranger, ...]:
    abilities = [each for each in ("resume", "harness") if each in rig.description.abilities]
    if not abilities:
        raise Unsupported("it can name neither a stored session nor a harness")
    with rig.trial() as trial:
        control = trial.run()
        if control.record.local_turn_state != "completed":
            raise Inconclusive(f"even a plain turn does not work: {control.trouble}")
        known = {
            "resume": control.record.session_id,
            "harness": route_of(rig, trial, control).harness,
        }
        strangers = []
        for field in abilities:
            kind = "session" if field == "resume" else field
            if (real := known[field]) is None:
                raise Inconclusive(f"the backend gave no id for its {kind}")
            trial.adapter.release()
            rig.note("check", f"names a {kind} that does not exist")
            try:
                trial.open(**{field: _mistyped(real)})
                turn = trial.start(trial.plan()).wait()
            except Refused as refusal:
                strangers.append(Stranger(kind, False, str(refusal)))
                continue
            script, state = turn.plan.script, turn.record.local_turn_state
            has_run = bool(script.exchanges) if script else state == "completed"
            if not has_run and not _is_refusal(turn):
                raise Inconclusive(f"an unknown {kind} was not seen to run, and {turn.trouble}")
            strangers.append(Stranger(kind, has_run, turn.trouble))
        return tuple(strangers)


def _is_refusal(turn: Turn) -> bool:
    """The turn failed with a reason, before the model heard of it."""
    script, kinds = turn.plan.script, {event.kind for event in turn.events}
    has_begun = bool(script.exchanges) if script else "tool-call" in kinds
    return turn.record.local_turn_state == "failed" and "error" in kinds and not has_begun


def _mistyped(real: str) -> str:
    """Still well formed, so that a refusal shows a look-up and not a syntax check."""
    head, tail = real[:-4], real[-4:]
    return head + "".join(("1" if c == "0" else "0") if c.isalnum() else c for c in tail)
