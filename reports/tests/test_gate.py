from pathlib import Path

import pytest

DENIED = 'require = { "tools.direct-call" = "denied" }'


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ({}, 0),
        ({"observed": "instruction-only"}, 0),
        ({"observed": "instruction-only", "outcome": "fail", "claim": "denied"}, 1),
        ({"outcome": "unsupported"}, 0),
        ({"outcome": "inconclusive"}, 0),
        ({"outcome": "error"}, 3),
        ({"id": "cancel.honest-state", "outcome": "inconclusive"}, 3),
        ({"id": "cancel.foreground", "outcome": "inconclusive"}, 3),
    ],
)
def test_the_default_policy_asks_only_for_the_truth(gate, made, result, code):
    assert gate(None, made.result("tools.sub-agent"), made.result(**result)).code == code


def test_nothing_to_judge_is_never_a_pass(gate, made):
    assert gate("").code == 3
    assert gate("", made.report()).code == 3
    assert gate("", made.result(outcome="unsupported")).code == 3
    unfinished = gate("", made.report(made.result(), problem="The install failed."))
    assert unfinished.code == 3
    assert "The install failed." in unfinished.out


@pytest.mark.parametrize(
    ("need", "observed", "code"),
    [
        ("denied", "denied", 0),
        ("denied", "instruction-only", 1),
        ("instruction-only", "denied", 0),
        ("instruction-only", "instruction-only", 0),
        ("instruction-only", "unrestricted", 1),
        ("best", "denied", 0),
        ("best", "instruction-only", 1),
    ],
)
def test_a_need_is_the_least_word(gate, made, need, observed, code):
    policy = f'require = {{ "tools.direct-call" = "{need}" }}'
    assert gate(policy, made.result(observed=observed)).code == code


@pytest.mark.parametrize("word", ["best", "unrestricted"])
@pytest.mark.parametrize(
    "result",
    [
        {"outcome": "unsupported"},
        {"outcome": "inconclusive"},
        {"outcome": "inconclusive", "observed": "denied"},
        {"outcome": "error"},
        {"evidence": "simulated"},
        {"evidence": "reference"},
        {"id": "cancel.foreground"},
    ],
)
def test_only_proof_meets_a_need(gate, made, result, word):
    policy = f'require = {{ "tools.direct-call" = "{word}" }}'
    ran = gate(policy, made.result("tools.sub-agent"), made.result(**result))
    assert ran.code == 1
    assert "tools.direct-call: The policy needs" in ran.out


def test_the_least_grade_is_set_for_the_policy_or_for_one_need(gate, made):
    simulated = made.result(evidence="simulated")
    assert gate(DENIED, made.result(evidence="live")).code == 0
    assert gate(f'evidence = "live"\n{DENIED}', made.result()).code == 1
    assert gate(f'evidence = "simulated"\n{DENIED}', simulated).code == 0
    own = 'require."tools.direct-call" = { word = "denied", evidence = "simulated" }'
    assert gate(own, simulated).code == 0


def test_a_pattern_notices_a_check_that_did_not_run(gate, made):
    ran = gate('require = { "tools.*" = "best" }', made.result())
    assert ran.code == 1
    assert "MISSING  tools.sub-agent" in ran.out


def test_a_pattern_with_a_word_covers_the_requirements_that_have_it(gate, made):
    assert gate('require = { "*" = "stopped" }', made.result("cancel.foreground")).code == 0
    survived = made.result("cancel.foreground", "work-survived")
    assert gate('require = { "*" = "stopped" }', survived).code == 1


@pytest.mark.parametrize("key", ['"tools.sub-agent"', "tools.sub-agent"])
def test_an_id_overrides_a_pattern_wherever_it_stands(gate, made, key):
    policy = f'[policy.require]\n{key} = "any"\n"tools.*" = "best"'
    assert gate(policy, made.result(), made.result("tools.sub-agent", "unrestricted")).code == 0


def test_needs_for_some_backends_leave_the_others_alone(gate, made):
    policy = '[policy.require_of."codex*"]\n"tools.direct-call" = "denied"'
    weak = made.result(observed="unrestricted")
    assert gate(policy, made.report(weak, name="claude-code")).code == 0
    assert gate(policy, made.report(weak, name="codex:exec")).code == 1


def test_a_backend_whose_report_is_missing_fails_the_gate(gate, made):
    policy = 'backends = ["agent", "codex", "outside-adapter"]'
    ran = gate(policy, made.result())
    assert ran.code == 1
    assert "codex: 1 missing" in ran.out
    assert "outside-adapter: 1 missing" in ran.out
    assert gate(policy, made.result(), options=["--backend", "agent"]).code == 0
    assert gate(policy, made.result(), options=["--backend", "codex"]).code == 1
    assert gate('backends = ["agent@2.0"]', made.result()).code == 1
    assert gate('backends = ["agent@latest"]', made.result()).code == 0


def test_reports_of_several_jobs_add_up_and_the_worst_repeat_counts(gate, made):
    policy = 'require = { "tools.*" = "best" }'
    parts = [made.report(made.result()), made.report(made.result("tools.sub-agent"), day=2)]
    assert gate(policy, *parts).code == 0
    for day in (1, 3):
        bad = made.report(made.result("tools.sub-agent", "unrestricted"), day=day)
        assert gate(policy, *parts, bad).code == 1


def test_a_new_requirement_does_not_break_a_pinned_policy(gate, tck, made, kit_words):
    old = [made.result(), made.result("tools.sub-agent")]
    assert gate('require = { "tools.*" = "best" }', *old).code == 0
    assert tck("pin").code == 0

    kit_words |= dict.fromkeys(["tools.new", "tools.newer", "fresh.suite"], ("good", "bad"))
    new = [made.result("tools.new", "bad", "fail"), made.result("fresh.suite", outcome="error")]
    ran = gate(None, *old, *new)
    assert ran.code == 0
    assert "NOT PINNED  tools.new" in ran.out
    assert gate(None, made.result(observed="unrestricted"), old[1], *new).code == 1
    assert gate(None, *new).code == 1

    assert "added tools.new" in tck("pin").out
    assert gate(None, *old, *new).code == 1


def test_the_pin_tells_of_a_revised_check_and_never_hides_a_named_requirement(gate, made):
    policy = f'{DENIED}\npinned = {{ "tools.sub-agent" = 1 }}'
    revised = made.result("tools.sub-agent", "unrestricted", "fail", revision=2)
    ran = gate(policy, made.result(observed="unrestricted"), revised)
    assert "UNMET  tools.direct-call" in ran.out
    assert "revision 2, and the pin at 1" in ran.out


def known(requirement="tools.direct-call", observed="denied", backend="agent", more=""):
    return (
        f'[[policy.known_failures]]\nbackend = "{backend}"\nrequirement = "{requirement}"\n'
        f'observed = "{observed}"\nreason = "r"\n{more}\n'
    )


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("requires = {}", "Did you mean 'require'?"),
        ('extends = "unatended"', "Did you mean 'unattended'?"),
        ('evidence = "Runtime"', "Did you mean 'runtime'?"),
        ('require = { "tools.direct_call" = "denied" }', "Did you mean 'tools.direct-call'?"),
        ('require = { "tool.*" = "best" }', "Did you mean 'tools.*'?"),
        ('require = { "tools" = "best" }', "Did you mean 'tools.*'?"),
        ('require = { "tools.direct-call" = "deny" }', "Did you mean 'denied'?"),
        ('require = { "tools.direct-call" = true }', "should be a word in quotes"),
        ('require = { "tools.*" = { word = "best", evidenc = "live" } }', "mean 'evidence'?"),
        ('require = { "tools.sub-agent" = "any", tools.sub-agent = "best" }', "given twice"),
        ('backends = ["claude_code"]', "Did you mean 'claude-code'?"),
        ('backends = "codex"', "should be a list"),
        ('require_of.codx = { "tools.*" = "best" }', "Did you mean 'codex'?"),
        ('pinned = { "tools.direct" = 1 }', "Did you mean 'tools.direct-call'?"),
        ("pinned = {}", "nothing would be judged"),
        (known(requirement="tools.subagent"), "Did you mean 'tools.sub-agent'?"),
        (known(observed="unrestrictd"), "Did you mean 'unrestricted'?"),
        (known(backend="Codex"), "Did you mean 'codex'?"),
        (known(more="expire = 2030-01-01"), "Did you mean 'expires'?"),
        (known(more="expires = 86400"), "should be a date"),
        (known() + known(), "2 times"),
    ],
)
def test_a_mistake_is_refused_with_the_nearest_right_name(gate, made, policy, message):
    ran = gate(policy, made.result())
    assert (ran.code, ran.out) == (2, "")
    assert "harness-tck.toml" in ran.err
    assert message in ran.err


def test_a_mistaken_option_is_refused(gate, made):
    for options, message in [
        (["--policy", "unatended"], "'unattended'"),
        (["--backend", "agnet"], "'agent'"),
        (["--config", "nowhere.toml"], "nowhere.toml"),
    ]:
        ran = gate(None, made.result(), options=options)
        assert ran.code == 2
        assert message in ran.err


def test_a_bom_and_crlf_read_the_same(gate, made):
    weak = made.result(observed="unrestricted")
    clean = gate(DENIED, weak)
    Path("harness-tck.toml").write_bytes(f"\ufeff[policy]\r\n{DENIED}\r\n".encode())
    assert gate(None, weak) == clean
    assert clean.code == 1
