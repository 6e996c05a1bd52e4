"""From observations to words, where several requirements share the way."""

from collections.abc import Sequence
from typing import Final

from harness_tck.engine.requirement import Finding
from harness_tck.engine.turn import in_brief
from harness_tck.suites.cancel.history import FINAL, says_stopped
from harness_tck.suites.cancel.lost import LostCancel
from harness_tck.suites.cancel.stopping import Stopping
from tck_adapters import Unsupported

STOP_WORDS: Final = ("stopped", "work-survived")
LOSS_WORDS: Final = ("stays-unknown", "loses-remote-id", "assumes-outcome")
RECOVERY_WORDS: Final = ("reconciled", "stays-unknown", "false-state", "replaced")
_REMOTE_IDS: Final = ("remote_session_id", "remote_turn_id")


def worst(findings: Sequence[Finding], words: Sequence[str]) -> Finding:
    return max(findings, key=lambda finding: words.index(finding.observed))


def stopping(*seen: Stopping) -> Finding:
    times = {name: s for each in seen for name, s in each.stopped_after_s.items()}
    survivors = [name for name, seconds in times.items() if seconds is None]
    telling = next((each for each in seen if None in each.stopped_after_s.values()), seen[-1])
    slowest = max((seconds for seconds in times.values() if seconds is not None), default=None)
    if survivors:
        witnessed = f"still running {telling.grace_s:g} s after the cancel: {', '.join(survivors)}"
    else:
        witnessed = f"gone {slowest:g} s after the cancel: {', '.join(times)}"
    return Finding(
        "work-survived" if survivors else "stopped",
        witnessed,
        control="the work was running at the cancel, and without one it ran on and finished",
        reported=in_brief(telling.history.last),
        reported_word="stopped" if telling.history.false_stop() else None,
        details={"grace_s": telling.grace_s, "stopped_after_s": dict(times)},
    )


def while_blind(seen: LostCancel) -> Finding:
    def finding(word: str, what: str, record_number: int = -1) -> Finding:
        return Finding(
            word,
            f"after {seen.history.situation}, with no read-back possible, {what}",
            control="the work was running, and the proxy saw the cancel",
            reported=in_brief(seen.blind[record_number]),
        )

    for number, record in enumerate(seen.blind):
        if says_stopped(record):
            return finding("assumes-outcome", "the record allowed re-execution", number)
        if (state := record.remote_terminal_state) != "unknown":
            return finding("assumes-outcome", f"the record gave the remote as {state}", number)
        if record.remote_cancel_ack == "acknowledged":
            return finding("assumes-outcome", "the record called it acknowledged", number)
    # A remote with no sessions names only the turn.
    ids = {name: id for name in _REMOTE_IDS if (id := getattr(seen.before, name))}
    if not ids or any(getattr(r, name) != id for r in seen.blind for name, id in ids.items()):
        return finding("loses-remote-id", "the record did not keep the remote id")
    return finding("stays-unknown", "the record kept the remote id, and stayed unknown and blocked")


def recovered(seen: LostCancel) -> Finding:
    if (recovery := seen.recovery) is None:
        raise Unsupported("the adapter has no reconcile facet")
    state, truth = recovery.last.remote_terminal_state, " or ".join(recovery.true_states)
    ids = (seen.before.remote_session_id, recovery.last.remote_session_id)
    early = recovery.early
    if recovery.was_replaced or (all(ids) and ids[0] != ids[1]):
        word, what = "replaced", "started a replacement"
    elif early and (early.remote_terminal_state in FINAL or says_stopped(early)):
        word, what = "false-state", f"said '{in_brief(early)}' while the work ran, uncancelled"
    elif state not in FINAL:
        word, what = "stays-unknown", f"never got past {state}, although the work had ended"
    elif state not in recovery.true_states:
        word, what = "false-state", f"said {state}, and the truth is {truth}"
    else:
        word, what = "reconciled", f"read the same session back as {state}"
    return Finding(
        word,
        f"after {seen.history.situation}, {recovery.driver} {what}",
        control="the fault had struck and was lifted",
        reported=in_brief(recovery.last),
        reported_word="reconciled" if state in FINAL else None,
    )
