"""The fixed cases of each rule. The model says what each step must give."""

from harness_tck.suites.ledger.driver import FLAWS, Step

_VERBS = ("heartbeat", "completion", "failure")

_ONE: Step = ("add", [("build", ())])
_CHAIN: Step = ("add", [("build", ()), ("build", (0,)), ("build", (1,))])
_JOIN: Step = ("add", [("build", ()), ("build", ()), ("build", (0, 1))])
_MIXED: Step = ("add", [("review", ()), *[("build", ())] * 9, ("review", ())])
_LAPSE: Step = ("wait", 120)
_SWEEP: Step = ("sweep",)
_DONE: Step = ("act", "completion")
_FAIL: Step = ("act", "failure")
_CLAIM: Step = ("claim", "ann")
_SLOTS: Step = ("dispatch", {"ann": "build", "bob": "review", "cy": "build", "di": "build"})


def _grab(position: int) -> list[Step]:
    """Every way of getting a task."""
    return [("claim", "bob", position), ("claim", "bob"), ("dispatch", {"cy": "build"})]


CASES: dict[str, list[list[Step]]] = {
    "one-holder": [[_ONE, _CLAIM, *_grab(0), _CLAIM, ("wait", 90), *_grab(0), _DONE, *_grab(0)]],
    "stale-holder": [
        case
        for verb in _VERBS
        for case in (
            [_ONE, _CLAIM, _LAPSE, _SWEEP, ("act", verb)],
            [_ONE, _CLAIM, _LAPSE, _SWEEP, ("claim", "bob"), ("act", verb, 1), _DONE],
            [_ONE, _CLAIM, _LAPSE, _SWEEP, _CLAIM, ("act", verb, 1), _DONE],
            [_ONE, _CLAIM, _DONE, ("act", verb)],
        )
    ],
    "lapsed-holder": [
        [_ONE, _CLAIM, ("wait", 90), _DONE, _ONE, _CLAIM, _LAPSE, ("act", verb)] for verb in _VERBS
    ],
    "recovery": [
        [_ONE, _CLAIM, ("wait", 90), _SWEEP, ("wait", 30), _SWEEP, ("claim", "bob"), _DONE],
        [_ONE, _CLAIM, ("wait", 90), ("act", "heartbeat"), ("wait", 90), _SWEEP, _LAPSE, _SWEEP],
    ],
    "dependency-order": [
        [_CHAIN, _CLAIM, *_grab(1), _DONE, _CLAIM, *_grab(2), _DONE, _CLAIM],
        [_JOIN, _CLAIM, _CLAIM, _DONE, *_grab(2), ("act", "completion", 1), _CLAIM],
    ],
    "failure-blocks": [
        [_CHAIN, _CLAIM, _FAIL, *_grab(0), *_grab(1), *_grab(2), ("retry",), _CLAIM, _DONE, _CLAIM]
    ],
    "attempt-limit": [[("add", [("build", ())], 2), *[_CLAIM, _LAPSE, _SWEEP] * 2, *_grab(0)]],
    "dispatch": [[_MIXED, *[_SLOTS, *[("act", "completion", n) for n in range(4)]] * 2, _SLOTS]],
    "atomic-plans": [[_JOIN, ("add_flawed", flaw), _CHAIN] for flaw in FLAWS],
    "audit-trail": [
        [
            _ONE,
            _CLAIM,
            _LAPSE,
            _SWEEP,
            ("claim", "bob"),
            _FAIL,
            ("retry",),
            _CLAIM,
            _DONE,
            ("reopen",),
        ]
    ],
}

FEATURE_OF = {
    "lapsed-holder": "deadlines",
    "dependency-order": "dependencies",
    "failure-blocks": "dependencies",
    "attempt-limit": "attempt-limit",
    "dispatch": "dispatch",
    "atomic-plans": "dependencies",
    "audit-trail": "history",
}
