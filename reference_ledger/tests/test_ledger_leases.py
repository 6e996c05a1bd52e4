import pytest

from tck_ledger import InvalidError, RefusedError, Slot, StaleLeaseError, TaskSpec


def add(ledger, role="dev", needs=(), **fields):
    return ledger.add_task(1, TaskSpec(role, "a task", **fields), needs=needs, now=0)


def states(ledger):
    listed = [task.state for task in ledger.tasks(1)]
    assert listed == [ledger.task(task.id).state for task in ledger.tasks(1)]
    return listed


ACTS = {
    "heartbeat": lambda ledger, **who: ledger.heartbeat(1, "a", **who),
    "complete": lambda ledger, **who: ledger.complete(1, "a", **who),
    "fail": lambda ledger, **who: ledger.fail(1, "a", reason="no", **who),
}


@pytest.mark.parametrize("act", ACTS)
@pytest.mark.parametrize("then", ["nothing", "sweep", "another claims", "the same agent claims"])
def test_a_lapsed_holder_can_do_nothing(ledger, act, then):
    lease = ledger.claim(add(ledger), "a", ttl=10, now=0)
    if then == "sweep":
        assert ledger.sweep(now=10) == {1: "ready"}
    elif then != "nothing":
        ledger.claim(1, "b" if then == "another claims" else "a", now=10)
    before = ledger.events()
    for token in (lease.token, None):
        with pytest.raises(StaleLeaseError):
            ACTS[act](ledger, token=token, now=10)
    assert ledger.events() == before


def test_a_name_is_enough_until_the_same_agent_claims_twice(ledger):
    ledger.claim(add(ledger), "a", ttl=1, now=0)
    ledger.claim(1, "b", ttl=1, now=1)
    ledger.heartbeat(1, "b", now=1)
    again = ledger.claim(1, "a", now=2)
    with pytest.raises(StaleLeaseError, match="--token"):
        ledger.complete(1, "a", now=2)
    ledger.complete(1, "a", token=again.token, now=2)


def test_a_heartbeat_extends_a_lease_and_never_shortens_it(ledger):
    ledger.claim(add(ledger), "a", ttl=10, now=0)
    assert ledger.heartbeat(1, "a", now=9).expires_at == 19
    assert ledger.heartbeat(1, "a", now=2).expires_at == 19
    assert ledger.sweep(now=18.9) == {}
    with pytest.raises(RefusedError, match="a holds it for another 1 s"):
        ledger.claim(1, "b", now=18)
    assert ledger.heartbeat(1, "a", ttl=100, now=18).expires_at == 118


def test_a_refusal_says_where_the_task_stands(ledger):
    add(ledger)
    with pytest.raises(StaleLeaseError, match="which is ready"):
        ledger.complete(1, "b", now=0)
    ledger.claim(1, "a", ttl=10, now=0)
    with pytest.raises(StaleLeaseError, match="which is leased to a"):
        ledger.complete(1, "b", now=0)
    with pytest.raises(StaleLeaseError, match="lapsed 2 s ago"):
        ledger.complete(1, "a", now=12)
    with pytest.raises(RefusedError, match="awaits a sweep"):
        ledger.retry(1, now=10)


def test_a_task_waits_for_all_of_its_dependencies(ledger):
    add(ledger), add(ledger), add(ledger, needs=[1, 2])
    for task, state in ((1, "waiting"), (2, "ready")):
        ledger.claim(task, "a", now=0)
        ledger.complete(task, "a", now=0)
        assert ledger.task(3).state == state


@pytest.mark.parametrize(("is_retried", "state"), [(True, "ready"), (False, "failed")])
def test_a_dependency_added_to_a_failed_task_neither_retries_it_nor_is_skipped(
    ledger, is_retried, state
):
    add(ledger), add(ledger)
    ledger.claim(2, "a", now=0)
    ledger.fail(2, "a", reason="it needs the other", now=0)
    assert ledger.events(2)[-1].kind == "failed"
    ledger.add_dependency(2, 1, now=0)
    if is_retried:
        ledger.retry(2, now=0)
        assert (ledger.task(2).state, ledger.task(2).reason) == ("waiting", None)
    ledger.claim(1, "a", now=0)
    ledger.complete(1, "a", now=0)
    assert ledger.task(2).state == state


def test_dispatch_keeps_goals_apart(ledger):
    add(ledger), add(ledger)
    other = ledger.create_goal("Another", now=0)
    its_task = ledger.add_task(other, TaskSpec("dev", "a task"), now=0)
    ledger.claim(1, "a", now=0)
    assert [x.task for x in ledger.dispatch(other, [Slot("a", "dev")], now=0)] == [its_task]


def test_only_a_receipt_of_the_current_attempt_completes_a_task(ledger, tmp_path):
    file = tmp_path / "out.txt"
    file.write_text("bytes")
    add(ledger, artifacts=("out.txt",))
    ledger.add_artifact(ledger.claim(1, "a", ttl=1, now=0), file, now=0)
    lease = ledger.claim(1, "b", now=1)
    ledger.add_evidence(1, "note", '{"path": "out.txt"}', agent="b", now=1)
    with pytest.raises(RefusedError, match=r"no receipt for: 'out\.txt'"):
        ledger.complete(1, "b", now=1)
    ledger.add_artifact(lease, file, now=1)
    ledger.complete(1, "b", now=1)


def test_an_override_with_no_result_keeps_its_reason(ledger):
    ledger.claim(add(ledger, side_effects=True), "a", ttl=1, now=0)
    ledger.resolve(1, "complete", reason="it went out", now=1)
    assert ledger.events(1)[-1].data["reason"] == "it went out"


def test_a_failure_blocks_everything_downstream_until_a_retry(ledger):
    add(ledger), add(ledger, needs=[1]), add(ledger, needs=[2]), add(ledger)
    ledger.claim(1, "a", now=0)
    ledger.fail(1, "a", reason="broke", now=1)
    assert states(ledger) == ["failed", "blocked", "blocked", "ready"]
    with pytest.raises(RefusedError, match=r"waits for task 1 \(failed\)"):
        ledger.claim(2, "a", now=1)
    ledger.retry(1, now=2)
    assert states(ledger) == ["ready", "waiting", "waiting", "ready"]
    ledger.claim(1, "b", now=2)
    ledger.complete(1, "b", now=3)
    assert states(ledger) == ["done", "ready", "waiting", "ready"]


def test_attempts_have_a_limit_that_only_an_operator_raises(ledger):
    add(ledger, max_attempts=2)
    ledger.claim(1, "a", ttl=1, now=0)
    ledger.claim(1, "a", ttl=1, now=1)
    with pytest.raises(RefusedError, match="attempt 2 of 2"):
        ledger.claim(1, "a", now=2)
    assert ledger.sweep(now=2) == {1: "failed"}
    with pytest.raises(RefusedError, match="--more-attempts"):
        ledger.retry(1, now=2)
    ledger.retry(1, more_attempts=1, now=2)
    assert ledger.claim(1, "a", now=2).attempt == 3


def test_dispatch_gives_each_free_agent_the_oldest_task_of_its_role(ledger):
    add(ledger, "Dev"), add(ledger, "review"), add(ledger), add(ledger), add(ledger, needs=[1])
    slots = [Slot("r", "REVIEW"), Slot("r", "dev"), Slot("a", "dev"), Slot("b", "dev")]

    def dispatched(now):
        return [(x.agent, x.task) for x in ledger.dispatch(1, slots, ttl=5, now=now)]

    assert dispatched(0) == [("r", 2), ("a", 1), ("b", 3)]
    assert dispatched(1) == []
    ledger.complete(1, "a", now=2)
    assert dispatched(2) == [("a", 4)]
    assert dispatched(5) == [("r", 2), ("b", 3)]


def test_lapsed_side_effects_wait_for_a_decision_that_is_audited(ledger):
    add(ledger, side_effects=True), add(ledger, needs=[1])
    ledger.claim(1, "a", ttl=1, now=0)
    with pytest.raises(RefusedError, match="pending reconciliation"):
        ledger.claim(1, "b", now=1)
    assert ledger.dispatch(1, [Slot("b", "dev")], now=1) == []
    assert states(ledger) == ["pending-reconciliation", "blocked"]
    with pytest.raises(RefusedError):
        ledger.retry(1, now=1)
    with pytest.raises(InvalidError):
        ledger.resolve(1, "release", reason=" ", now=1)
    assert ledger.resolve(1, "release", reason="no mail went out", now=2) == "ready"
    last = ledger.events(1)[-1]
    assert (last.kind, last.data["reason"]) == ("overridden", "no mail went out")
    ledger.claim(1, "a", ttl=1, now=2)
    with pytest.raises(RefusedError, match="moved on"):
        ledger.resolve(1, "release", reason="an old finding", attempt=1, now=3)
    ledger.resolve(1, "complete", reason="it went out", result=7, now=3)
    assert states(ledger) == ["done", "ready"]


def test_a_result_must_match_the_schema_and_no_reference_is_fetched(ledger):
    add(ledger, result_schema={"type": "integer"})
    add(ledger, result_schema={"$ref": "urn:example:elsewhere"})
    ledger.claim(1, "a", now=0), ledger.claim(2, "a", now=0)
    with pytest.raises(RefusedError, match="not of type 'integer'"):
        ledger.complete(1, "a", result="7", now=0)
    with pytest.raises(RefusedError, match="cannot be applied"):
        ledger.complete(2, "a", result=7, now=0)
    ledger.complete(1, "a", result=7, now=0)
    assert ledger.task(1).result == 7


@pytest.mark.parametrize(
    "mistake",
    [
        lambda ledger: ledger.claim(1, "a", ttl=0, now=0),
        lambda ledger: ledger.claim(1, "a", ttl=float("nan"), now=0),
        lambda ledger: ledger.claim(1, "a", now=float("inf")),
        lambda ledger: ledger.claim(1, "a\nb", now=0),
        lambda ledger: ledger.claim(9, "a", now=0),
        lambda ledger: ledger.claim(10**30, "a", now=0),
        lambda ledger: ledger.retry(1, more_attempts=-1, now=0),
        lambda ledger: ledger.dispatch(9, [Slot("a", "dev")], now=0),
        lambda ledger: ledger.create_goal("\udcff", now=0),
        lambda ledger: ledger.add_evidence(1, "receipt", "{}", now=0),
        lambda ledger: ledger.add_evidence(1, "note", "x" * 5_000_000, now=0),
        lambda ledger: add(ledger, needs=[2]),
        lambda ledger: add(ledger, artifacts=("../up",)),
        lambda ledger: add(ledger, result_schema={"type": "number-ish"}),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(ledger, mistake):
    add(ledger)
    before = ledger.events()
    with pytest.raises(InvalidError):
        mistake(ledger)
    assert ledger.events() == before
