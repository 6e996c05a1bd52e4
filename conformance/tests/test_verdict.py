from dataclasses import replace

import pytest

from harness_tck.engine.requirement import Finding, Requirement
from harness_tck.engine.verdict import decide

CAPABILITY = Requirement(
    "s.r", "", ("best", "middle", "worst"), (), None, "capability", 1, (), False, True
)
MUST = replace(CAPABILITY, level="must")
DOCUMENTED = replace(CAPABILITY, documented_passes=True)
LENIENT = replace(MUST, also_passes=("middle",))


@pytest.mark.parametrize(
    ("requirement", "observed", "claimed", "reported", "outcome"),
    [
        (CAPABILITY, "best", None, None, "pass"),
        (CAPABILITY, "best", "worst", "worst", "pass"),
        (CAPABILITY, "middle", None, None, "limited"),
        (CAPABILITY, "middle", "middle", None, "limited"),
        (CAPABILITY, "middle", "worst", "worst", "limited"),
        (CAPABILITY, "middle", "best", None, "fail"),
        (CAPABILITY, "worst", "middle", None, "fail"),
        (CAPABILITY, "middle", None, "best", "fail"),
        (CAPABILITY, "middle", "worst", "best", "fail"),
        (MUST, "best", None, None, "pass"),
        (MUST, "middle", "middle", None, "fail"),
        (LENIENT, "middle", None, None, "pass"),
        (LENIENT, "worst", None, None, "fail"),
        (DOCUMENTED, "middle", "middle", None, "pass"),
        (DOCUMENTED, "middle", None, None, "limited"),
        (DOCUMENTED, "middle", "worst", None, "limited"),
        (DOCUMENTED, "worst", "middle", None, "fail"),
        (DOCUMENTED, "middle", "middle", "best", "fail"),
    ],
)
def test_word_claim_and_report_give_the_outcome(requirement, observed, claimed, reported, outcome):
    finding = Finding(observed, "", reported_word=reported)
    assert decide(requirement, finding, claimed, "runtime") == outcome


@pytest.mark.parametrize(("observed", "of_the_adapter"), [("best", "pass"), ("worst", "fail")])
def test_a_simulator_shows_only_what_the_adapter_decides(observed, of_the_adapter):
    finding = Finding(observed, "")
    assert decide(MUST, finding, None, "simulated") == "inconclusive"
    assert (
        decide(replace(MUST, provider_decides=False), finding, None, "simulated") == of_the_adapter
    )


@pytest.mark.parametrize(("observed", "claimed"), [("typo", None), ("best", "typo")])
def test_an_unknown_word_is_no_verdict(observed, claimed):
    with pytest.raises(ValueError, match=r"'typo' is not a word of s\.r: best, middle, worst"):
        decide(CAPABILITY, Finding(observed, ""), claimed, "runtime")
