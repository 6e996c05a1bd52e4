"""Races, kills and a full disk. It runs as a process of its own, because it forks."""

import contextlib
import multiprocessing
import os
import random
import resource
import sys
import time

from tck_ledger import Ledger, RefusedError, Slot, StoreError, TaskSpec

FORK = multiprocessing.get_context("fork")


def race(path, tasks=2000, racers=8):
    """They race to create the file too. Half dispatch, and half try every task in turn."""
    barrier, results = FORK.Barrier(racers, timeout=300), FORK.Queue()

    def racer(number):
        agent, won = f"agent-{number}", []
        barrier.wait()
        with Ledger(path) as ledger:
            if number == 0:
                specs = [TaskSpec("dev", "task", str(n)) for n in range(tasks)]
                ledger.plan(ledger.create_goal("race", now=0), specs, now=0)
            barrier.wait()
            for task in range(1, tasks + 1):
                leases = []
                if number % 2:
                    leases = ledger.dispatch(1, [Slot(agent, "dev")], now=0)
                else:
                    with contextlib.suppress(RefusedError):
                        leases = [ledger.claim(task, agent, now=0)]
                for lease in leases:
                    won.append(lease.task)
                    ledger.complete(lease.task, agent, token=lease.token, now=0)
                    time.sleep(0.001)  # as real work would, this lets the others in
        results.put(won)

    processes = [FORK.Process(target=racer, args=(n,), daemon=True) for n in range(racers)]
    for process in processes:
        process.start()
    wins = [results.get(timeout=300) for _ in processes]
    assert sorted(task for won in wins for task in won) == list(range(1, tasks + 1))
    assert sum(map(bool, wins)) > 1
    with Ledger(path) as ledger:
        assert ledger.audit() == []
    print(f"{tasks} tasks, each held once")


def mutate(path, now, acknowledge):
    """Every kind of mutation, for ever. Each is acknowledged with the event that it must leave."""
    ledger = Ledger(path)
    while True:
        goal = ledger.create_goal("goal", now=now)
        specs = [TaskSpec("dev", "a", "a"), TaskSpec("dev", "b", "b", ("a",))]
        first, second = ledger.plan(goal, specs, now=now).values()
        acknowledge(second, "added")
        ledger.claim(first, "a", ttl=1, now=now)
        acknowledge(first, "claimed")
        ledger.heartbeat(first, "a", now=now)
        acknowledge(first, "heartbeat")
        ledger.add_evidence(first, "note", "x" * 5000, now=now)
        acknowledge(first, "evidence-added")
        ledger.complete(first, "a", result=[1], now=now)
        acknowledge(first, "completed")
        ledger.dispatch(goal, [Slot("b", "dev")], ttl=1, now=now)
        acknowledge(second, "claimed")
        ledger.fail(second, "b", reason="no", now=now)
        acknowledge(second, "failed")
        ledger.retry(second, now=now)
        acknowledge(second, "retried")


def check(path, acknowledged):
    with Ledger(path) as ledger:
        assert set(acknowledged) <= {(event.task, event.kind) for event in ledger.events()}
        assert ledger.audit() == []
        assert all(len(ledger.tasks(goal.id)) in (0, 2) for goal in ledger.goals())


def kills(path, count=200):
    dice, acknowledged = random.Random(1), []
    for turn in range(count):
        reader, writer = os.pipe()

        def acknowledge(task, kind, writer=writer):
            os.write(writer, f"{task} {kind}\n".encode())

        victim = FORK.Process(target=mutate, args=(path, turn, acknowledge), daemon=True)
        victim.start()
        os.close(writer)
        with os.fdopen(reader) as pipe:
            # Some kills land while the file is being created, opened or recovered.
            lines = [pipe.readline() for _ in range(turn > 5 and dice.randrange(8))]
            time.sleep(dice.uniform(0, 0.005))
            victim.kill()
            victim.join()
            lines += pipe.readlines()
        assert victim.exitcode == -9
        acknowledged += [(int(task), kind) for task, kind in map(str.split, lines)]
    check(path, acknowledged)
    print(f"{count} kills, {len(acknowledged)} acknowledged mutations, all there")


def quota(path):
    acknowledged, limits = [], resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
    try:
        mutate(path, 0, lambda *mutation: acknowledged.append(mutation))
    except StoreError as error:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        print(error)
    assert acknowledged
    check(path, acknowledged)


if __name__ == "__main__":
    {"race": race, "kills": kills, "quota": quota}[sys.argv[1]](sys.argv[2])
