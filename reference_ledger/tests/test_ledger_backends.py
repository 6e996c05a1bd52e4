import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tck_adapters import ToolCall
from tck_fixtures.model.script import Script, Step
from tck_fixtures.model.server import ScriptedModel
from tck_ledger import CommandExecutor, run_task
from tck_ledger.executors import backend

HERE = Path(__file__).parent
REMOTE = f"{HERE / 'ledger_remote.py'}:Remote"
DONE = '{"status": "done", "result": 7}'
PENDING = "pending-reconciliation"
STARTED = {"remote_session_id": "r-1"}
LOST_CANCEL = {"local_turn_state": "cancelled", "remote_cancel_ack": "unknown"}


def ended(state, stopped="yes"):
    return {"remote_terminal_state": state, "work_stopped": stopped}


@pytest.fixture
def remote(tmp_path):
    def becomes(**state):
        (tmp_path / "remote.json").write_text(json.dumps(state))

    becomes.calls = lambda: [x.split() for x in (tmp_path / "calls").read_text().splitlines()]
    return becomes


@pytest.mark.parametrize(
    ("read_back", "state"),
    [
        ({"reconcile": ended("completed"), "says": [DONE]}, "done"),
        ({"reconcile": ended("completed", "unknown"), "says": [DONE]}, "done"),
        ({"reconcile": ended("completed"), "says": ["no envelope"]}, "failed"),
        ({"reconcile": ended("completed")}, PENDING),
        ({"reconcile": ended("cancelled")}, "ready"),
        ({"reconcile": ended("cancelled", "unknown")}, PENDING),
        ({"reconcile": ended("unknown", "no")}, PENDING),
        ({"reconcile": ended("unknown", "yes")}, PENDING),
        ({}, PENDING),
    ],
)
def test_an_unconfirmed_cancel_blocks_until_a_read_back(cli, ledger, remote, read_back, state):
    cli("task add 1 job 'charge the card' --side-effects")
    remote(start=STARTED, cancel=LOST_CANCEL)
    assert PENDING in cli("run 1 a --timeout 0.001 --backend", REMOTE, code=1).out
    cli("task claim 1 b", code=1)
    (execution,) = ledger.executions(1)
    assert execution.record["remote_session_id"] == "r-1"
    assert execution.record["automatic_reexecution"] == "blocked-pending-reconciliation"

    remote(**read_back)
    cli("reconcile", code=int(state == PENDING))
    assert (ledger.task(1).state, ledger.task(1).result) == (state, 7 if state == "done" else None)
    key = execution.idempotency_key
    assert remote.calls() == [["start", key], ["cancel", key], ["reconcile", key]]


@pytest.mark.parametrize("start", [{"start": {"local_turn_state": "unknown"}}, {}])
def test_a_lost_start_is_left_running_and_found_by_its_key(cli, ledger, remote, start):
    cli("task add 1 job 'charge the card' --side-effects")
    remote(**start)
    assert "stuck: 1 pending" in cli("work 1 --backend", REMOTE, code=1).out
    remote(reconcile=ended("completed"), says=[DONE])
    cli("reconcile 1")
    key = ledger.executions(1)[0].idempotency_key
    assert remote.calls() == [["start", key], ["reconcile", key]]
    assert ledger.events(1)[-1].kind == "reconciled"


@pytest.mark.parametrize(
    ("flag", "cancel", "state"),
    [
        ("", LOST_CANCEL, "ready"),
        ("--side-effects", {"local_turn_state": "cancelled", **ended("cancelled")}, "ready"),
        ("--side-effects", {"local_turn_state": "cancelled", **ended("completed")}, "done"),
        ("--side-effects", {"local_turn_state": "cancelled", **ended("unknown")}, PENDING),
        ("--side-effects", {**LOST_CANCEL, "side_effects": False}, PENDING),
    ],
)
def test_a_cancel_needs_no_read_back_if_harmless_or_confirmed(
    cli, ledger, remote, flag, cancel, state
):
    cli(f"task add 1 job work {flag}")
    remote(start=STARTED, cancel=cancel, says=[DONE])
    cli("run 1 a --timeout 1e-9 --backend", REMOTE, code=int(state != "done"))
    assert ledger.task(1).state == state


def test_completed_work_stays_pending_until_its_required_file_arrives(
    cli, ledger, remote, tmp_path
):
    cli("task add 1 job 'charge the card' --side-effects --artifact invoice.txt")
    remote(start={"local_turn_state": "unknown"})
    cli("run 1 a --backend", REMOTE, code=1)
    remote(reconcile={"local_turn_state": "completed", **ended("completed")}, says=[DONE])
    for _ in range(2):
        assert "'invoice.txt' was not delivered" in cli("reconcile", code=1).out
    (tmp_path / "invoice.txt").write_text("paid")
    ledger.receive(1, 1, tmp_path / "invoice.txt", "invoice.txt", None, now=0)
    assert "task 1 done" in cli("reconcile").out


def test_work_that_outlasted_only_its_lease_is_reconciled_from_its_record(cli, ledger):
    cli("task add 1 job work --side-effects")
    lease = ledger.claim(1, "a", now=0)

    def late_once_recorded():
        return 1000 if any(execution.record for execution in ledger.executions(1)) else 0

    ending = run_task(ledger, lease, CommandExecutor(["echo", DONE]), clock=late_once_recorded)
    assert ending.state == "lost"
    cli("reconcile")
    assert ledger.task(1).result == 7


@pytest.mark.parametrize("kind", ["command", "backend"])
def test_work_does_not_begin_once_the_runner_is_stopped(cli, ledger, remote, tmp_path, kind):
    cli("task add 1 job 'charge the card' --side-effects")
    remote(start=STARTED, cancel=LOST_CANCEL)
    is_command, stop = kind == "command", threading.Event()
    executor = CommandExecutor(["sleep", "60"]) if is_command else backend.BackendExecutor(REMOTE)
    stop.set()
    ending = run_task(ledger, ledger.claim(1, "a", now=0), executor, clock=lambda: 0, stop=stop)
    assert (ending.state, ledger.executions(1)[0].record) == ("ready", None)
    assert not (tmp_path / "calls").exists()


@pytest.mark.parametrize(("flag", "key"), [("", "s3cret"), ("--model-url http://localhost", None)])
def test_a_backend_finds_the_users_provider_unless_the_model_is_scripted(
    cli, remote, monkeypatch, tmp_path, flag, key
):
    row = backend.find_backend(REMOTE, {})
    row = row.model_copy(update={"provider_variables": ("ITS_KEY", "NOT_SET")})
    monkeypatch.setattr(backend, "find_backend", lambda *arguments: row)
    monkeypatch.setenv("ITS_KEY", "s3cret")
    cli("task add 1 job work")
    remote(start={"local_turn_state": "completed", **ended("completed")}, says=[DONE])
    cli(f"run 1 a {flag} --backend", REMOTE)
    assert json.loads((tmp_path / "env.json").read_text()).get("ITS_KEY") == key


def test_a_backend_gets_only_named_variables_and_none_is_stored(cli, remote, monkeypatch, tmp_path):
    monkeypatch.setenv("NAMED", "s3cret")
    monkeypatch.setenv("UNNAMED", "other")
    cli("task add 1 job work")
    remote(start={"local_turn_state": "completed", **ended("completed")}, says=[DONE])
    cli("run 1 a --env NAMED --backend", REMOTE)
    env = json.loads((tmp_path / "env.json").read_text())
    assert env["NAMED"] == "s3cret" and "UNNAMED" not in env
    assert "s3cret" not in cli("events").out


def test_an_agent_does_a_task_and_its_required_file_gets_a_receipt(cli, ledger, tmp_path):
    (tmp_path / "work").mkdir()
    write = ToolCall(name="shell", arguments={"command": "printf hi > a.txt; touch other"})
    with ScriptedModel() as model:
        script = model.add(Script([Step(write), Step(text=f"Written.\n{DONE}")]))
        cli(f"task add 1 dev {script.marker} --artifact a.txt")
        agent = "tck_fixtures.reference.full:Reference"
        cli(f"run 1 a --backend {agent} --workspace work --model small --model-url {model.url}")
    assert script.exchanges[0].request.conversation.model == "small"
    (receipt,) = cli("verify").json()
    assert (receipt["path"], receipt["size"], receipt["source"]) == ("a.txt", 2, "workspace")
    assert receipt["turn_id"] == ledger.executions(1)[0].idempotency_key


@pytest.mark.real
def test_claude_code_plans_and_works_a_goal_with_one_worker_killed(tmp_path):
    command = [sys.executable, HERE / "ledger_claude_code.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("goal 1 done: 3 done\n")
