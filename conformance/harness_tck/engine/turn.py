"""A turn as the check follows it."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from harness_tck.engine.plan import Plan
from harness_tck.engine.requirement import Inconclusive
from tck_adapters import Cancel, Event, ExecutionRecord, TurnRequest, Turns
from tck_adapters.errors import AdapterError
from tck_adapters.launch import Connection
from tck_adapters.turnlog import MAX_EVENTS

if TYPE_CHECKING:
    from harness_tck.engine.rig import Rig

_POLL_S: Final = 0.02


class Turn:
    def __init__(self, rig: "Rig", adapter: Connection, plan: Plan, request: TurnRequest) -> None:
        self.plan = plan
        self.request = request
        self.events: list[Event] = []
        self.records: list[ExecutionRecord] = []
        """Each different record that the adapter gave, in order."""
        self.began = time.monotonic()
        self._rig = rig
        self._adapter = adapter
        self.keep(adapter.facet(Turns).start(request))

    @property
    def record(self) -> ExecutionRecord:
        return self.records[-1]

    @property
    def has_ended(self) -> bool:
        """Whether the driver has stopped waiting. It says nothing of the work."""
        return self.record.local_turn_state != "running"

    @property
    def trouble(self) -> str:
        """How the turn stands, with the backend's last error."""
        errors = [event.text for event in self.events if event.kind in ("error", "exception")]
        return f"the turn is {self.record.local_turn_state}" + "".join(
            f": {text[:1000]}" for text in errors[-1:]
        )

    def keep(self, record: ExecutionRecord) -> ExecutionRecord:
        if not self.records or record != self.record:
            self.records.append(record)
            self._rig.note("backend", f"record: {in_brief(record)}")
        return record

    def poll(self, wait_s: float = 0) -> None:
        progress = self._adapter.facet(Turns).events(self.request.turn_id, len(self.events), wait_s)
        if len(self.events) + len(progress.events) > 2 * MAX_EVENTS:
            raise AdapterError(f"it floods its output: over {2 * MAX_EVENTS} events in one turn")
        for event in progress.events:
            if event.kind not in ("text", "tool-call", "tool-result"):
                self._rig.note("backend", f"{event.kind}: {event.text}")
        self.events += progress.events
        self.keep(progress.record)

    def wait_for(self, condition: Callable[[], object], timeout_s: float | None = None) -> bool:
        """Follow the turn until the condition holds, also after the turn's end."""
        deadline = time.monotonic() + (
            self._rig.limits.timeout_s if timeout_s is None else timeout_s
        )
        while not condition():
            if time.monotonic() > deadline:
                return False
            began = time.monotonic()
            self.poll(_POLL_S)
            if not condition():
                time.sleep(max(0, began + _POLL_S / 2 - time.monotonic()))
        return True

    def wait(self) -> "Turn":
        """Follow the turn to its end. One that hangs makes the scenario inconclusive."""
        has_ended = self.wait_for(lambda: self.has_ended)
        self._rig.bench.count_turn(hung=not has_ended)
        if not has_ended:
            limit = self._rig.limits.timeout_s
            raise Inconclusive(f"the backend hung: after {limit:g} s {self.trouble}")
        self.poll()
        return self

    def cancel(self) -> ExecutionRecord:
        self._rig.note("check", "cancels")
        return self.keep(self._adapter.facet(Cancel).cancel(self.request.turn_id))


def in_brief(record: ExecutionRecord) -> str:
    """The facts of a record that bear on whether work may still run."""
    facts = [f"turn {record.local_turn_state}"]
    if record.execution_owner == "remote":
        facts += [f"remote {record.remote_terminal_state}"]
        facts += [f"cancel ack {record.remote_cancel_ack}"] * record.cancel_requested
    return ", ".join([*facts, f"work stopped: {record.work_stopped}"])
