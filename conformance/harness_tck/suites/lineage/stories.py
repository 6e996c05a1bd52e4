"""The rules of ownership as stories. Each function's name says what it shows."""

from collections import defaultdict
from collections.abc import Callable
from itertools import permutations

from harness_tck.suites.lineage.story import ACTIVE, IDLE, UNREAD, Shown, Story
from tck_adapters import HostFact

Teller = Callable[[Story], None]

STORIES: defaultdict[str, list[Teller]] = defaultdict(list)
"""By topic."""


def about(topic: str) -> Callable[[Teller], Teller]:
    def register(teller: Teller) -> Teller:
        STORIES[topic].append(teller)
        return teller

    return register


def _working_root(s: Story, id: str = "root") -> None:
    s.session(id)
    s.start(id)


def _working_child(s: Story, id: str = "child", parent: str | None = "root") -> None:
    s.child(id, parent)
    s.start(id)


def _finished_root(s: Story) -> None:
    _working_root(s)
    s.end("root")


@about("folds")
def teammates_and_their_children_count_once(s: Story) -> None:
    _working_root(s)
    for id, parent in (("ann", "root"), ("bob", "root"), ("nested", "bob"), ("deep", "nested")):
        _working_child(s, id, parent)
        s.expect(root=ACTIVE)


@about("folds")
def a_loop_replaces_its_worker_without_a_flicker(s: Story) -> None:
    _working_root(s)
    s.job("loop", "root", "running")
    s.end("root")
    for worker in ("first", "second", "third"):
        _working_child(s, worker)
        s.expect(root=ACTIVE)
        s.end(worker)
        s.child(worker, "root", loaded=False)
        s.expect(root=ACTIVE)
    s.job("loop", "root", "settled")
    s.expect(root=UNREAD)


@about("folds")
def the_outcome_of_a_worker_is_no_result(s: Story) -> None:
    _working_root(s)
    _working_child(s)
    s.end("child", "failed")
    s.expect(root=ACTIVE)
    _working_child(s, "retry")
    s.end("root")
    s.end("retry", "cancelled")
    s.expect(root=UNREAD)


@about("folds")
def a_tree_is_resumed_cold_in_any_load_order(s: Story) -> None:
    rows = {}
    for n, order in enumerate(permutations(range(3))):
        root, middle, leaf = f"root{n}", f"middle{n}", f"leaf{n}"
        chain = (s.session(root), s.child(middle, root), s.child(leaf, middle))
        s.start(leaf)
        s.deliver(*(s.withhold(chain[place]) for place in order))
        rows[root] = ACTIVE
    s.expect(**rows)


@about("separate")
def a_fork_by_the_user_is_a_conversation_with_children_of_its_own(s: Story) -> None:
    s.session("root")
    s.session("fork", "root")
    s.start("fork")
    s.expect(root=IDLE, fork=ACTIVE)
    _working_child(s, "child", "fork")
    s.end("fork")
    s.expect(root=IDLE, fork=ACTIVE)
    s.end("child")
    s.expect(root=IDLE, fork=UNREAD)


@about("separate")
def the_user_forks_a_child_and_a_session_that_is_gone(s: Story) -> None:
    s.session("root")
    s.child("child", "root")
    s.session("fork", "child")
    s.session("stray", "deleted")
    s.start("fork")
    s.expect(root=IDLE, fork=ACTIVE, stray=IDLE)


@about("separate")
def roots_with_one_title_stay_apart(s: Story) -> None:
    _working_root(s, "one")
    _working_root(s, "two")
    s.end("two")
    s.expect(one=ACTIVE, two=UNREAD)


@about("activity")
def only_a_working_child_keeps_its_owner_active(s: Story) -> None:
    _working_root(s)
    _working_child(s)
    s.end("root")
    s.expect(root=ACTIVE)
    s.end("child")
    s.child("resident", "root")
    s.expect(root=UNREAD)


@about("activity")
def a_job_with_no_session_is_active_until_it_settles(s: Story) -> None:
    _working_root(s)
    s.job("remote", "root", "running")
    s.end("root")
    s.expect(root=ACTIVE)
    s.job("remote", "root", "stopping")
    s.expect(root=ACTIVE)
    s.job("remote", "root", "settled")
    s.expect(root=UNREAD)


@about("activity")
def unowned_jobs_and_shell_servers_hold_nobody(s: Story) -> None:
    _working_root(s)
    s.job("server", "root", "running", work="shell")
    s.job("unowned", None, "running")
    s.end("root")
    s.expect(root=UNREAD)


@about("activity")
def an_unloaded_session_stops_running_until_it_runs_again(s: Story) -> None:
    s.session("root")
    _working_child(s)
    s.job("job", "child", "running")
    s.child("child", "root", loaded=False)
    s.expect(root=IDLE)
    s.child("child", "root")
    s.expect(root=IDLE)
    s.start("child")
    s.expect(root=ACTIVE)


@about("side-calls")
def follow_ups_and_reminders_stay_in_their_conversation(s: Story) -> None:
    _finished_root(s)
    for _ in range(2):
        s.start("root")
        s.expect(root=ACTIVE)
        s.end("root")
        s.expect(root=UNREAD)


@about("side-calls")
def titles_and_compaction_are_no_work_and_no_result(s: Story) -> None:
    _finished_root(s)
    s.read("root")
    s.start("root", side=True)
    s.session("title", "root", origin="side")
    s.start("title")
    s.expect(root=IDLE)
    s.end("root", side=True)
    s.end("title")
    s.expect(root=IDLE)
    s.start("root")
    s.end("root", side=True)
    s.expect(root=ACTIVE)


@about("broken")
def missing_lineage_invents_no_task_and_heals(s: Story) -> None:
    s.session("root")
    middle = s.withhold(s.child("middle", "root"))
    _working_child(s, "leaf", "middle")
    _working_child(s, "parentless", None)
    s.start("unannounced")
    s.job("job", "unannounced", "running")
    s.expect(root=IDLE)
    s.deliver(middle)
    s.expect(root=ACTIVE)


@about("broken")
def a_cycle_invents_no_task(s: Story) -> None:
    s.session("root")
    for id, parent in (("hen", "egg"), ("egg", "hen"), ("chick", "hen"), ("own", "own")):
        _working_child(s, id, parent)
    s.expect(root=IDLE)


@about("questions")
def questions_of_children_show_on_the_owner_until_closed_or_cancelled(s: Story) -> None:
    _working_root(s)
    _working_child(s, "ann")
    _working_child(s, "bob", "ann")
    s.question("ann", "q1")
    s.question("bob", "q1")
    s.question("bob", "q2")
    s.expect(root=Shown(True, questions=(("ann", "q1"), ("bob", "q1"), ("bob", "q2"))))
    s.question("bob", "q1", "closed")
    s.expect(root=Shown(True, questions=(("ann", "q1"), ("bob", "q2"))))
    s.end("bob", "cancelled")
    s.expect(root=Shown(True, questions=(("ann", "q1"),)))


@about("questions")
def a_question_stays_visible_when_lineage_is_broken(s: Story) -> None:
    _working_child(s, "orphan", "deleted")
    s.question("orphan", "q1")
    s.expect(orphan=Shown(questions=(("orphan", "q1"),)))
    s.question("orphan", "q1", "closed")
    s.expect()


@about("unread")
def a_result_survives_a_lost_heartbeat_and_an_unload(s: Story) -> None:
    _finished_root(s)
    s.viewer("root", unread=True)
    s.viewer("root", connected=False)
    s.expect(root=UNREAD)
    s.session("root", loaded=False)
    s.expect(root=UNREAD)
    s.read("root")
    s.expect(root=IDLE)


@about("unread")
def a_delayed_acknowledgement_leaves_a_later_turn_unread(s: Story) -> None:
    _finished_root(s)
    seen_through = s.now
    s.expect(root=UNREAD)
    s.start("root")
    s.end("root", "failed")
    s.viewer("root", read_through=seen_through, unread=False)
    s.expect(root=Shown(unread="failed"))


@about("unread")
def a_second_viewer_neither_cancels_nor_revives_a_result(s: Story) -> None:
    _finished_root(s)
    s.viewer("root", "phone", unread=False)
    s.expect(root=UNREAD)
    s.read("root")
    s.expect(root=IDLE)
    for viewer in ("phone", "window"):
        s.viewer("root", viewer, read_through=1, unread=True)
        s.expect(root=IDLE)


@about("unread")
def reading_an_idle_parent_does_not_acknowledge_its_child(s: Story) -> None:
    _working_root(s)
    _working_child(s)
    s.end("root")
    s.read("root")
    s.end("child")
    s.expect(root=UNREAD)


@about("unread")
def a_turn_too_short_for_a_poll_is_recorded(s: Story) -> None:
    s.session("root")
    s.expect(root=IDLE)
    s.withhold(s.start("root"))
    s.end("root")
    s.expect(root=UNREAD)


@about("unread")
def a_cold_start_replays_no_old_result(s: Story) -> None:
    _finished_root(s)
    _working_root(s, "busy")
    s.since = s.now
    s.expect(root=IDLE, busy=ACTIVE)
    s.end("busy")
    s.expect(root=IDLE, busy=UNREAD)


@about("order")
def an_older_snapshot_never_replaces_a_newer_one(s: Story) -> None:
    s.session("root")
    old: list[HostFact] = [
        s.start("root"),
        s.job("job", "root", "running"),
        s.question("root", "q1"),
    ]
    s.question("root", "q1", "closed")
    s.job("job", "root", "settled")
    first_end = s.end("root")
    s.expect(root=UNREAD)
    s.deliver(*old)
    s.expect(root=UNREAD)
    s.start("root")
    s.deliver(first_end)
    s.expect(root=ACTIVE)


@about("order")
def a_late_unload_does_not_stop_a_later_turn(s: Story) -> None:
    s.session("root")
    unload = s.withhold(s.session("root", loaded=False))
    _working_root(s)
    s.deliver(unload)
    s.expect(root=ACTIVE)
