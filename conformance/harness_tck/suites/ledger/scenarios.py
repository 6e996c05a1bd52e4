"""Drive a ledger through the fixed cases, a race, raw outputs and the state machine."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from harness_tck.engine.requirement import Inconclusive, scenario
from harness_tck.engine.rig import Rig
from harness_tck.suites.ledger.cases import CASES, FEATURE_OF
from harness_tck.suites.ledger.driver import Driver, Story
from harness_tck.suites.ledger.machine import search, shortened
from harness_tck.suites.ledger.model import TTL_S
from tck_adapters import Refused, TaskLedger, Unsupported

_RACERS: Final = 4
_ROUNDS: Final = 25
_EXAMPLES: Final = 30
_NOTE: Final = "a-note-from-the-worker"


@dataclass(frozen=True)
class Race:
    racers: int
    tasks: int
    claims: dict[str, int]


@dataclass(frozen=True)
class Submission:
    what: str
    state: str
    is_kept: bool


def _driver(ledger: TaskLedger, feature: str | None = None, *, audited: bool = False) -> Driver:
    driver = Driver(ledger, audited=audited)
    if feature and feature not in driver.features:
        raise Unsupported(f"the ledger does not have the feature '{feature}'")
    return driver


@scenario
def fixed_cases(rig: Rig, rule: str, copy: int = 0) -> tuple[Story, ...]:
    """Each case of a rule on a ledger of its own. Another `copy` plays them again."""
    with rig.trial("ledger") as trial:
        ledger, feature = trial.facet(TaskLedger), FEATURE_OF.get(rule)
        stories = tuple(
            _driver(ledger, feature, audited=rule == "audit-trail").play(steps)
            for steps in CASES[rule]
        )
    for story in stories:
        rig.note("check", str(story))
    return stories


@scenario
def race(rig: Rig) -> Race:
    with rig.trial("ledger") as trial, ThreadPoolExecutor(_RACERS) as pool:
        driver, tasks = _driver(trial.facet(TaskLedger)), _RACERS * _ROUNDS
        if (story := driver.play([("add", [("build", ())] * tasks)])).breach:
            raise Inconclusive(f"the race could not be set up: {story.breach}")
        ledgers, barrier = [], threading.Barrier(_RACERS, timeout=rig.limits.timeout_s)
        for _ in range(_RACERS):
            trial.open()
            ledgers.append(trial.facet(TaskLedger))
            ledgers[-1].open_ledger(driver.name, TTL_S)

        def claim(racer: int) -> str | None:
            barrier.wait()
            with suppress(Refused):
                lease = ledgers[racer].claim_task(f"racer-{racer}", None, driver.model.now)
                return lease.key if lease else None
            return None

        won = [key for _ in range(_ROUNDS) for key in list(pool.map(claim, range(_RACERS)))]
    return Race(_RACERS, tasks, dict(Counter(filter(None, won))))


@scenario
def outputs(rig: Rig) -> tuple[Submission, ...]:
    """A sound envelope first, and then each output that must fail its task."""
    with rig.trial("ledger") as trial:
        ledger = trial.facet(TaskLedger)
        _driver(ledger, "envelopes")
        sound = ledger.write_envelope("done", _NOTE)
        texts = {
            "a sound envelope": sound,
            "an envelope that reports failure": ledger.write_envelope("failed", _NOTE),
            "an unknown status": ledger.write_envelope("unknown", _NOTE),
            "an envelope cut short": sound.rstrip()[:-1],
            "prose with no envelope": f"All done, successfully. {_NOTE}",
            "no output": "",
        }
        return tuple(_submit(ledger, what, text) for what, text in texts.items())


def _submit(ledger: TaskLedger, what: str, output: str) -> Submission:
    driver = _driver(ledger)
    if (story := driver.play([("add", [("build", ())]), ("claim", "ann")])).breach:
        raise Inconclusive(f"no task could be claimed: {story}")
    with suppress(Refused):
        ledger.submit_output(driver.model.leases[0], output, driver.model.now)
    (task,) = ledger.read_tasks()
    return Submission(what, task.state, not output or any(output in e for e in task.evidence))


@scenario
def random_steps(rig: Rig) -> tuple[int, Story | None]:
    """The fixed cases go first, so that no known kind of fault depends on the seed."""
    breaches = []
    for rule, cases in CASES.items():
        with suppress(Unsupported):
            stories = zip(cases, rig.observe(fixed_cases(rule)), strict=True)
            breaches += [(steps, story) for steps, story in stories if story.breach]
    with rig.trial("ledger") as trial:
        ledger = trial.facet(TaskLedger)
        if breaches:
            return 0, shortened(ledger, *breaches[0])
        return search(ledger, rig.limits.seed, _EXAMPLES)
