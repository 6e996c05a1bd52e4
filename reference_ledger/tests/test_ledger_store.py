import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tck_ledger import Ledger, StoreError, TaskSpec

HERE = Path(__file__).parent


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def stress(*arguments):
    command = [sys.executable, HERE / "ledger_stress.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET kind = 'x'",
        "DELETE FROM events",
        "REPLACE INTO events VALUES (1, 0, NULL, 'x', NULL, '{}', NULL)",
    ],
)
def test_the_database_itself_keeps_events_append_only(ledger, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(ledger.path, statement)


def newer(path):
    Ledger(path).close()
    sql(path, "PRAGMA user_version = 2")


def foreign_with_a_log(path):
    with closing(sqlite3.connect(path.parent.parent / "open.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        for suffix in ("", "-wal", "-shm"):
            shutil.copy(path.parent.parent / f"open.db{suffix}", f"{path}{suffix}")


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (newer, "schema version 2"),
        (lambda path: path.write_text("shopping list\n" * 50), "not a task ledger"),
        (lambda path: path.write_text("x"), "not a task ledger"),
        (lambda path: sql(path, "CREATE TABLE tasks (id)"), "not a task ledger"),
        (lambda path: sql(path, "PRAGMA journal_mode=WAL; CREATE TABLE t (id)"), "not a task"),
        (foreign_with_a_log, "not a task ledger"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, make, why):
    def contents():
        return {f.name: f.read_bytes() for f in path.parent.iterdir() if f.suffix != ".db-shm"}

    path = tmp_path / "folder" / "file.db"
    path.parent.mkdir()
    make(path)
    before = contents()
    with pytest.raises(StoreError, match=why):
        Ledger(path)
    assert contents() == before


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE tasks SET attempts = 0",
        "UPDATE tasks SET token = 'x'",
        "UPDATE tasks SET unmet = 1",
        "UPDATE evidence SET body = 'x'",
        "UPDATE goals SET title = 'x'",
    ],
)
def test_the_audit_sees_a_change_that_no_event_explains(tmp_path, tampering):
    with Ledger(tmp_path / "db") as ledger:
        ledger.add_task(ledger.create_goal("goal", now=0), TaskSpec("dev", "task"), now=0)
        ledger.claim(1, "a", now=0)
        ledger.add_evidence(1, "note", "fine", now=0)
        sql(ledger.path, tampering)
        assert len(ledger.audit()) == 1


def test_a_ledger_of_schema_version_1_opens_and_can_be_worked_on(tmp_path):
    sql(tmp_path / "db", (HERE / "ledger_v1.sql").read_text())
    with Ledger(tmp_path / "db") as ledger:
        assert ledger.audit() == []
        assert [task.state for task in ledger.tasks(1)] == [
            "done",
            "leased",
            "waiting",
            "pending-reconciliation",
            "failed",
            "blocked",
            "ready",
        ]
        assert ledger.task(1).result == {"files": 2}
        assert [(r["path"], r["size"]) for r in ledger.verify()] == [("notes.txt", 6)]
        assert ledger.executions(4)[0].record["remote_session_id"] == "remote-1"
        assert [event.kind for event in ledger.events(2)] == ["added", "claimed", "heartbeat"]
        ledger.complete(2, "b", token="1d8bc0a897168bc4", now=100)
        ledger.resolve(4, "release", reason="checked", now=100)
        ledger.retry(5, now=100)
        assert [ledger.claim(task, "c", now=100).attempt for task in (3, 4, 5)] == [1, 2, 2]
        assert ledger.audit() == []


def test_eight_racing_processes_never_hold_one_task_twice(tmp_path):
    assert stress("race", tmp_path / "db") == "2000 tasks, each held once\n"


def test_no_acknowledged_mutation_is_lost_to_200_kills(tmp_path):
    assert stress("kills", tmp_path / "db").startswith("200 kills")


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_loses_nothing(tmp_path):
    assert "full" in stress("quota", tmp_path / "db")


def test_a_full_database_says_so_and_works_again_when_there_is_room(ledger):
    ledger._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="the disk is full"):
        ledger.create_goal("x" * 10_000, now=0)
    ledger._db.execute("PRAGMA max_page_count = 1000")
    assert ledger.create_goal("x" * 10_000, now=0) == 2


def test_a_lock_that_is_never_released_is_explained(ledger):
    with (
        closing(sqlite3.connect(ledger.path)) as other,
        Ledger(ledger.path, busy_timeout=0) as mine,
    ):
        other.execute("BEGIN IMMEDIATE")
        assert len(mine.goals()) == 1
        with pytest.raises(StoreError, match="kept a transaction open"):
            mine.create_goal("another", now=0)
