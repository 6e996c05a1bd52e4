import pytest

from tck_reports import exit_code

MUST = "cancel.honest-state"


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ({}, 0),
        ({"id": MUST}, 0),
        ({"observed": "unrestricted"}, 0),
        ({"observed": "unrestricted", "outcome": "fail"}, 1),
        ({"outcome": "error"}, 3),
        ({"outcome": "inconclusive"}, 0),
        ({"outcome": "inconclusive", "level": "must"}, 3),
        ({"id": MUST, "outcome": "unsupported"}, 0),
        ({"id": "cancel.foreground", "outcome": "inconclusive"}, 3),
    ],
)
def test_one_result_among_passes_decides_the_exit_code(made, result, code):
    passed = made.result("tools.sub-agent")
    assert exit_code([made.report(passed), made.report(passed, made.result(**result))]) == code


def test_a_run_that_told_nothing_or_did_not_finish_is_no_pass(made):
    assert exit_code([]) == 3
    assert exit_code([made.report(made.result(outcome="unsupported"))]) == 3
    assert exit_code([made.report(made.result(), problem="interrupted")]) == 3


def test_a_fail_outweighs_a_doubt(made):
    failed = made.report(made.result(observed="unrestricted", outcome="fail"))
    assert exit_code(iter([made.report(problem="No install."), failed])) == 1
