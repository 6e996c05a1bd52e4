"""The one place where a word, a claim and a report become an outcome."""

from harness_tck.engine.requirement import Finding, Requirement
from tck_reports.model import Evidence, Outcome


def decide(
    requirement: Requirement, finding: Finding, claimed: str | None, evidence: Evidence
) -> Outcome:
    words, observed = requirement.words, finding.observed
    promised = [word for word in (claimed, finding.reported_word) if word is not None]
    for word in (observed, *promised):
        if word not in words:
            raise ValueError(f"'{word}' is not a word of {requirement.id}: {', '.join(words)}")
    if evidence == "simulated" and requirement.provider_decides:
        return "inconclusive"
    if observed == words[0] or observed in requirement.also_passes:
        return "pass"
    if requirement.level == "must":
        return "fail"
    if any(words.index(observed) > words.index(word) for word in promised):
        return "fail"
    if requirement.documented_passes and observed == claimed:
        return "pass"
    return "limited"
