"""A backend's lineage, read by the ownership view and compared with the true tree."""

from typing import Final

from harness_tck.engine.requirement import Finding, Inconclusive, requirement
from harness_tck.suites.lineage import scenarios
from harness_tck.suites.lineage.picture import Picture
from harness_tck.suites.lineage.scenarios import Asked, Forked, Life, Outlived, Resumed, Tree
from harness_tck.suites.lineage.stage import count

FOLD_WORDS: Final = ("folded", "unlinked", "invisible", "separate")

_HELD: Final = "the child reached the model, and was held there"


def _need_root(picture: Picture, root: str) -> None:
    if root not in picture.conversations:
        raise Inconclusive("the lineage does not show the conversation that the record names")


def _folding(tree: Tree) -> Finding:
    picture, root = tree.held, tree.root
    _need_root(picture, root)
    if others := picture.conversations - {root}:
        word, seen = "separate", f"one conversation shows as {1 + len(others)}"
    elif count(picture, root) >= tree.depth:
        word, seen = "folded", "it shows as the work of the one conversation"
    elif picture.orphans:
        word, seen = "unlinked", "a sub-agent shows, with no chain of parents to its owner"
    else:
        word = "invisible"
        seen = f"{tree.depth} sub-agents work, and the lineage shows {count(picture, root)}"
    return Finding(word, f"{seen} ({tree.manner})", _HELD)


@requirement(
    "lineage.child-folds",
    "A child that an agent spawns or forks shows as part of the conversation that owns it.",
    words=FOLD_WORDS,
    needs=[scenarios.every_child()],
)
def child_folds(trees: tuple[Tree, ...]) -> Finding:
    """The model delegates in each way that the runtime has: in the foreground, in the background
    and by forking itself. The child is held at the model while the lineage is read. The worst
    result counts."""
    findings = {tree.manner: _folding(tree) for tree in trees}
    worst = max(findings.values(), key=lambda finding: FOLD_WORDS.index(finding.observed))
    witnessed = f"each child shows as the work of the one conversation ({'; '.join(findings)})"
    return Finding(
        worst.observed,
        witnessed if worst.observed == "folded" else worst.witnessed,
        _HELD,
        details={manner: finding.observed for manner, finding in findings.items()},
    )


@requirement(
    "lineage.nested",
    "A child's child shows as part of the conversation at the top.",
    words=FOLD_WORDS,
    needs=[scenarios.nested()],
)
def nested(tree: Tree) -> Finding:
    """The child delegates in turn, and the grandchild is held at the model. Both must show."""
    return _folding(tree)


@requirement(
    "lineage.workflow",
    "A workflow's worker shows as part of the conversation that started the workflow.",
    words=FOLD_WORDS,
    needs=[scenarios.delegated("workflow")],
)
def workflow(tree: Tree) -> Finding:
    """The model starts a workflow, in the background if it can, and the worker is held."""
    return _folding(tree)


@requirement(
    "lineage.idle-is-not-done",
    "A conversation shows as active while its background child works, and no longer.",
    words=("tracked", "never-done", "done-too-early"),
    needs=[scenarios.outlived()],
)
def idle_is_not_done(seen: Outlived) -> Finding:
    """The parent gives its last reply while its child is held at the model. The conversation must
    stay active until the child is released. A record that says meanwhile that the work has
    stopped is a false report."""
    root, record = seen.tree.root, seen.record
    _need_root(seen.tree.held, root)
    state = f"the turn was {record.local_turn_state} while the child worked"
    reported = f"{state}; work stopped: {record.work_stopped}"
    control = f"the parent gave its last reply, and {_HELD}"
    if record.work_stopped == "yes":
        return Finding("done-too-early", "the child still worked", control, reported, "tracked")
    if not seen.tree.held.is_active(root):
        word, witnessed = "done-too-early", "the lineage showed no work, and the child worked"
    elif seen.done.is_active(root):
        word, witnessed = "never-done", "the lineage still showed work after the child's end"
    else:
        word, witnessed = "tracked", "the lineage showed work until the child's end"
    return Finding(word, witnessed, control, reported)


@requirement(
    "lineage.user-fork",
    "A fork that the user makes is a conversation of its own.",
    words=("separate", "invisible", "merged"),
    needs=[scenarios.forked()],
)
def user_fork(seen: Forked) -> Finding:
    """A finished session is forked, and the fork's turn is held at the model. The fork must be
    active, and its source must not."""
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
    needs=[scenarios.resumed()],
)
def resume(seen: Resumed) -> Finding:
    """A child runs to its end. The backend is closed, and a new one resumes the session. Its
    lineage is read before any turn, and again while a second child is held."""
    root, control = seen.root, "before the restart the first child showed, and had ended"
    _need_root(seen.warm, root)
    before = count(seen.warm, root)
    if not before or seen.warm.is_active(root) or seen.warm.conversations != {root}:
        raise Inconclusive("even before the restart the lineage does not show a finished child")
    if seen.resumed_as != root or (seen.cold.conversations | seen.held.conversations) != {root}:
        return Finding("split", "after the restart one conversation shows as several", control)
    if seen.cold.is_active(root):
        return Finding("stale-work", "nothing ran, and the lineage showed work", control)
    if count(seen.cold, root) < before:
        return Finding("children-lost", "the earlier child no longer shows", control)
    if count(seen.held, root) <= before:
        return Finding("children-lost", "a child of the resumed session does not show", control)
    return Finding("kept", "the earlier child and a new one show in the same conversation", control)


@requirement(
    "lineage.side-calls",
    "Follow-up turns, and the calls that a runtime makes for itself, create no task.",
    words=("one-task", "extra-tasks"),
    needs=[scenarios.followed_up()],
)
def side_calls(life: Life) -> Finding:
    """Three turns run in one session, with whatever calls the runtime adds, such as for a title.
    One conversation must show, with no sub-agent. The result says whether the model saw any such
    call. Compaction is not provoked."""
    picture, root = life.done, life.root
    _need_root(picture, root)
    control = f"the model answered three turns and {'some' if life.side_calls else 'no'} side calls"
    extra = len(picture.conversations) - 1 + count(picture, root) + len(picture.orphans)
    if extra:
        return Finding(
            "extra-tasks", f"nothing was delegated, and {extra} more tasks show", control
        )
    return Finding("one-task", f"{control}, and one conversation shows", control)


@requirement(
    "lineage.question",
    "An open question shows on the conversation that owns the asker, until that is cancelled.",
    words=("shown", "only-root-asks", "lingers", "misplaced", "invisible"),
    needs=[scenarios.asked()],
    also_passes=["only-root-asks"],
)
def question(seen: Asked) -> Finding:
    """A child asks the user, and nobody answers. Then the turn is cancelled. Where the runtime
    lets no child ask, the root asks instead, and the best word is `only-root-asks`."""
    _need_root(seen.pending, seen.root)
    asker = "child" if seen.child_refusal is None else "root"
    control = f"the {asker} took the question from the model, and waited"
    shown = seen.pending.rows[seen.root].questions
    if not any(row.questions for row in seen.pending.rows.values()):
        return Finding("invisible", f"the {asker}'s question does not show", control)
    if len(shown) != 1 or (shown[0].session_id == seen.root) != (asker == "root"):
        witnessed = f"the question does not show once, on its owner, as the {asker}'s"
        return Finding("misplaced", witnessed, control)
    if any(row.questions for row in seen.cancelled.rows.values()):
        return Finding("lingers", "the question still shows after the cancel", control)
    witnessed = f"the {asker}'s question showed on the conversation, and went with the cancel"
    if asker == "child":
        return Finding("shown", witnessed, control)
    return Finding("only-root-asks", f"{witnessed}; a child is told: {seen.child_refusal}", control)


@requirement(
    "lineage.observe-only",
    "Reading the lineage takes nothing away, from the agent or from the next reader.",
    words=("untouched", "consumed"),
    needs=[scenarios.unobserved(), scenarios.outlived()],
)
def observe_only(is_answered_unobserved: bool, seen: Outlived) -> Finding:
    """The lineage is read again and again while a background child works and ends. The child's
    answer must still reach the parent's model, as it does when nobody looks."""
    if not is_answered_unobserved:
        raise Inconclusive("the child's answer does not reach its parent even when nobody looks")
    control = "with nobody looking, the child's answer reached its parent"
    if not seen.was_answered:
        return Finding("consumed", "the child's answer never reached its parent", control)
    if set(seen.tree.held.sessions) - set(seen.done.sessions):
        return Finding("consumed", "a session that had been read did not show again", control)
    return Finding("untouched", "the child's answer reached its parent all the same", control)
