"""Does a claim, a sweep or a dispatch cost more in a large ledger? Does planning stay linear?

    python benchmarks/ledger_scale.py [TASKS]

The default is 1,000,000 tasks, which takes a few minutes and about 2 GB of disk. Costs are measured
with synchronous=NORMAL, since waiting for the disk would hide any growth.
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tck_ledger import Ledger, Slot, TaskSpec

SMALL, PROBES, BATCH, LIMIT = 1000, 200, 50_000, 1.5


def fill(path: Path, size: int, backlog: str) -> tuple[Ledger, list[int]]:
    """One goal: a backlog that every operation has to get past, then the tasks to be timed."""
    ledger = Ledger(path, durability="normal")
    goal = ledger.create_goal("benchmark", now=0)
    for start in range(0, size - 2 * PROBES, BATCH):
        count = min(BATCH, size - 2 * PROBES - start)
        specs = [
            TaskSpec(
                "other" if backlog == "ready" or n == 0 else "worker",
                "backlog",
                key=str(n),
                needs=(str(n - 1),) if n and backlog == "waiting" else (),
            )
            for n in range(count)
        ]
        tasks = ledger.plan(goal, specs, now=0).values()
        for task in tasks if backlog == "finished" else ():
            ledger.claim(task, "a", now=0)
            ledger.complete(task, "a", now=0)
    probes = [TaskSpec("worker", "probe", key=str(n)) for n in range(2 * PROBES)]
    return ledger, list(ledger.plan(goal, probes, now=0).values())


def probe(ledger: Ledger, task: int, costs: dict[str, list[float]]) -> None:
    marks = [time.perf_counter()]
    ledger.claim(task, "a", ttl=1, now=0)
    marks.append(time.perf_counter())
    swept = ledger.sweep(now=1)
    marks.append(time.perf_counter())
    (lease,) = ledger.dispatch(1, [Slot("b", "worker")], now=1)
    marks.append(time.perf_counter())
    assert swept == {task: "ready"} and lease.task == task
    ledger.complete(task, "b", now=1)
    for name, start, end in zip(("claim", "sweep", "dispatch"), marks, marks[1:], strict=False):
        costs[name].append(end - start)


def growth(folder: Path, size: int, backlog: str) -> float:
    ledgers = [fill(folder / f"{backlog}-{n}.db", n, backlog) for n in (SMALL, size)]
    for ledger, _ in reversed(ledgers):  # a log that has gone cold would slow the small ledger
        for _ in range(5000):
            ledger.create_goal("warm-up", now=0)
    costs: list[dict[str, list[float]]] = [defaultdict(list), defaultdict(list)]
    for turn in range(PROBES):
        for (ledger, tasks), its_costs in zip(ledgers, costs, strict=True):
            probe(ledger, tasks[turn], its_costs)
    ratios = []
    for name in costs[0]:
        small, large = (statistics.median(its[name]) * 1e6 for its in costs)
        ratios.append(large / small)
        print(f"{backlog:9}{name:9}{small:5.0f} us -> {large:5.0f} us  {ratios[-1]:.2f}")
    return max(ratios)


def chain(folder: Path, length: int) -> float:
    """Seconds a task, with each task listed before the one that it needs."""
    specs = [
        TaskSpec("worker", "link", key=str(n), needs=(str(n - 1),) if n else ())
        for n in reversed(range(length))
    ]
    times = []
    for turn in range(5):
        with Ledger(folder / f"chain-{length}-{turn}.db", durability="normal") as ledger:
            goal = ledger.create_goal("chain", now=0)
            started = time.perf_counter()
            ledger.plan(goal, specs, now=0)
            times.append(time.perf_counter() - started)
    print(f"a chain of {length:,} plans in {min(times):.3f} s")
    return min(times) / length


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        planning = chain(Path(scratch), 10_000) / chain(Path(scratch), 1000)
        print(f"cost per planned task: {planning:.2f}\nfrom {SMALL:,} to {size:,} tasks:")
        worst = [growth(Path(scratch), size, kind) for kind in ("finished", "waiting", "ready")]
    sys.exit(0 if max(planning, *worst) <= LIMIT else f"a cost grew more than {LIMIT} times")
