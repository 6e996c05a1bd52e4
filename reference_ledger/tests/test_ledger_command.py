import json
import subprocess
import sys
from pathlib import Path

import pytest

import tck_ledger


def test_a_goal_by_hand(cli):
    mutations = [
        'goal create "Ship the auth refactor" --constraints "no breaking changes"',
        'task add 1 implementer "Apply review feedback"',
        'task add 1 reviewer "Review it"',
        "task dep 2 1",
        "task claim 1 agent-a --ttl 300",
        "task heartbeat 1 agent-a",
        'task evidence 1 note "looks good, two nits" --agent agent-a',
        "task complete 1 agent-a --result '{\"files\": 2}'",
        "sweep",
        "dispatch 1 --slot agent-a:reviewer --slot agent-b:implementer --ttl 300",
    ]
    for line in mutations:
        assert cli(f"--now 1000 {line}").out.count("\n") == 1
    for query in ("goal list", "goal show 1", "task list 1", "task events 1", "events", "audit"):
        assert cli(query).json()
    shown = cli("task show 1").json()
    assert (shown["result"], shown["evidence"][0]["agent"]) == ({"files": 2}, "agent-a")
    assert [event["id"] for event in cli("events --after 2 --limit 2").json()] == [3, 4]
    assert cli("--now 1100 goal graph 1").out == (
        "goal 1: Ship it (1 done, 1 leased)\n"
        "stage 1\n"
        "  1  done    implementer  Apply review feedback\n"
        "stage 2\n"
        "  2  leased  reviewer     Review it  [needs 1; agent-a, 200 s left]\n"
    )


def test_a_second_claim_by_one_agent_makes_the_command_ask_for_the_token(cli):
    cli("task add 1 dev task")
    old = cli("--now 0 task claim 1 a --ttl 5").out.split()[-1]
    new = cli("--now 5 --json task claim 1 a").json()["token"]
    assert "--token" in cli("--now 6 task complete 1 a", code=1).err
    assert "--token" in cli("--now 6 run 1 a --command true", code=1).err
    cli("--now 6 task complete 1 a --token", old, code=1)
    cli("--now 6 task complete 1 a --token", new)


def test_an_operator_settles_what_no_backend_can_read_back(cli):
    cli("task add 1 dev 'Send the mail' --side-effects")
    cli("--now 0 task claim 1 a")
    assert "task override" in cli("reconcile", code=1).out
    cli("task override 1 complete", code=2)
    assert cli("task override 1 complete --reason 'it is in the outbox'").out == "task 1 done\n"
    assert cli("events 1").json()[-1]["data"]["reason"] == "it is in the outbox"


def test_stored_text_cannot_drive_the_terminal_or_break_a_line(cli):
    text = "a\x1b[2J\nb\u202e'); DROP TABLE tasks; --"
    cli("task add 1 dev", text)
    assert cli("task show 1").json()["title"] == text
    for line in ("task show 1", "goal graph 1"):
        assert not {"\x1b", "\u202e"} & set(cli(line).out)
    assert cli("goal graph 1").out.count("\n") == 3


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("task show 9", "there is no task 9"),
        ("task add 9 dev task", "there is no goal 9"),
        ("dispatch 1 --slot nobody", "AGENT:ROLE"),
        ("--now nan sweep", "finite"),
        ("task complete 1 a --result words", "not JSON"),
        ("plan 1 --file nowhere.json", "cannot read"),
        ("plan 1 --command true", "--role"),
        ("run 1 a", "--command and --backend"),
        ("run 1 a --command no-such-program", "no program"),
        ("run 1 a --command true --model big", "need --backend"),
        ("run 1 a --backend no-such-backend", "unknown backend"),
        ("run 1 a --backend any --env NOT_SET_ANYWHERE", "is not set"),
    ],
)
def test_a_mistake_is_explained_and_costs_no_attempt(cli, ledger, line, why):
    cli("task add 1 dev task")
    assert why in cli(line, code=2).err
    assert ledger.task(1).attempts == 0


def test_nothing_is_stored_that_is_too_deep_to_print_again(cli, tmp_path):
    def nested(levels):
        return '{"not":' * (levels - 1) + "{}" + "}" * (levels - 1)

    for levels, code in ((65, 2), (64, 0)):
        (tmp_path / "schema.json").write_text(nested(levels))
        cli("task add 1 dev task --schema schema.json", code=code)
    cli("task add 1 dev task")
    cli("task claim 2 a")
    assert "64 levels" in cli("task complete 2 a --result", nested(65), code=2).err
    cli("task complete 2 a --result", nested(64))
    assert cli("goal show 1").json()["tasks"][1]["result"] == json.loads(nested(64))
    assert cli("events").json()


@pytest.mark.parametrize("check", ["audit", "verify"])
def test_a_check_does_not_pass_on_a_mistyped_path(cli, tmp_path, check):
    assert "no ledger at typo.db" in cli(f"--db typo.db {check}", code=2).err
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder is found through XDG")
def test_the_store_is_in_the_data_folder_by_default(tmp_path):
    command = [sys.executable, "-m", "tck_ledger", "goal", "create", "goal"]
    subprocess.run(command, env={"XDG_DATA_HOME": str(tmp_path)}, check=True, timeout=60)
    assert (tmp_path / "harness-tck" / "ledger.db").exists()


def test_a_title_that_the_terminal_cannot_show_is_spelt_out(cli, ledger):
    cli("task add 1 dev Café")
    command = [sys.executable, "-m", "tck_ledger", "--db", ledger.path, "goal", "graph", "1"]
    assert rb"Caf\xe9" in subprocess.check_output(
        command, env={"PYTHONIOENCODING": "ascii"}, timeout=60
    )


def test_the_library_example_in_the_docs_works(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "ledger.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python\n")[1].split("```")[0], {})
    with tck_ledger.Ledger("ledger.db") as ledger:
        assert [task.state for task in ledger.tasks(1)] == ["done", "done"]
    assert all(getattr(tck_ledger, name) for name in tck_ledger.__all__)
