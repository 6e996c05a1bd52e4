"""Which entry excuses which result, and what the gate says of each."""

import pytest

NEEDED = 'require = { "tools.direct-call" = "denied" }\n'
WEAK = {"observed": "instruction-only"}
UNTOLD = {"outcome": "inconclusive"}


def known(observed, more="", backend="agent", requirement="tools.direct-call"):
    return (
        f'[[policy.known_failures]]\nbackend = "{backend}"\nrequirement = "{requirement}"\n'
        f'observed = "{observed}"\nreason = "Why."\n{more}\n'
    )


def test_an_inconclusive_must_is_a_doubt_even_where_its_suite_was_told(gate, made):
    told = made.result("tools.sub-agent", level="must")
    assert gate("", told).code == 0
    assert gate("", told, made.result(level="must", **UNTOLD)).code == 3


def test_one_job_judges_only_its_own_backends_and_their_entries(gate, made):
    weak, policy = made.result(**WEAK), NEEDED + known("instruction-only", backend="agent@1.0")
    reports = [made.report(weak), made.report(made.result(), name="claude-code")]
    reports.append(made.report(weak, name="codex"))
    assert gate(policy, *reports).code == 1
    options = ["--backend", "agent", "--backend", "claude-code"]
    assert gate(policy, *reports, options=options).code == 0
    assert "MATCHES NOTHING" in gate(policy, reports[1], options=["--backend", "agent@1.0"]).out
    stale = known("unrestricted", backend="agent@1.0", requirement="tools.sub-agent")
    assert gate(policy + stale, *reports, options=options).code == 1


def test_an_entry_for_one_version_overrides_one_for_all(gate, made):
    policy = NEEDED + known("unrestricted", backend="agent@2") + known("instruction-only")
    worse = made.report(made.result(observed="unrestricted"), version="2")
    assert gate(policy, made.report(made.result(**WEAK)), worse).code == 0


def test_a_known_failure_that_passes_in_one_repeat_is_not_yet_fixed(gate, made):
    repeats = made.report(made.result(**WEAK)), made.report(made.result(), day=2)
    assert gate(NEEDED + known("instruction-only"), *repeats).code == 0


@pytest.mark.parametrize(("evidence", "code"), [("simulated", 0), ("reference", 1)])
def test_an_entry_excuses_only_the_grade_that_it_names(gate, made, evidence, code):
    policy = NEEDED + known("denied", 'evidence = "simulated"')
    assert gate(policy, made.result(evidence=evidence)).code == code


@pytest.mark.parametrize(
    ("listed", "result", "code", "status"),
    [
        ("inconclusive", UNTOLD, 0, "KNOWN FAILURE"),
        ("unsupported", {"outcome": "unsupported"}, 1, "NOW PASSES"),
        ("instruction-only", WEAK, 1, "NOW PASSES"),
        ("instruction-only", UNTOLD, 1, "FAILS IN A NEW WAY"),
    ],
)
def test_an_entry_for_what_the_policy_does_not_need(gate, made, listed, result, code, status):
    ran = gate(known(listed), made.result(**result), made.result("cancel.foreground"))
    assert ran.code == code
    assert f"{status}  tools.direct-call" in ran.out


def test_a_known_failure_still_shows_that_its_suite_was_told(gate, made):
    results = made.result(**WEAK), made.result("tools.sub-agent", **UNTOLD)
    assert gate(NEEDED + known("instruction-only"), *results).code == 0


def test_a_need_is_not_met_by_a_report_that_lacks_its_word(gate, made):
    assert gate(NEEDED, made.result(words=("good", "bad"))).code == 1


def test_a_run_that_did_not_finish_is_one_doubt(gate, made):
    assert "1 could not tell" in gate("", made.report(problem="No install.")).out


@pytest.mark.parametrize(
    ("policy", "result", "message"),
    [
        ('require = { "tools.*" = "best" }', WEAK, "direct-call: The policy needs denied with"),
        ('require = { "*" = "instruction-only" }', UNTOLD, "needs instruction-only with runtime"),
        ("", WEAK | {"outcome": "fail", "level": "must"}, "A must is broken."),
        ("", WEAK | {"outcome": "fail", "claim": "denied"}, "The claim is denied."),
        ("", WEAK | {"outcome": "fail", "claim": "instruction-only"}, "reported more than was so"),
        (NEEDED + known("instruction-only"), WEAK, "Listed as instruction-only: Why."),
        (NEEDED + known("instruction-only", "expires = 2999-01-01"), WEAK, "until 2999-01-01: "),
    ],
)
def test_a_finding_gives_its_cause(gate, made, policy, result, message):
    assert message in gate(policy, made.result(**result)).out


def test_a_mistaken_entry_is_named_by_its_place(gate, made):
    ran = gate(known("denied") + known("deny", backend="codex"), made.result())
    assert "known_failures[2]" in ran.err
