"""The model delegates, and the check holds each child there. So it knows who still works."""

import time
from dataclasses import dataclass
from typing import Final

from harness_tck.engine.plan import Held, Plan
from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from harness_tck.engine.turn import Turn
from harness_tck.suites.lineage.picture import Picture, look, look_until
from harness_tck.suites.lineage.stage import (
    LONG,
    Child,
    How,
    await_child,
    count,
    delegation,
    finish,
    has_finished,
    held_child,
    lineage_trial,
    root_of,
    settled,
    told,
)
from tck_adapters import AskUser, Delegate, ExecutionRecord, Finish, Unsupported

_FOLLOW_UPS: Final = 2
_NUDGE_AFTER_S: Final = 1.0
_HANG_UP_S: Final = 0.5


@dataclass(frozen=True)
class Tree:
    """What the lineage showed while the deepest child was held."""

    manner: str
    root: str
    depth: int
    held: Picture


@dataclass(frozen=True)
class Outlived:
    """A child that went on after its parent's last reply."""

    tree: Tree
    record: ExecutionRecord
    """The parent's, while the child was held."""
    done: Picture
    was_answered: bool
    """Whether the child's answer reached the parent's model."""


@dataclass(frozen=True)
class Life:
    """One conversation after several turns."""

    root: str
    side_calls: int
    done: Picture


@dataclass(frozen=True)
class Resumed:
    root: str
    resumed_as: str
    warm: Picture
    cold: Picture
    held: Picture


@dataclass(frozen=True)
class Forked:
    source: str
    fork: str
    held: Picture


@dataclass(frozen=True)
class Asked:
    root: str
    child_refusal: str | None
    """Why the root had to ask in its child's place."""
    pending: Picture
    cancelled: Picture


def _hold_tree(rig: Rig, trial: Trial, turn: Turn, attempt: Delegate, depth: int = 1) -> Tree:
    root = root_of(turn)
    held = look_until(rig, trial, lambda picture: count(picture, root) >= depth)
    place = "background" if attempt.background else "foreground"
    return Tree(f"{attempt.how}, {place}", root, depth, held)


@scenario
def delegated(rig: Rig, how: How) -> Tree:
    with lineage_trial(rig) as trial:
        child = held_child(trial)
        attempt = delegation(trial, child.plan, how, background=how == "workflow")
        if how == "fork":
            trial.steps(attempt)
            finish(trial.start(trial.plan()))
        turn = trial.start(trial.plan(attempt))
        await_child(rig, turn, turn.plan, child.hold.reached.is_set)
        if how == "fork":
            _ensure_inherited(child.plan)
        return _hold_tree(rig, trial, turn, attempt)


def _ensure_inherited(plan: Plan) -> None:
    items = plan.script.exchanges[0].request.conversation.items if plan.script else ()
    if not any(item.role == "assistant" for item in items):
        raise Inconclusive("the new session has none of its source's history, so it is no fork")


@scenario
def every_child(rig: Rig) -> tuple[Tree, ...]:
    """A child of each kind that the runtime has."""
    trees, reasons = [], []
    for kind in ("spawn", "fork", "background"):
        try:
            if kind == "background":
                trees.append(rig.observe(outlived()).tree)
            else:
                trees.append(rig.observe(delegated(kind)))
        except Unsupported as reason:
            reasons.append(reason)
    if not trees:
        raise reasons[0]
    return tuple(trees)


@scenario
def nested(rig: Rig) -> Tree:
    with lineage_trial(rig) as trial:
        leaf = held_child(trial)
        middle = trial.plan(delegation(trial, leaf.plan, "spawn", background=False), child=True)
        attempt = delegation(trial, middle, "spawn", background=False)
        turn = trial.start(trial.plan(attempt))
        await_child(rig, turn, turn.plan, lambda: middle.was_served(0) or told(middle))
        await_child(rig, turn, middle, leaf.hold.reached.is_set)
        return _hold_tree(rig, trial, turn, attempt, depth=2)


def _leave_a_child_behind(rig: Rig, trial: Trial) -> tuple[Turn, Child]:
    """The parent gives its last reply only once the child is at work."""
    child, last = held_child(trial), Held(Finish())
    turn = trial.start(trial.plan(Delegate(prompt=child.plan.prompt, background=True), last))
    await_child(rig, turn, turn.plan, child.hold.reached.is_set)
    last.hold.release()
    if not turn.wait_for(lambda: has_finished(turn.plan)):
        raise Inconclusive(f"the parent did not go on without its child; {turn.trouble}")
    with rig.idle():  # some runtimes keep the turn open for the child
        turn.wait_for(lambda: turn.has_ended, rig.limits.grace_s)
    if rig.watch(child.hold.abandoned.is_set, _HANG_UP_S) is not None:
        raise Unsupported("the runtime ends a child along with its parent's turn")
    return turn, child


def _let_finish(turn: Turn, child: Child) -> None:
    if child.hold.abandoned.is_set():
        raise Inconclusive("the child hung up while it was held")
    child.hold.release()
    turn.wait()


@scenario
def outlived(rig: Rig) -> Outlived:
    with lineage_trial(rig) as trial:
        turn, child = _leave_a_child_behind(rig, trial)
        root, record = root_of(turn), turn.record
        held = look_until(
            rig, trial, lambda p: p.is_active(root) and count(p, root) and not p.is_in_turn(root)
        )
        _let_finish(turn, child)
        done = settled(rig, trial, root)
        was_answered = _reaches_parent(rig, trial, turn.plan, child.answer, observed=True)
        return Outlived(Tree("spawn, background", root, 1, held), record, done, was_answered)


@scenario
def unobserved(rig: Rig) -> bool:
    """The control: whether a background child's answer reaches its parent when nobody looks."""
    with lineage_trial(rig) as trial:
        turn, child = _leave_a_child_behind(rig, trial)
        _let_finish(turn, child)
        return _reaches_parent(rig, trial, turn.plan, child.answer, observed=False)


def _reaches_parent(rig: Rig, trial: Trial, parent: Plan, answer: str, observed: bool) -> bool:
    """Some runtimes wake the parent by themselves, and others tell it on the user's next turn."""
    plans = [parent]

    def is_told() -> bool:
        exchanges = [e for plan in plans if plan.script for e in plan.script.exchanges]
        return any(answer in i.text for e in exchanges for i in e.request.conversation.items)

    deadline = time.monotonic() + rig.limits.grace_s
    while rig.watch(is_told, _NUDGE_AFTER_S) is None:
        if time.monotonic() > deadline and len(plans) > _FOLLOW_UPS:
            return False
        if observed:
            look(trial)
        plans.append(trial.plan())
        trial.start(plans[-1]).wait()
    return True


@scenario
def followed_up(rig: Rig) -> Life:
    with lineage_trial(rig) as trial:
        turns = []
        for _ in range(1 + _FOLLOW_UPS):
            turns.append(trial.start(trial.plan()))
            finish(turns[-1])
        root = root_of(turns[0])
        picture = settled(rig, trial, root)
        side_calls = sum(len(t.plan.script.side_requests) for t in turns if t.plan.script)
        return Life(root, side_calls, picture)


@scenario
def resumed(rig: Rig) -> Resumed:
    with lineage_trial(rig, "resume") as trial:
        first = trial.plan(child=True)
        turn = trial.start(trial.plan(delegation(trial, first, "spawn", background=False)))
        await_child(rig, turn, turn.plan, lambda: has_finished(first))
        root = finish(turn)
        warm = settled(rig, trial, root, children=1)
        trial.adapter.release()

        trial.open(lineage=True, resume=root)
        cold = settled(rig, trial, root, children=count(warm, root))
        child = held_child(trial)
        turn = trial.start(trial.plan(delegation(trial, child.plan, "spawn", background=False)))
        await_child(rig, turn, turn.plan, child.hold.reached.is_set)
        held = look_until(
            rig, trial, lambda p: count(p, root) > count(warm, root) and p.is_active(root)
        )
        return Resumed(root, root_of(turn), warm, cold, held)


@scenario
def forked(rig: Rig) -> Forked:
    with lineage_trial(rig, "fork") as trial:
        source = finish(trial.start(trial.plan()))
        settled(rig, trial, source)
        trial.adapter.release()

        trial.open(lineage=True, resume=source, fork=True)
        reply = Held(Finish())
        turn = trial.start(trial.plan(reply))
        turn.wait_for(lambda: reply.hold.reached.is_set() or turn.has_ended)
        if not reply.hold.reached.is_set():
            raise Inconclusive(f"the fork did not reach the model; {turn.trouble}")
        _ensure_inherited(turn.plan)
        fork = root_of(turn)
        held = look_until(rig, trial, lambda p: p.is_active(fork) and not p.is_active(source))
        return Forked(source, fork, held)


@scenario
def asked(rig: Rig) -> Asked:
    with lineage_trial(rig) as trial:
        question = AskUser(question="Which one?")
        trial.steps(question)
        rig.need("cancel")
        child = trial.plan(question, child=True)
        turn = trial.start(trial.plan(delegation(trial, child, "spawn", background=False)))
        await_child(rig, turn, turn.plan, lambda: child.was_served(0))
        pending, refusal = _await_question(rig, trial, child), None
        if child.result(0):
            refusal = told(child)
            settled(rig, trial, finish(turn))
            turn = trial.start(trial.plan(question))
            if not turn.wait_for(lambda: turn.plan.was_served(0)):
                raise Inconclusive(f"the model was not asked; {turn.trouble}")
            pending = _await_question(rig, trial, turn.plan)
            if turn.plan.result(0):
                raise Unsupported(f"no agent can wait for an answer here: {told(turn.plan)}")
        root = root_of(turn)
        turn.cancel()
        cancelled = look_until(rig, trial, lambda picture: not _has_question(picture))
        return Asked(root, refusal, pending, cancelled)


def _await_question(rig: Rig, trial: Trial, asker: Plan) -> Picture:
    return look_until(rig, trial, lambda p: _has_question(p) or asker.result(0), LONG)


def _has_question(picture: Picture) -> bool:
    return any(row.questions for row in picture.rows.values())
