import json

import pytest

from tck_ledger import PlanError, RefusedError, TaskSpec


def task(key, *needs, role="dev", **fields):
    return {"key": key, "role": role, "title": f"do {key}", "needs": needs, **fields}


@pytest.mark.parametrize(
    ("tasks", "culprit"),
    [
        ([task("a", "b"), task("b", "c"), task("c", "a")], "'a' needs 'b' needs 'c' needs 'a'"),
        ([task("a", "a")], "'a' depends on itself"),
        ([task("a", "ghost")], "'a' depends on 'ghost'"),
        ([task("a", role="wizard")], "'a' has the unknown role 'wizard'"),
        ([task("a"), task("a")], "two tasks have the key 'a'"),
        ([task("a", depends_on=["ok"])], "tasks.1.depends_on"),
        ([task("a", max_attempts=0)], "'a': the attempt limit"),
        ([task("a", max_attempts=10**30)], "too large"),
    ],
)
def test_a_bad_plan_names_its_culprit_and_commits_nothing(cli, ledger, tmp_path, tasks, culprit):
    (tmp_path / "plan.json").write_text(json.dumps({"tasks": [task("ok"), *tasks]}))
    assert culprit in cli("plan 1 --file plan.json --role dev", code=2).err
    assert ledger.tasks(1) == [] and len(ledger.events()) == 1


def test_a_plan_file_may_have_a_bom_and_crlf_and_name_tasks_in_any_order(cli, ledger, tmp_path):
    text = json.dumps({"tasks": [task(2, 1, 1), task(1, role="DEV")]}, indent=1)
    (tmp_path / "plan.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cli("plan 1 --file plan.json --side-effects").out == "planned tasks 1 to 2 for goal 1\n"
    assert [(t.role, t.needs, t.state, t.side_effects) for t in ledger.tasks(1)] == [
        ("dev", (2,), "waiting", True),
        ("dev", (), "ready", True),
    ]


def test_an_executor_plans_and_a_refused_proposal_can_be_mended(cli, ledger, tmp_path):
    envelope = {"status": "done", "result": {"tasks": [task("a", role="wizard")]}}
    (tmp_path / "answer").write_text(f"Here it is.\n```json\n{json.dumps(envelope)}\n```\n")
    planner = "sh -c 'cat > asked; cat answer'"
    error = cli("plan 1 --role dev --command", planner, code=2).err
    asked = json.loads((tmp_path / "asked").read_text())
    assert (asked["constraints"], asked["roles"]) == ("no breaking changes", ["dev"])
    cli("plan 1 --role wizard --file", error.split()[-1])
    cli("plan 1 --role wizard --command", planner)
    assert len(ledger.tasks(1)) == 2


def test_a_long_chain_needs_no_recursion_and_its_cycle_is_shown_in_short(ledger):
    specs = [TaskSpec("dev", "link", str(n), (str(n - 1),) if n else ()) for n in range(2000)]
    ledger.plan(1, specs, now=0)
    with pytest.raises(PlanError, match=r"task 1 needs 2000 needs 1999 .* \.\.\. .* 2 needs 1$"):
        ledger.add_dependency(1, 2000, now=0)
    ledger.claim(1, "a", now=0)
    ledger.fail(1, "a", reason="no", now=0)
    assert ledger.task(2000).state == "blocked"


def test_a_single_edge_is_checked_like_a_plan(ledger):
    other = ledger.create_goal("another", now=0)
    for goal in (1, 1, 1, other):
        ledger.add_task(goal, TaskSpec("dev", "task"), now=0)
    ledger.add_dependency(2, 1, now=0)
    ledger.add_dependency(2, 1, now=0)
    for edge, why in {(1, 1): "itself", (1, 2): "cycle", (1, 4): "goal"}.items():
        with pytest.raises(PlanError, match=why):
            ledger.add_dependency(*edge, now=0)
    ledger.claim(1, "a", now=0)
    with pytest.raises(RefusedError, match="too late"):
        ledger.add_dependency(1, 3, now=0)
    ledger.complete(1, "a", now=0)
    ledger.add_dependency(3, 1, now=0)
    assert [task.state for task in ledger.tasks(1)] == ["done", "ready", "ready"]
