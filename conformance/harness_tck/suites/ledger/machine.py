"""A hypothesis state machine that searches for steps after which ledger and model disagree."""

from collections.abc import Sequence

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from harness_tck.engine.properties import seeded_settings
from harness_tck.suites.ledger.driver import FLAWS, ROLES, Driver, Step, Story
from tck_adapters import TaskLedger

_AGENTS = st.sampled_from(["ann", "bob"])
_ROLES = st.sampled_from(ROLES)
_SHAPES = st.lists(
    st.tuples(_ROLES, st.sampled_from([(), (0,), (1,), (0, 1)])), min_size=1, max_size=3
)
_ATTEMPTS = st.sampled_from([9, 2])


def search(ledger: TaskLedger, run_seed: int, examples: int) -> tuple[int, Story | None]:
    """How many steps were taken, and the shortest story found that ends in a breach."""
    taken: list[Step] = []
    found: list[tuple[list[Step], Story]] = []
    errors: list[Exception] = []

    class Machine(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.steps: list[Step] = []
            self.driver: Driver | None = None

        def take(self, *step: object) -> None:
            # Nothing is raised: a ledger that is not repeatable would only make hypothesis object.
            if found or errors:
                return
            self.steps.append(step)
            taken.append(step)
            try:
                self.driver = self.driver or Driver(ledger, audited=True)
                if (story := self.driver.play([step])).breach:
                    found.append((self.steps, story))
            except Exception as error:
                errors.append(error)

        @initialize(shapes=_SHAPES, attempts=_ATTEMPTS)
        def begin(self, shapes: object, attempts: int) -> None:
            self.take("add", shapes, attempts)
            self.take("claim", "ann")

        @rule(shapes=_SHAPES, attempts=_ATTEMPTS)
        def add(self, shapes: object, attempts: int) -> None:
            self.take("add", shapes, attempts)

        @rule(agent=_AGENTS, position=st.none() | st.integers(0, 5))
        def claim(self, agent: str, position: int | None) -> None:
            self.take("claim", agent, position)

        @rule(first=_ROLES, second=_ROLES)
        def dispatch(self, first: str, second: str) -> None:
            self.take("dispatch", {"ann": first, "bob": second})

        @rule(verb=st.sampled_from(["completion", "heartbeat", "failure"]), back=st.integers(0, 3))
        def act(self, verb: str, back: int) -> None:
            self.take("act", verb, back)

        @rule(seconds=st.sampled_from([120, 60]), sweeps=st.booleans())
        def wait(self, seconds: int, sweeps: bool) -> None:
            self.take("wait", seconds)
            if sweeps:
                self.take("sweep")

        @rule(step=st.sampled_from([("retry",), ("reopen",), *(("add_flawed", f) for f in FLAWS)]))
        def operate(self, step: Step) -> None:
            self.take(*step)

    run_state_machine_as_test(
        seed(run_seed)(Machine),
        settings=settings(seeded_settings(examples), phases=[Phase.generate]),
    )
    if errors:
        raise errors[0]
    return len(taken), shortened(ledger, *found[0]) if found else None


def shortened(ledger: TaskLedger, steps: Sequence[Step], story: Story) -> Story:
    """Drop steps, the last first, for as long as the same rule is still broken."""
    length = None
    while length != len(steps):
        length = len(steps)
        for position in reversed(range(length)):
            fewer = [*steps[:position], *steps[position + 1 :]]
            if (retold := Driver(ledger, audited=True).play(fewer)).rule == story.rule:
                steps, story = fewer, retold
    return story
