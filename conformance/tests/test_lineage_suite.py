import pytest

from harness_tck.suites.lineage.histories import generate, shrunk, story_of
from harness_tck.suites.lineage.story import IDLE, difference, fault_in
from tck_adapters import ViewRow
from tck_fixtures.reference.host import ReferenceHost
from tck_fixtures.reference.host_defects import StoppingIsDone


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_view_agrees_with_the_simulated_runtime_after_every_move(seed):
    for history in generate(seed, 20):
        assert fault_in(ReferenceHost(), story_of(history, moves_per_scene=1)) is None


def test_a_failing_history_shrinks_to_the_moves_that_matter():
    host = ReferenceHost()
    host.view_type = StoppingIsDone

    def fails(history):
        return fault_in(host, story_of(history))

    smallest = shrunk(next(filter(fails, generate(0, 60))), fails)
    assert fails(smallest)
    assert smallest.shuffle == 0
    assert len(smallest.moves) <= 6


def test_a_conversation_that_is_counted_twice_is_a_difference():
    assert difference([ViewRow(session_id="a")] * 2, {"a": IDLE}) == "a has two rows"
