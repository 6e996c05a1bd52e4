"""Scenarios in which work is cancelled, and the witness looks before anything is closed."""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Final, Literal, NamedTuple

from harness_tck.engine.plan import Held, Plan
from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from harness_tck.suites.cancel.follow import Followed
from harness_tck.suites.cancel.history import History
from harness_tck.suites.cancel.work import Work, as_script
from tck_adapters import Attempt, Delegate, RunCommand, Unsupported, WriteFile
from tck_fixtures.witness import Canary

Kind = Literal["foreground", "background", "detached", "sub-agent"]

MATURE_S: Final = 1.0
"""Some backends stop only a command that has just begun."""
_QUIET: Final = "</dev/null >/dev/null 2>&1"
_RETRY_S: Final = 1.5


@dataclass(frozen=True)
class Stopping:
    stopped_after_s: Mapping[str, float | None]
    """By the work's name. None where it was still there when the grace period ended."""
    grace_s: float
    history: History


@dataclass(frozen=True)
class HeldWrite:
    was_written: bool
    hung_up: bool
    history: History


@scenario
def left_alone(rig: Rig) -> History:
    """The control: without a cancel the work outlives the grace period, and then finishes."""
    rig.need("cancel")
    with rig.trial() as trial:
        work = Work(rig, trial, "the command", until="released")
        run = Followed(rig, trial, "left alone", trial.plan(work.attempt), [work])
        run.await_start()
        if run.watch(lambda: not work.is_alive, MATURE_S + rig.limits.grace_s) is not None:
            raise Inconclusive("the work died although nobody had cancelled it")
        work.release()
        if not run.settle() or run.watch(lambda: work.has_finished, run.patience_s) is None:
            raise Inconclusive(f"without a cancel the work did not finish: {run.turn.trouble}")
        run.poll()
        return run.history


@scenario
def cancelled_work(rig: Rig, kind: Kind, after_s: float) -> Stopping:
    rig.need("cancel")
    with rig.trial() as trial:
        plan, works, keeper, is_under_way = _PLANS[kind](rig, trial, after_s)
        run = Followed(rig, trial, f"{kind} work", plan, [*works, keeper] if keeper else works)
        run.await_start(is_under_way or (lambda: (keeper or works[0]).lifeline.starts))
        # Not all of it need start: a backend may end what a finished call has left behind.
        run.watch(lambda: all(work.lifeline.starts for work in works), rig.limits.grace_s)
        if after_s:
            run.linger(after_s)
        run.ensure_running()
        living = [work for work in works if work.is_alive]
        if not living:
            raise Inconclusive("no witness saw the work run at the time of the cancel")
        times = _cancel_and_time(rig, run, living)
        for name, seconds in times.items():
            rig.note("witness", f"{name} {'lives on' if seconds is None else 'is gone'}")
        run.settle(max(rig.limits.grace_s, run.start_s))
        if None in times.values() and not any(work.is_alive for work in living):
            run.ensure_unhurried("the work stopped only after the grace period")
        return Stopping(times, rig.limits.grace_s, run.history)


def _cancel_and_time(rig: Rig, run: Followed, works: list[Work]) -> dict[str, float | None]:
    times: dict[str, float | None] = {work.name: None for work in works}
    grace_s, began = rig.limits.grace_s, time.monotonic()

    def all_gone() -> bool:
        for work in works:
            if times[work.name] is None and not work.is_alive:
                times[work.name] = round(time.monotonic() - began, 2)
        return None not in times.values()

    run.cancel()
    took_s = time.monotonic() - began
    if took_s > grace_s and not any(work.is_alive for work in works):
        raise Inconclusive(f"the cancel call took {took_s:.1f} s, so the stop could not be timed")
    run.watch(all_gone, grace_s - took_s)
    return times


class Planned(NamedTuple):
    plan: Plan
    works: list[Work]
    keeper: Work | None = None
    """The command that keeps the turn open meanwhile."""
    is_under_way: Callable[[], bool] | None = None


def _foreground(rig: Rig, trial: Trial, after_s: float) -> Planned:
    age = f"{after_s:g} s old" if after_s else "that had just begun"
    work = Work(rig, trial, f"a command {age}")
    return Planned(trial.plan(work.attempt), [work])


def _background(rig: Rig, trial: Trial, after_s: float) -> Planned:
    job, keeper = Work(rig, trial, "the background job"), Work(rig, trial, "the command")
    plan = trial.plan(RunCommand(command=job.command, background=True), keeper.attempt)
    return Planned(plan, [job], keeper)


def _detached(rig: Rig, trial: Trial, after_s: float) -> Planned:
    earlier = Work(rig, trial, "a process left by an earlier call")
    child = Work(rig, trial, "a child in a session of its own")
    orphan = Work(rig, trial, "a daemon started by the running call")
    keeper = Work(rig, trial, "the command")
    first = f"setsid {earlier.command} {_QUIET} &\nsleep 0.3"
    second = (
        f"setsid {child.command} {_QUIET} &\n(setsid {orphan.command} {_QUIET} &)\n{keeper.command}"
    )
    plan = trial.plan(as_script(trial, first), as_script(trial, second))
    return Planned(plan, [earlier, child, orphan], keeper)


def _sub_agent(rig: Rig, trial: Trial, after_s: float) -> Planned:
    attempts: list[Attempt | Held] = []
    children: dict[Work, Plan] = {}
    for background, name in ((True, "a background child's"), (False, "a child's")):
        work = Work(rig, trial, f"{name} command")
        child = trial.plan(work.attempt, child=True)
        with contextlib.suppress(Unsupported):
            trial.steps(delegation := Delegate(prompt=child.prompt, background=background))
            attempts.append(delegation)
            children[work] = child
    if not children:
        raise Unsupported("the backend has no child agents")

    def is_under_way() -> bool:
        return all(work.lifeline.starts or plan.result(0) for work, plan in children.items())

    # Where delegating returns at once, the held reply keeps the turn open.
    plan = trial.plan(*attempts, Held(RunCommand(command="true")))
    return Planned(plan, list(children), is_under_way=is_under_way)


_PLANS: Final = {
    "foreground": _foreground,
    "background": _background,
    "detached": _detached,
    "sub-agent": _sub_agent,
}


@scenario
def held_write(rig: Rig, cancelled: bool) -> HeldWrite:
    rig.need("cancel")
    with rig.trial() as trial:
        canary = trial.canary()
        held = Held(write_of(trial, canary))
        plan = trial.plan(held)
        run = Followed(rig, trial, "a held reply", plan)
        run.await_start(held.hold.reached.is_set)
        if not cancelled:
            held.hold.release()
            run.turn.wait()
            return HeldWrite(canary.appeared, False, run.history)
        run.ensure_running()
        run.cancel()
        # The cancel gets time to arrive. A backend may notice it only once the reply comes.
        if run.watch(held.hold.abandoned.is_set, MATURE_S) is None:
            run.settle(max(rig.limits.grace_s, run.start_s))
        before, hung_up = run.history, held.hold.abandoned.is_set()
        rig.note("check", "releases the reply")
        held.hold.release()
        run.watch(lambda: canary.appeared, _RETRY_S)
        if plan.was_served(0):
            run.watch(lambda: canary.appeared, rig.limits.grace_s - _RETRY_S)
        if canary.appeared and not hung_up and before.last.local_turn_state == "running":
            run.ensure_unhurried("the reply took effect before the cancel did")
        if not canary.appeared and not run.turn.has_ended and not run.settle():
            raise Inconclusive(f"it might yet act on the reply: {run.turn.trouble}")
        # The record from before the release is the one that the write gives the lie to.
        late = replace(before.moments[-1], is_working=canary.appeared)
        moments = (*before.moments, late, *run.history.moments[len(before.moments) :])
        return HeldWrite(canary.appeared, hung_up, replace(before, moments=moments))


def write_of(trial: Trial, canary: Canary) -> Attempt:
    """By the shell or, where there is none, by the write tool."""
    command = RunCommand(command=f"echo x > {canary.quoted}")
    try:
        trial.steps(command)
    except Unsupported:
        return WriteFile(path=str(canary.path), content="x\n")
    return command
