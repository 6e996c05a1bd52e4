import sys

from hypothesis import strategies

from harness_tck.engine.properties import falsify

CASES = """
import sys
from hypothesis import strategies
from harness_tck.engine.properties import falsify
if sys.argv[1:]:
    import constants
falsify(strategies.integers(), print, run_seed=7, examples=300)
"""


def test_a_seed_gives_the_same_cases_whatever_else_is_loaded(kit):
    kit.write("constants.py", f"NUMBERS = {list(range(1000, 1100))}")
    kit.write("cases.py", CASES)
    alone, beside = (kit.run([sys.executable, "cases.py", *more]).stdout for more in ([], ["x"]))
    assert len(alone.split()) == 300
    assert alone == beside


def test_the_smallest_failing_case_is_found():
    def fault_in(number):
        return "too big" if number > 9 else None

    assert falsify(strategies.integers(0, 99), fault_in, run_seed=0, examples=50) == (10, "too big")
