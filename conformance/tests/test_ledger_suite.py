"""The selftest covers the verdicts. These show that the search finds faults unaided."""

from types import SimpleNamespace

import pytest

from harness_tck.suites.ledger.machine import search
from tck_fixtures.reference import ledger_defects


@pytest.mark.parametrize(
    ("defect", "rule"),
    [
        (ledger_defects.TrustsNames, "stale-holder"),
        (ledger_defects.ExpiresOnlyWhenSwept, "lapsed-holder"),
        (ledger_defects.KeepsHalfAPlan, "atomic-plans"),
        (ledger_defects.ForgetsOldAttempts, "audit-trail"),
    ],
)
def test_the_state_machine_finds_a_fault_and_tells_it_in_few_steps(tmp_path, defect, rule):
    ledger = defect()
    ledger.open(SimpleNamespace(workspace=tmp_path))
    for seed in range(20):  # a new release of hypothesis may draw other steps for a seed
        if story := search(ledger, seed, examples=15)[1]:
            break
    ledger.close()
    assert story.rule == rule
    assert len(story.lines) <= 8
