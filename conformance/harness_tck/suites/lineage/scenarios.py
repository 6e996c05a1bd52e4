"""The model delegates, and the check holds each child there. So it knows who still works."""

import time
from dataclasses import dataclass
from typing import Final

from harness_tck.engine.plan import Held, Plan
from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.suites.lineage.conversation import (
    LONG,
    Child,
    Conversation,
    How,
    Stages,
    exchanges,
    has_finished,
    lead_through,
    told,
)
from harness_tck.suites.lineage.picture import Picture
from tck_adapters import AskUser, Delegate, ExecutionRecord, Finish, Unsupported

_FOLLOW_UPS: Final = 2
_NUDGE_AFTER_S: Final = 1.0
_HANG_UP_S: Final = 0.5


@dataclass(frozen=True)
class Tree:
    """What the lineage showed before a delegation, and while the deepest child was held."""

    manner: str
    root: str
    depth: int
    before: Picture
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
    is_answered_unobserved: bool | None
    """The same of a second child, with nobody looking. Tried only if the first did not."""


@dataclass(frozen=True)
class Life:
    """One conversation after several turns."""

    root: str
    side_calls: int
    done: Picture


@dataclass(frozen=True)
class Resumed:
    first: Tree
    warm: Picture
    second: Tree
    """Its `before` is what showed after the restart, and before any turn."""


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


@scenario
def delegations(rig: Rig) -> Stages:
    return lead_through(rig, [spawned, nested, outlived, self_forked, workflow, asked])


@scenario
def restarts(rig: Rig) -> Stages:
    return lead_through(rig, [followed_up, resumed, user_forked])


def spawned(c: Conversation) -> Tree:
    return _delegated(c, "spawn")


def self_forked(c: Conversation) -> Tree:
    return _delegated(c, "fork")


def workflow(c: Conversation) -> Tree:
    return _delegated(c, "workflow")


def _delegated(c: Conversation, how: How) -> Tree:
    child = c.child()
    attempt = c.delegation(child.plan, how, background=how == "workflow")
    if how == "fork" and not c.turns:
        c.chat()
    before = c.look()
    c.start(attempt)
    c.await_child(child)
    if how == "fork":
        _ensure_inherited(c, child.plan)
    return _tree(c, attempt, before)


def nested(c: Conversation) -> Tree:
    leaf = c.child()
    middle = c.trial.plan(c.delegation(leaf.plan), child=True)
    attempt, before = c.delegation(middle), c.look()
    c.await_call(c.start(attempt).plan, lambda: exchanges(middle))
    c.await_child(leaf, parent=middle)
    return _tree(c, attempt, before, depth=2)


def _tree(c: Conversation, attempt: Delegate, before: Picture, depth: int = 1) -> Tree:
    root = c.root

    def shows_all(picture: Picture) -> bool:
        workers = {id for id, session in picture.sessions.items() if session.origin != "side"}
        return root in workers and len(workers - {*before.sessions, root}) >= depth

    held = c.look_until(shows_all)
    place = "background" if attempt.background else "foreground"
    return Tree(f"{attempt.how}, {place}", root, depth, before, held)


def _ensure_inherited(c: Conversation, fork: Plan) -> None:
    items = exchanges(fork)[0].request.conversation.items
    if not any(c.turns[-2].plan.prompt in item.text for item in items):
        raise Inconclusive("the new session has none of its source's history, so it is no fork")


def outlived(c: Conversation) -> Outlived:
    before, child = c.look(), _leave_a_child_behind(c)
    root, record, first = c.root, c.turn.record, len(c.turns) - 1
    held = c.look_until(
        lambda p: p.is_active(root) and p.gained(before, root) and not p.is_in_turn(root)
    )
    c.release()
    done = c.settled()
    was_answered, control = _reaches_parent(c, child), None
    if not was_answered:
        unobserved = _leave_a_child_behind(c)
        c.release()
        control = _reaches_parent(c, unobserved)
        was_answered = _was_told(c, child, first)  # late is not lost
    c.settled()
    tree = Tree("spawn, background", root, 1, before, held)
    return Outlived(tree, record, done, was_answered, control)


def _leave_a_child_behind(c: Conversation) -> Child:
    """The parent gives its last reply only once the child is at work."""
    child, last = c.child(), Held(Finish())
    turn = c.start(Delegate(prompt=child.plan.prompt, background=True), last)
    c.await_child(child)
    last.hold.release()
    if not turn.wait_for(lambda: has_finished(turn.plan)):
        raise Inconclusive(f"the parent did not go on without its child; {turn.trouble}")
    with c.rig.idle():  # some runtimes keep the turn open for the child
        turn.wait_for(lambda: turn.has_ended, c.rig.limits.grace_s)
    if c.rig.watch(child.hold.abandoned.is_set, _HANG_UP_S) is not None:
        raise Unsupported("the runtime ends a child along with its parent's turn")
    return child


def _reaches_parent(c: Conversation, child: Child) -> bool:
    """Some runtimes wake the parent by themselves, and others tell it on the user's next turn."""
    first = len(c.turns) - 1
    deadline = time.monotonic() + c.rig.limits.grace_s
    while c.rig.watch(lambda: _was_told(c, child, first), _NUDGE_AFTER_S) is None:
        if time.monotonic() > deadline and len(c.turns) > first + _FOLLOW_UPS:
            return False
        c.chat()
    c.wakes_itself = len(c.turns) == first + 1
    return True


def _was_told(c: Conversation, child: Child, first_turn: int) -> bool:
    requests = [e.request for turn in c.turns[first_turn:] for e in exchanges(turn.plan)]
    return any(child.answer in item.text for r in requests for item in r.conversation.items)


def asked(c: Conversation) -> Asked:
    question = AskUser(question="Which one?")
    child = c.trial.plan(question, child=True)
    c.rig.need("cancel")
    c.await_call(c.start(c.delegation(child)).plan, lambda: child.was_served(0))
    pending, refusal = _await_question(c, child), None
    if child.result(0):
        refusal = told(child)
        c.turn.wait()
        c.settled()
        turn = c.start(question)
        if not turn.wait_for(lambda: turn.plan.was_served(0)):
            raise Inconclusive(f"the model was not asked; {turn.trouble}")
        pending = _await_question(c, turn.plan)
        if turn.plan.result(0):
            raise Unsupported(f"no agent can wait for an answer here: {told(turn.plan)}")
    root = c.root
    c.turn.cancel()
    return Asked(root, refusal, pending, c.look_until(lambda p: not p.has_question))


def _await_question(c: Conversation, asker: Plan) -> Picture:
    return c.look_until(lambda p: p.has_question or asker.result(0), LONG)


def followed_up(c: Conversation) -> Life:
    for _ in range(1 + _FOLLOW_UPS):
        c.chat()
    side_calls = sum(len(t.plan.script.side_requests) for t in c.turns if t.plan.script)
    return Life(c.root, side_calls, c.settled())


def resumed(c: Conversation) -> Resumed:
    _need(c, "resume")
    first = spawned(c)
    c.wind_up()
    warm = c.look()
    c.restart()
    c.settled()
    return Resumed(first, warm, spawned(c))


def user_forked(c: Conversation) -> Forked:
    _need(c, "fork")
    c.chat()
    source = c.root
    c.settled()
    c.restart(fork=True)
    reply = Held(Finish())
    turn = c.start(reply)
    turn.wait_for(lambda: reply.hold.reached.is_set() or turn.has_ended)
    if not reply.hold.reached.is_set():
        raise Inconclusive(f"the fork did not reach the model; {turn.trouble}")
    _ensure_inherited(c, turn.plan)
    fork = c.root
    return Forked(
        source, fork, c.look_until(lambda p: p.is_active(fork) and not p.is_active(source))
    )


def _need(c: Conversation, ability: str) -> None:
    if ability not in c.rig.description.abilities:
        raise Unsupported(f"this entry point cannot {ability} a session")
