"""The rules of ownership, for a host that has a view of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from pydantic import JsonValue

from harness_tck.engine.requirement import Finding, Inconclusive, Scenario, requirement, scenario
from harness_tck.engine.rig import Rig
from harness_tck.suites.lineage.histories import generate, shrunk, story_of
from harness_tck.suites.lineage.stories import STORIES
from harness_tck.suites.lineage.story import LABEL, UNREAD, Story, difference, fault_in
from tck_adapters import HostView

_HISTORIES: Final = 60
_TRACED_TURNS: Final = 1_500
_TRACE_LINES: Final = 1_000
_TRACE_CHARS: Final = 100_000


@dataclass(frozen=True)
class Check:
    tried: str
    fault: str | None = None
    story: Story | None = None
    """The one in which the fault showed."""


def _finding(check: Check) -> Finding:
    if check.fault is None:
        return Finding("holds", f"the view was right in {check.tried}")
    if check.story is None:
        return Finding("broken", check.fault)
    steps: list[JsonValue] = [
        [fact.model_dump(exclude={"label"}) for fact in scene.facts] for scene in check.story.scenes
    ]
    return Finding("broken", check.fault, details={"since": check.story.since, "steps": steps})


def _rule(
    name: str, statement: str, needs: Scenario[Check]
) -> Callable[[Callable[[Check], Finding]], Callable[[Check], Finding]]:
    return requirement(
        f"lineage.host-{name}",
        statement,
        words=("holds", "broken"),
        needs=[needs],
        level="must",
        provider_decides=False,
    )


@scenario
def told(rig: Rig, topic: str) -> Check:
    with rig.trial("host-view") as trial:
        for tell in STORIES[topic]:
            story, title = Story(), tell.__name__.replace("_", " ")
            tell(story)
            fault = fault_in(trial.facet(HostView), story)
            rig.note("check", f"{title}: {fault or 'right'}")
            if fault:
                return Check(title, f"'{title}': {fault}", story)
    return Check(f"{len(STORIES[topic])} stories")


@scenario
def generated(rig: Rig) -> Check:
    with rig.trial("host-view") as trial:
        host = trial.facet(HostView)
        for history in generate(rig.limits.seed, _HISTORIES):
            if fault := fault_in(host, story_of(history)):
                story = story_of(shrunk(history, lambda less: fault_in(host, story_of(less))))
                return Check("", fault_in(host, story) or fault, story)
    return Check(f"{_HISTORIES} generated histories")


@scenario
def watched(rig: Rig) -> Check:
    story = Story()
    story.session("root")
    story.start("root")
    story.end("root")
    with rig.trial("host-view") as trial:
        host = trial.facet(HostView)
        host.reset_view(0)
        host.feed_view(tuple(story.pending))
        if fault := difference(host.view_rows(), {"root": UNREAD}):
            raise Inconclusive(f"there is no result to consume: {fault}")
        for _ in range(3):
            if fault := difference(host.view_rows(), {"root": UNREAD}):
                return Check("", f"after it was looked at, {fault}")
    return Check("four readings of one unread result")


@scenario
def traced(rig: Rig) -> Check:
    story = Story()
    story.session("root")
    for _ in range(_TRACED_TURNS):
        story.start("root")
        story.end("root")
    story.child("busy-child", "root")
    story.start("busy-child")
    story.job("busy-job", "root", "running")
    story.question("busy-child", "open-question")
    with rig.trial("host-view") as trial:
        host = trial.facet(HostView)
        host.reset_view(0)
        host.feed_view(tuple(story.pending))
        rows, lines = host.view_rows(), host.view_trace("root")
        is_disturbed = rows != host.view_rows()
    text = "\n".join(lines)
    unnamed = [id for id in ("busy-child", "busy-job", "open-question") if id not in text]
    faults = {
        "the trace holds a title or content": LABEL[:13] in text or LABEL[-14:] in text,
        "the trace grows with the history": len(lines) > _TRACE_LINES or len(text) > _TRACE_CHARS,
        f"the trace does not name {', '.join(unnamed)}": bool(unnamed),
        "reading the trace changed the rows": is_disturbed,
    }
    fault = next((fault for fault, is_there in faults.items() if is_there), None)
    return Check(f"a trace after {_TRACED_TURNS} turns", fault)


@_rule("folds", "A sub-agent folds into its owner, which counts once.", told("folds"))
def folds(check: Check) -> Finding:
    """Teammates, nested children, a loop that replaces its worker, a worker that fails, and a
    tree that is loaded in each of the six orders."""
    return _finding(check)


@_rule("separate", "A user's fork and a new root are rows of their own.", told("separate"))
def separate(check: Check) -> Finding:
    """Forks of a root, of a child and of a deleted session, and two roots with one title."""
    return _finding(check)


@_rule("activity", "A conversation is active just while its own work runs.", told("activity"))
def activity(check: Check) -> Finding:
    """A working and an idle child, a job with no session that goes through `stopping`, an unowned
    job, a shell server, and a session that is unloaded in mid-turn."""
    return _finding(check)


@_rule("side-calls", "Follow-ups, titles and compaction create no task.", told("side-calls"))
def side_calls(check: Check) -> Finding:
    """Further turns stay in their row. A side call makes no row, no activity and no result."""
    return _finding(check)


@_rule("broken-lineage", "Missing or cyclic lineage invents no task.", told("broken"))
def broken_lineage(check: Check) -> Finding:
    """Working children whose parent is unknown, absent, late or their own descendant."""
    return _finding(check)


@_rule("questions", "A child's question shows on its owner while it is open.", told("questions"))
def questions(check: Check) -> Finding:
    """Two children use one request id. One question is answered, and one child is cancelled. The
    question of a child with no known owner must show on a row of its own."""
    return _finding(check)


@_rule("unread", "A result is unread until a person has read that result.", told("unread"))
def unread(check: Check) -> Finding:
    """A lost heartbeat, a delayed acknowledgement, a second viewer with a stale flag, a parent
    that is read before its child ends, a turn of which only the end arrives, and a cold start."""
    return _finding(check)


@_rule("order", "An older fact never replaces a newer one.", told("order"))
def order(check: Check) -> Finding:
    """Old facts about a turn, a job, a question and a session arrive after newer ones."""
    return _finding(check)


@_rule("observe-only", "Looking at the view consumes nothing.", watched())
def observe_only(check: Check) -> Finding:
    """The rows are read four times, with no acknowledgement. The result must stay unread."""
    return _finding(check)


@_rule("trace", "A bounded trace explains a row, and holds no title or content.", traced())
def trace(check: Check) -> Finding:
    """After 1,500 turns the trace has at most 1,000 lines and 100,000 characters. It names the
    child, the job and the question that are open, and holds no label of any fact."""
    return _finding(check)


@_rule("histories", "The rules hold however facts are reordered, repeated or delayed.", generated())
def histories(check: Check) -> Finding:
    """A simulated runtime makes seeded random moves, and knows the true rows. After each five
    moves their facts are delivered shuffled, among repeats of older ones. A failing history is
    shrunk, and the result's details hold its facts."""
    return _finding(check)
