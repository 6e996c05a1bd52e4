from types import SimpleNamespace

import pytest

from harness_tck.registry import suite_questions
from harness_tck.selftest import faults_of_defect, gaps
from tck_fixtures.defects import Defect


@pytest.mark.parametrize("suite", suite_questions())
def test_sound_backends_pass_and_each_defect_gets_exactly_its_verdicts(kit, suite):
    done = kit("selftest", "--suite", suite)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok    defect:" in done.stdout


def results(**outcomes):
    return {id: SimpleNamespace(id=id, outcome=o, witnessed="") for id, o in outcomes.items()}


def test_a_requirement_that_no_defect_trips_is_a_gap():
    defects = [Defect("d", "", "", {"a": "fail", "b": "inconclusive"})]
    assert list(gaps({"a", "b"}, [results(a="unsupported", b="pass")], defects)) == [
        "no sound backend passes a",
        "no seeded defect trips b",
    ]


def test_a_defect_that_trips_more_or_less_than_it_should_is_wrong():
    defect, sound = Defect("d", "", "", {"a": "fail"}), results(a="pass", b="pass")
    assert not list(faults_of_defect(defect, results(a="fail", b="pass"), sound))
    assert len(list(faults_of_defect(defect, results(a="pass", b="fail"), sound))) == 2
