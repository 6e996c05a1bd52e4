"""Claim plus complete, beside bare sqlite3 and huey's SQLite storage at equal durability.

    python benchmarks/ledger_speed.py [FOLDER]

FOLDER picks the disk. The contenders take turns in short rounds, so that they share its moods.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from huey.storage import SqliteStorage

from tck_ledger import Ledger, TaskSpec

TARGETS = {"full": 0.8, "normal": 0.3}
ROUNDS, WARM_UP, PER_ROUND = 60, 10, 200
TASKS = (ROUNDS + WARM_UP) * PER_ROUND

Cycle = Callable[[int], None]


def bare(path: Path, durability: str) -> Cycle:
    """The floor: two transactions that each update one row of a table with no index."""
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute(f"PRAGMA synchronous = {durability}")
    db.execute("CREATE TABLE tasks (id INTEGER PRIMARY KEY, state TEXT, agent TEXT)")
    db.execute("BEGIN")
    db.executemany("INSERT INTO tasks VALUES (NULL, 'ready', NULL)", [()] * TASKS)
    db.execute("COMMIT")

    def cycle(task: int) -> None:
        for state in ("leased", "done"):
            db.execute("BEGIN IMMEDIATE")
            db.execute("UPDATE tasks SET state = ?, agent = 'a' WHERE id = ?", (state, task))
            db.execute("COMMIT")

    return cycle


def huey(path: Path, durability: str) -> Cycle:
    """Dequeue, then store a result. huey keeps no lease and no history."""
    storage = SqliteStorage(filename=str(path), fsync=False)
    for _ in range(TASKS):
        storage.enqueue(b"task")
    storage.conn.execute(f"PRAGMA synchronous = {durability}")

    def cycle(task: int) -> None:
        storage.put_data(str(task), storage.dequeue())

    return cycle


def ledger(path: Path, durability: str) -> Cycle:
    store = Ledger(path, durability=durability)
    goal = store.create_goal("benchmark", now=0)
    store.plan(goal, [TaskSpec("worker", "task", key=str(n)) for n in range(TASKS)], now=0)

    def cycle(task: int) -> None:
        lease = store.claim(task, "a", now=time.time())
        store.complete(task, "a", token=lease.token, now=time.time())

    return cycle


def race(folder: Path, durability: str) -> bool:
    cycles = {
        build.__name__: build(folder / f"{build.__name__}-{durability}.db", durability)
        for build in (bare, huey, ledger)
    }
    rates: dict[str, list[float]] = {name: [] for name in cycles}
    for turn in range(WARM_UP + ROUNDS):
        for name, cycle in cycles.items():
            started = time.perf_counter()
            for task in range(turn * PER_ROUND + 1, (turn + 1) * PER_ROUND + 1):
                cycle(task)
            if turn >= WARM_UP:
                rates[name].append(PER_ROUND / (time.perf_counter() - started))
    ratios = {
        name: statistics.median(a / b for a, b in zip(rates[name], rates["bare"], strict=True))
        for name in cycles
    }
    print(f"synchronous={durability.upper()}, target {TARGETS[durability]} of bare")
    for name in cycles:
        print(f"  {name:7}{statistics.median(rates[name]):8,.0f} tasks/s  {ratios[name]:.2f}")
    return ratios["ledger"] >= TARGETS[durability]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as scratch:
        met = [race(Path(scratch), durability) for durability in TARGETS]
    sys.exit(0 if all(met) else "a target was missed")
