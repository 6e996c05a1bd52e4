"""What a scenario is given to drive a backend with."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from harness_tck.engine.bench import Bench, Observed, elapsed_since
from harness_tck.engine.requirement import Scenario
from harness_tck.engine.transcript import Source, Transcript
from harness_tck.engine.trial import Trial
from tck_adapters import Unsupported
from tck_fixtures.waiting import wait_for

T = TypeVar("T")


class Rig:
    """One scenario's view of the backend. It holds one of the run's job slots."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.bench = bench
        self.description = bench.description
        self.limits = bench.limits
        self.own = bench.subject.own
        self.transcripts = [Transcript(name)]

    @property
    def is_scripted(self) -> bool:
        """Whether the backend's model is the scripted one."""
        return self.description.stimulus == "scripted" and not self.bench.launcher.target.live

    def note(self, source: Source, text: str) -> None:
        """Add a line to the transcript in the report."""
        self.transcripts[0].note(source, text)

    def need(self, *facets: str) -> None:
        for facet in facets:
            if facet not in self.description.facets:
                raise Unsupported(f"the adapter has no {facet} facet")

    @contextlib.contextmanager
    def trial(self, facet: str = "turns", *, deployed: bool = True) -> Iterator[Trial]:
        """A fresh HOME and workspace. On leaving, what the backend left running is ended.

        The user's own files, if any, are in place unless `deployed` is false.
        """
        self.need(facet)
        self.bench.ensure_responsive()
        with contextlib.closing(Trial(self, deployed)) as trial:
            yield trial

    @contextlib.contextmanager
    def idle(self, may_queue: bool = False) -> Iterator[None]:
        """Lend the job slot to another scenario during a wait, and go on as soon as that ends."""
        self.bench.slots.release()
        try:
            yield
        finally:
            self.bench.slots.acquire(at_once=not may_queue)

    def watch(self, condition: Callable[[], object], timeout_s: float) -> float | None:
        """Wait without the job slot. How long `condition()` took to come true, or None."""
        if condition():
            return 0.0
        began = time.monotonic()
        with self.idle():
            return elapsed_since(began) if wait_for(condition, timeout_s) else None

    def observe(self, scenario: Scenario[T]) -> T:
        """The observation of another scenario, which runs only once."""
        with self.idle(may_queue=True):
            observed = observe(self.bench, scenario)
        self.transcripts += observed.transcripts
        if observed.error:
            raise observed.error
        value: T = observed.value
        return value


def observe(bench: Bench, scenario: Scenario[Any]) -> Observed:
    future, is_mine = bench.claim(scenario)
    if is_mine:
        with bench.slots:
            rig, began = Rig(bench, scenario.name), time.monotonic()
            value, error = None, None
            try:
                value = scenario.drive(rig, *scenario.args, **dict(scenario.kwargs))
            except Exception as raised:
                error = raised
            except BaseException as interruption:
                future.set_exception(interruption)
                raise
        future.set_result(Observed(value, error, tuple(rig.transcripts), elapsed_since(began)))
    return future.result()
