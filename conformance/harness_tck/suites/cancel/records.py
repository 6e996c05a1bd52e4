"""Gather the records of the other scenarios, for the rules that bind them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness_tck.engine.requirement import Inconclusive, Scenario, scenario
from harness_tck.engine.rig import Rig
from harness_tck.suites.cancel.history import History
from harness_tck.suites.cancel.lost import lost_cancel
from harness_tck.suites.cancel.sessions import turn_after_cancel
from harness_tck.suites.cancel.stopping import MATURE_S, cancelled_work, held_write
from tck_adapters import Refused, Unsupported
from tck_adapters.errors import AdapterError


@dataclass(frozen=True)
class Gathered:
    histories: tuple[History, ...]
    unseen: tuple[str, ...]
    """The scenarios that apply to the backend, and were inconclusive."""

    def first(self, fault_of: Callable[[History], str | None]) -> str | None:
        return next(filter(None, map(fault_of, self.histories)), None)


@scenario
def other_histories(rig: Rig) -> Gathered:
    """From the scenarios that not every backend can go through."""
    optional: list[Scenario[Any]] = [
        cancelled_work("background", MATURE_S),
        cancelled_work("detached", MATURE_S),
        cancelled_work("sub-agent", MATURE_S),
        held_write(cancelled=True),
        lost_cancel("dropped"),
        lost_cancel("unacknowledged"),
        turn_after_cancel(),
    ]
    histories: list[History] = []
    unseen = []
    for each in optional:
        try:
            seen = rig.observe(each)
        except Unsupported:
            continue
        except (Inconclusive, AdapterError, Refused):
            unseen.append(each.name)
        else:
            histories += seen.histories if hasattr(seen, "histories") else [seen.history]
    return Gathered(tuple(histories), tuple(unseen))
