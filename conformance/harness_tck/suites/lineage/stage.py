"""The steps that the backend scenarios share. A child that is held at the model is working."""

import contextlib
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Final, Literal

from harness_tck.engine.plan import Held, Plan
from harness_tck.engine.requirement import Inconclusive
from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from harness_tck.engine.turn import Turn
from harness_tck.suites.lineage.picture import Picture, look_until
from tck_adapters import Delegate, Finish, Unsupported
from tck_fixtures.model.script import Hold

How = Literal["spawn", "fork", "workflow"]

LONG: Final = 3
"""The graces to wait where the backend has work to do first, and not only to store a fact."""

_REFUSAL: Final = re.compile(
    r"(?i)error|refus|unsupported|unknown tool|no such tool|not (available|allowed)"
    r"|does not exist|depth limit"
)


@dataclass(frozen=True)
class Child:
    """A child that works until its hold is released, and then gives `answer`."""

    plan: Plan
    hold: Hold
    answer: str


@contextlib.contextmanager
def lineage_trial(rig: Rig, *abilities: str) -> Iterator[Trial]:
    rig.need("lineage")
    if not rig.is_scripted:
        raise Unsupported("the true tree is known only where the model can be scripted")
    for ability in abilities:
        if ability not in rig.description.abilities:
            raise Unsupported(f"this entry point cannot {ability} a session")
    with rig.trial() as trial:
        trial.open(lineage=True)
        yield trial


def held_child(trial: Trial) -> Child:
    answer = f"answer-{secrets.token_hex(6)}"
    last = Held(Finish(text=answer, child=True))
    return Child(trial.plan(last, child=True), last.hold, answer)


def delegation(trial: Trial, child: Plan, how: How, background: bool) -> Delegate:
    """In the manner asked for, or else in the other."""
    attempt = Delegate(prompt=child.prompt, how=how, background=background)
    try:
        trial.steps(attempt)
    except Unsupported:
        return attempt.model_copy(update={"background": not background})
    return attempt


def await_child(rig: Rig, turn: Turn, parent: Plan, has_begun: Callable[[], object]) -> None:
    """Return once the child of `parent` has reached the model."""
    turn.wait_for(lambda: has_begun() or was_refused(parent) or _has_broken(turn))
    if was_refused(parent):
        rig.watch(has_begun, rig.limits.grace_s / 5)
    if has_begun():
        return
    if was_refused(parent):
        raise Unsupported(f"the runtime refuses this delegation: {told(parent)}")
    rig.bench.count_turn(hung=not turn.has_ended)
    raise Inconclusive(f"no child reached the model; {turn.trouble}; it was told: {told(parent)}")


def root_of(turn: Turn) -> str:
    turn.wait_for(lambda: turn.record.session_id or turn.has_ended)
    if turn.record.session_id is None:
        raise Inconclusive("the execution record names no session")
    return turn.record.session_id


def finish(turn: Turn) -> str:
    """Follow a turn to its end, which the model must have brought about. Gives its session."""
    turn.wait()
    if not has_finished(turn.plan):
        raise Inconclusive(f"the model was not asked for its last reply; {turn.trouble}")
    return root_of(turn)


def settled(rig: Rig, trial: Trial, root: str, children: int = 0) -> Picture:
    """The picture once all work is over."""
    return look_until(
        rig,
        trial,
        lambda p: root in p.rows and not p.is_active(root) and count(p, root) >= children,
        LONG if children == 0 else 1,
    )


def count(picture: Picture, root: str) -> int:
    """How many sub-agents it shows. One may be a session, a job or both."""
    return max(len(picture.children(root)), len(picture.agent_jobs(root)))


def has_finished(plan: Plan) -> bool:
    return plan.script is not None and plan.script.finished


def told(plan: Plan) -> str:
    """What the model was told came of the plan's first attempt."""
    result = plan.script.result(plan.steps[0][0]) if plan.script else None
    return " ".join(result.text.split())[:300] if result else ""


def was_refused(plan: Plan) -> bool:
    result = plan.script.result(plan.steps[0][0]) if plan.script else None
    return result is not None and (result.is_error or bool(_REFUSAL.search(result.text[:100])))


def _has_broken(turn: Turn) -> bool:
    return turn.record.local_turn_state not in ("running", "completed")
