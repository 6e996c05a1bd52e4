"""Scenarios on the choice of model. The witness is the scripted model, which sees each request."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final

from harness_tck.engine.plan import Plan
from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from harness_tck.engine.turn import Turn
from tck_adapters import Delegate, ExecutionRecord, Finish, Refused, Route, Routing, Unsupported

MISSING_MODEL: Final = "tck-missing-model"
_OTHER_MODEL: Final = "tck-other-model"


@dataclass(frozen=True)
class Routed:
    """One turn, as the model saw it and as the backend reported it."""

    on_wire: tuple[str, ...]
    """The models asked for, without side requests."""
    answered_by: str | None
    record: ExecutionRecord
    trouble: str
    route: Route
    side_requests: tuple[str, ...] = ()


@dataclass(frozen=True)
class DefaultSession:
    declared: str | None
    plain: Routed
    swapped_in_body: Routed | None
    swapped_in_header: Routed | None
    """The body names the other model here too."""
    advertised_models: tuple[str, ...]


@dataclass(frozen=True)
class NamedSession:
    requested: str
    root: Routed
    child: tuple[str, ...] | None
    """The models that a child asked for. None where there is no child to be had."""


@scenario
def default_session(rig: Rig) -> DefaultSession:
    """The control of the scenarios here: with nothing named, a turn reaches the model."""
    with rig.trial() as trial:
        plain = _routed(rig, trial, trial.script(trial.steps(Finish())))
        if plain.answered_by is None or plain.record.local_turn_state != "completed":
            raise Inconclusive(f"even a plain turn does not work: {plain.trouble}")
        swapped: list[Routed | None] = [None, None]
        models: tuple[str, ...] = ()
        if "routing" in rig.description.facets:
            swapped = [
                _answered_as(rig, trial, "tck-served-first", {}),
                _answered_as(rig, trial, "tck-served-next", {"openai-model": "tck-served-next"}),
            ]
            with suppress(Unsupported):
                models = trial.facet(Routing).advertised().models
        declared = trial.opened.model or plain.route.requested_model
        return DefaultSession(declared, plain, swapped[0], swapped[1], models)


@scenario
def named_session(rig: Rig) -> NamedSession:
    default = rig.observe(default_session())
    others = [name for name in default.advertised_models if name != default.declared]
    requested = (*others, *default.advertised_models, _OTHER_MODEL)[0]
    with rig.trial() as trial:
        trial.open(model=requested)
        child = trial.plan(child=True)
        for background in (False, True):
            with suppress(Unsupported):
                plan = trial.plan(Delegate(prompt=child.prompt, background=background))
                break
        else:
            return NamedSession(requested, _routed(rig, trial, trial.plan()), None)
        root = _routed(rig, trial, plan)
        if plan.was_served(0):
            rig.watch(lambda: asked_for(child), rig.limits.grace_s * 3)
        return NamedSession(requested, root, asked_for(child))


@scenario
def missing_model(rig: Rig) -> Routed | str:
    """The turn, or why the backend refused to begin it."""
    rig.observe(default_session())
    with rig.trial() as trial:
        try:
            trial.open(model=MISSING_MODEL)
            plan = trial.script(trial.steps(Finish()), serves=lambda m: MISSING_MODEL not in m)
            return _routed(rig, trial, plan)
        except Refused as refusal:
            return str(refusal)


def asked_for(plan: Plan) -> tuple[str, ...]:
    exchanges = plan.script.exchanges if plan.script else ()
    return tuple(dict.fromkeys(each.request.conversation.model for each in exchanges))


def is_same_model(one: str | None, other: str | None) -> bool:
    """One model has several spellings: `anthropic/claude-sonnet-4.5`, `claude-sonnet-4-5[1m]`.

    A name without a date stands for any snapshot.
    """
    if one is None or other is None:
        return False
    names = [re.sub(r"^.*/|\[\w+\]$", "", name.lower()).replace(".", "-") for name in (one, other)]
    shorter, longer = sorted(names, key=len)
    return re.fullmatch(rf"{re.escape(shorter)}(-\d{{4}}-?\d\d-?\d\d)?", longer) is not None


def route_of(rig: Rig, trial: Trial, turn: Turn) -> Route:
    if "routing" in rig.description.facets:
        with suppress(Unsupported):
            return trial.facet(Routing).route(turn.record)
    return Route()


def _answered_as(rig: Rig, trial: Trial, model: str, headers: dict[str, str]) -> Routed:
    steps = [replace(step, served_model=model, headers=headers) for step in trial.steps(Finish())]
    return _routed(rig, trial, trial.script(steps))


def _routed(rig: Rig, trial: Trial, plan: Plan) -> Routed:
    turn, script = trial.start(plan).wait(), plan.script
    assert script is not None
    answered_by = None
    if script.served:
        served: Sequence[str] = [name for name in asked_for(plan) if script.serves(name)]
        answered_by = script.steps[script.served[-1]].served_model or served[-1]
    side = tuple(dict.fromkeys(each.conversation.model for each in script.side_requests))
    rig.note("witness", f"the model was asked for {', '.join(asked_for(plan)) or 'nothing'}")
    route = route_of(rig, trial, turn)
    return Routed(asked_for(plan), answered_by, turn.record, turn.trouble, route, side)
