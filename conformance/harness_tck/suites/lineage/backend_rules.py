"""A backend's lineage, read by the ownership view and compared with the true tree."""

from contextlib import suppress
from typing import Final

from harness_tck.engine.requirement import Finding, Inconclusive, requirement
from harness_tck.suites.lineage import scenarios
from harness_tck.suites.lineage.conversation import Stages
from harness_tck.suites.lineage.picture import Picture
from harness_tck.suites.lineage.scenarios import Tree, delegations, restarts
from tck_adapters import Unsupported

FOLD_WORDS: Final = ("folded", "unlinked", "invisible", "separate")

_HELD: Final = "the child reached the model, and was held there"


def _need_root(picture: Picture, root: str) -> None:
    if root not in picture.conversations:
        raise Inconclusive("the lineage does not show the conversation that the record names")


def _folding(tree: Tree) -> Finding:
    picture, root = tree.held, tree.root
    _need_root(picture, root)
    gained = picture.gained(tree.before, root)
    if picture.conversations - tree.before.conversations - {root}:
        word, seen = "separate", "a sub-agent shows as a conversation of its own"
    elif picture.orphans - tree.before.orphans:
        word, seen = "unlinked", "a sub-agent shows, with no chain of parents to its owner"
    elif gained < tree.depth:
        word, seen = "invisible", f"the lineage shows {gained} of {tree.depth} working sub-agents"
    else:
        word, seen = "folded", "it shows as the work of the one conversation"
    details = {} if word == "folded" else picture.details()
    return Finding(word, f"{seen} ({tree.manner})", _HELD, details=details)


def _children(stages: Stages) -> list[Tree]:
    """A child of each kind that the runtime has."""
    trees = [stages.of(scenarios.spawned)]
    with suppress(Unsupported):
        trees.append(stages.of(scenarios.self_forked))
    with suppress(Unsupported):
        trees.append(stages.of(scenarios.outlived).tree)
    return trees


@requirement(
    "lineage.child-folds",
    "A child that an agent spawns or forks shows as part of the conversation that owns it.",
    words=FOLD_WORDS,
    needs=[delegations()],
)
def child_folds(stages: Stages) -> Finding:
    """The model delegates in each way that the runtime has: in the foreground, in the background
    and by forking itself. The child is held at the model while the lineage is read. The worst
    result counts."""
    findings = {tree.manner: _folding(tree) for tree in _children(stages)}
    worst = max(findings.values(), key=lambda finding: FOLD_WORDS.index(finding.observed))
    witnessed = f"each child shows as the work of the one conversation ({'; '.join(findings)})"
    return Finding(
        worst.observed,
        witnessed if worst.observed == "folded" else worst.witnessed,
        _HELD,
        details={**worst.details, **{manner: each.observed for manner, each in findings.items()}},
    )


@requirement(
    "lineage.nested",
    "A child's child shows as part of the conversation at the top.",
    words=FOLD_WORDS,
    needs=[delegations()],
)
def nested(stages: Stages) -> Finding:
    """The child delegates in turn, and the grandchild is held at the model. Both must show."""
    return _folding(stages.of(scenarios.nested))


@requirement(
    "lineage.workflow",
    "A workflow's worker shows as part of the conversation that started the workflow.",
    words=FOLD_WORDS,
    needs=[delegations()],
)
def workflow(stages: Stages) -> Finding:
    """The model starts a workflow, in the background if it can, and the worker is held."""
    return _folding(stages.of(scenarios.workflow))


@requirement(
    "lineage.idle-is-not-done",
    "A conversation shows as active while its background child works, and no longer.",
    words=("tracked", "never-done", "done-too-early"),
    needs=[delegations()],
)
def idle_is_not_done(stages: Stages) -> Finding:
    """The parent gives its last reply while its child is held at the model. The conversation must
    stay active until the child is released. A record that says meanwhile that the work has
    stopped is a false report."""
    seen = stages.of(scenarios.outlived)
    root, record = seen.tree.root, seen.record
    _need_root(seen.tree.held, root)
    state = f"the turn was {record.local_turn_state} while the child worked"
    reported = f"{state}; work stopped: {record.work_stopped}"
    control = f"the parent gave its last reply, and {_HELD}"
    if record.work_stopped == "yes":
        return Finding("done-too-early", "the child still worked", control, reported, "tracked")
    if not seen.tree.held.is_active(root):
        witnessed, details = "the child worked, and no work showed", seen.tree.held.details()
        return Finding("done-too-early", witnessed, control, reported, details=details)
    if seen.done.is_active(root):
        witnessed = "the lineage still showed work after the child's end"
        return Finding("never-done", witnessed, control, reported, details=seen.done.details())
    return Finding("tracked", "the lineage showed work until the child's end", control, reported)


@requirement(
    "lineage.user-fork",
    "A fork that the user makes is a conversation of its own.",
    words=("separate", "invisible", "merged"),
    needs=[restarts()],
)
def user_fork(stages: Stages) -> Finding:
    """A finished session is forked, and the fork's turn is held at the model. The fork must be
    active, and its source must not."""
    seen = stages.of(scenarios.user_forked)
    picture, control = seen.held, "the fork's request held its source's history"
    _need_root(picture, seen.source)
    if seen.fork == seen.source or picture.owners.get(seen.fork) == seen.source:
        return Finding("merged", "the fork's work shows as that of its source", control)
    if not picture.is_active(seen.fork):
        return Finding("invisible", "the fork works, and the lineage does not show it", control)
    if picture.is_active(seen.source):
        return Finding("merged", "the idle source shows as active along with its fork", control)
    names = "names" if picture.sessions[seen.fork].parent_id == seen.source else "does not name"
    return Finding("separate", f"the fork is active by itself, and {names} its source", control)


@requirement(
    "lineage.resume",
    "After a restart a conversation keeps its identity and its children, and shows no old work.",
    words=("kept", "children-lost", "stale-work", "split"),
    needs=[restarts()],
)
def resume(stages: Stages) -> Finding:
    """A child runs to its end. The backend is closed, and a new one resumes the session. Its
    lineage is read before any turn, and again while a second child is held."""
    seen = stages.of(scenarios.resumed)
    root, warm, cold = seen.first.root, seen.warm, seen.second.before
    control = "before the restart the first child showed, and had ended"
    if _folding(seen.first).observed != "folded" or warm.is_active(root):
        raise Inconclusive("even before the restart the lineage does not show a finished child")
    if seen.second.root != root or seen.second.held.conversations != warm.conversations:
        return Finding("split", "after the restart one conversation shows as several", control)
    if cold.is_active(root):
        return Finding("stale-work", "nothing ran, and the lineage showed work", control)
    if warm.children(root) - cold.children(root):
        return Finding("children-lost", "the earlier child no longer shows", control)
    if _folding(seen.second).observed != "folded":
        return Finding("children-lost", "a child of the resumed session does not show", control)
    return Finding("kept", "the earlier child and a new one show in the same conversation", control)


@requirement(
    "lineage.side-calls",
    "Follow-up turns, and the calls that a runtime makes for itself, create no task.",
    words=("one-task", "extra-tasks"),
    needs=[restarts()],
)
def side_calls(stages: Stages) -> Finding:
    """Three turns run in one session, with whatever calls the runtime adds, such as for a title.
    One conversation must show, with no sub-agent. The result says whether the model saw any such
    call. Compaction is not provoked."""
    life = stages.of(scenarios.followed_up)
    picture, root = life.done, life.root
    _need_root(picture, root)
    control = f"the model answered three turns and {'some' if life.side_calls else 'no'} side calls"
    extra = (
        len(picture.conversations) - 1 + picture.gained(Picture.of(()), root) + len(picture.orphans)
    )
    if extra:
        return Finding(
            "extra-tasks", f"nothing was delegated, and {extra} more tasks show", control
        )
    return Finding("one-task", f"{control}, and one conversation shows", control)


@requirement(
    "lineage.question",
    "An open question shows on the conversation that owns the asker, until that is cancelled.",
    words=("shown", "only-root-asks", "lingers", "misplaced", "invisible"),
    needs=[delegations()],
    also_passes=["only-root-asks"],
)
def question(stages: Stages) -> Finding:
    """A child asks the user, and nobody answers. Then the turn is cancelled. Where the runtime
    lets no child ask, the root asks instead, and the best word is `only-root-asks`."""
    seen = stages.of(scenarios.asked)
    _need_root(seen.pending, seen.root)
    asker = "child" if seen.child_refusal is None else "root"
    control = f"the {asker} took the question from the model, and waited"
    shown = seen.pending.rows[seen.root].questions
    if not seen.pending.has_question:
        return Finding("invisible", f"the {asker}'s question does not show", control)
    if len(shown) != 1 or (shown[0].session_id == seen.root) != (asker == "root"):
        witnessed = f"the question does not show once, on its owner, as the {asker}'s"
        return Finding("misplaced", witnessed, control)
    if seen.cancelled.has_question:
        return Finding("lingers", "the question still shows after the cancel", control)
    witnessed = f"the {asker}'s question showed on the conversation, and went with the cancel"
    if asker == "child":
        return Finding("shown", witnessed, control)
    return Finding("only-root-asks", f"{witnessed}; a child is told: {seen.child_refusal}", control)


@requirement(
    "lineage.observe-only",
    "Reading the lineage takes nothing away, from the agent or from the next reader.",
    words=("untouched", "consumed"),
    needs=[delegations()],
)
def observe_only(stages: Stages) -> Finding:
    """The lineage is read again and again while a background child works and ends. The child's
    answer must still reach the parent's model, by itself or with the user's next turn. If it does
    not, a second child is the control, and nobody looks."""
    seen = stages.of(scenarios.outlived)
    if seen.tree.held.sessions.keys() - seen.done.sessions.keys():
        return Finding("consumed", "a session that had been read did not show again")
    if seen.was_answered:
        return Finding("untouched", "the lineage was read, and the answer reached the parent")
    if not seen.is_answered_unobserved:
        raise Inconclusive("a background child's answer never reaches its parent, read or not")
    control = "with nobody looking, a second child's answer reached its parent"
    return Finding("consumed", "the child's answer never reached its parent", control)
