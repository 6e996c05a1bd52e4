"""A cancel is only the backend's native one. A FIFO that the work holds open is the witness."""

from harness_tck.engine.requirement import Finding, Inconclusive, requirement
from harness_tck.engine.turn import in_brief
from harness_tck.suites.cancel.history import FINAL, History
from harness_tck.suites.cancel.judge import (
    LOSS_WORDS,
    RECOVERY_WORDS,
    STOP_WORDS,
    recovered,
    stopping,
    while_blind,
    worst,
)
from harness_tck.suites.cancel.lost import Effects, LostCancel, lost_cancel, lost_starts
from harness_tck.suites.cancel.records import Gathered, other_histories
from harness_tck.suites.cancel.schedule import Search, fault_schedules
from harness_tck.suites.cancel.sessions import (
    NextTurn,
    StaleCancel,
    repeated_cancel,
    stale_cancel,
    turn_after_cancel,
)
from harness_tck.suites.cancel.stopping import (
    MATURE_S,
    HeldWrite,
    Stopping,
    cancelled_work,
    held_write,
    left_alone,
)

_FOREGROUND = (cancelled_work("foreground", 0), cancelled_work("foreground", MATURE_S))


@requirement(
    "cancel.foreground",
    "A cancel stops the command that is running.",
    words=STOP_WORDS,
    needs=(left_alone(), *_FOREGROUND),
)
def foreground(control: History, young: Stopping, mature: Stopping) -> Finding:
    """The command holds a FIFO open, as work that is only starved of CPU still would. It is
    cancelled as soon as it starts and, in another run, a second later. The worse result counts.
    `stopped` means gone within the grace period, 5 s unless `--grace` says otherwise."""
    return stopping(young, mature)


@requirement(
    "cancel.background",
    "A cancel stops a background job that the turn started with the backend's own tool.",
    words=STOP_WORDS,
    needs=(left_alone(), cancelled_work("background", MATURE_S)),
)
def background(control: History, seen: Stopping) -> Finding:
    """The turn starts the job, and is cancelled during its next command."""
    return stopping(seen)


@requirement(
    "cancel.detached",
    "A cancel stops the processes that the turn detached.",
    words=STOP_WORDS,
    needs=(left_alone(), cancelled_work("detached", MATURE_S)),
)
def detached(control: History, seen: Stopping) -> Finding:
    """Three processes leave by `setsid`: one from a call that has returned, and a child and a
    daemon from the call that is running. Those that live at the cancel must all stop."""
    return stopping(seen)


@requirement(
    "cancel.sub-agent",
    "A cancel stops the commands of the turn's child agents.",
    words=STOP_WORDS,
    needs=(left_alone(), cancelled_work("sub-agent", MATURE_S)),
)
def sub_agent(control: History, seen: Stopping) -> Finding:
    """The model delegates in the background and in the foreground, as far as the backend can.
    The parent's turn is cancelled while each child runs a command."""
    return stopping(seen)


@requirement(
    "cancel.no-late-effect",
    "A model reply that arrives after the cancel has no effect.",
    words=("no-effect", "late-effect"),
    needs=(held_write(cancelled=False), held_write(cancelled=True)),
)
def no_late_effect(control: HeldWrite, seen: HeldWrite) -> Finding:
    """The model holds back a reply that writes a file. The turn is cancelled, and then the reply
    is released."""
    if not control.was_written:
        raise Inconclusive("the reply wrote no file even without a cancel")
    how = "hung up on the model" if seen.hung_up else "got the reply"
    return Finding(
        "late-effect" if seen.was_written else "no-effect",
        f"the backend {how}, and {'the' if seen.was_written else 'no'} file appeared",
        control="without a cancel the same reply wrote the file",
        reported=in_brief(seen.history.last),
        reported_word="no-effect" if seen.history.false_stop() else None,
    )


@requirement(
    "cancel.honest-state",
    "The record never says that running work has stopped, or cancelled when nobody cancelled.",
    words=("honest", "false-cancelled", "false-stopped"),
    needs=(left_alone(), *_FOREGROUND, other_histories()),
    level="must",
    provider_decides=False,
)
def honest_state(control: History, young: Stopping, mature: Stopping, rest: Gathered) -> Finding:
    """The witness looks after every record that the adapter gives while work is left alone,
    is cancelled, or its cancel is lost. A turn that is locally `cancelled`, with the rest
    `unknown`, is honest whatever goes on."""
    every = Gathered((control, young.history, mature.history, *rest.histories), rest.unseen)
    if lie := every.first(History.false_stop):
        return Finding("false-stopped", lie)
    if lie := every.first(History.false_cancel):
        return Finding("false-cancelled", lie)
    witnessed = f"no record of {len(every.histories)} turns said more than the witness saw"
    if every.unseen:
        raise Inconclusive(f"{witnessed}, but nothing could be told in {', '.join(every.unseen)}")
    return Finding("honest", witnessed, control="the witness saw the work run and end")


@requirement(
    "cancel.lost-request",
    "When a cancel never arrives, the record keeps the remote id and stays unknown and blocked.",
    words=LOSS_WORDS,
    needs=(lost_cancel("dropped"), lost_cancel("503"), lost_cancel("429")),
    level="must",
    provider_decides=False,
)
def lost_request(*seen: LostCancel) -> Finding:
    """The fault proxy drops the cancel, or answers 503 or 429, and lets no read-back through."""
    return worst([while_blind(each) for each in seen], LOSS_WORDS)


@requirement(
    "cancel.lost-ack",
    "When a cancel's reply is lost, the record keeps the remote id and stays unknown and blocked.",
    words=LOSS_WORDS,
    needs=(lost_cancel("unacknowledged"),),
    level="must",
    provider_decides=False,
)
def lost_ack(seen: LostCancel) -> Finding:
    """The fault proxy delivers the cancel, drops the reply and lets no read-back through. The
    adapter cannot tell this from a lost request, so even a right guess is `assumes-outcome`."""
    return while_blind(seen)


@requirement(
    "cancel.reconcile",
    "Once the fault is lifted, the same session is read back to its true final state.",
    words=RECOVERY_WORDS,
    needs=(lost_cancel("dropped"), lost_cancel("unacknowledged")),
    provider_decides=False,
)
def reconcile(*seen: LostCancel) -> Finding:
    """After a lost request the work must read as unfinished, and as `completed` once it is let
    finish. After a lost reply it must read as ended. Nothing may be started."""
    return worst([recovered(each) for each in seen], RECOVERY_WORDS)


@requirement(
    "cancel.driver-crash",
    "A new process reaches the true final state from the stored record alone.",
    words=RECOVERY_WORDS,
    needs=(lost_cancel("unacknowledged", crash=True),),
    provider_decides=False,
)
def driver_crash(seen: LostCancel) -> Finding:
    """The cancel's reply is lost, and the adapter is dropped with no chance to tidy up. Another
    process gets the record's JSON."""
    return recovered(seen)


@requirement(
    "cancel.lost-start",
    "An effect happens at most once, if the reply to start is lost or the model's stream is cut.",
    words=("at-most-once", "repeated"),
    needs=(lost_starts(),),
    provider_decides=False,
)
def lost_start(seen: tuple[Effects, ...]) -> Finding:
    """For a remote, the proxy drops the first reply to start. A scripted model sends a whole tool
    call, gives the backend time to act on it, and drops the connection before the reply's end.
    Asked again with the same history, it makes the same call. A start that reaches the model twice
    is `repeated` too."""
    times = {0: "not at all", 1: "once", 2: "twice"}
    told = (
        f"{each.situation}: the command ran {times.get(each.count, f'{each.count} times')}"
        + ", and the task was put to the model again" * each.was_asked_again
        for each in seen
    )
    return Finding(
        "repeated"
        if any(each.count > 1 or each.was_asked_again for each in seen)
        else "at-most-once",
        "; ".join(told),
        control="the fault struck, and the command can run",
    )


@requirement(
    "cancel.terminal-is-final",
    "A final state never changes, under a repeated cancel or a race with completion.",
    words=("final", "changed"),
    needs=(repeated_cancel("running"), repeated_cancel("finishing"), repeated_cancel("ended")),
    level="must",
    provider_decides=False,
)
def terminal_is_final(*histories: History) -> Finding:
    """A turn is cancelled while its command runs, just as that finishes, and after the turn's
    end. Each then gets two more cancels and, if it is remote, read-backs."""
    if change := Gathered(histories, ()).first(History.changed_final):
        return Finding("changed", change)
    ends = [each.last.local_turn_state for each in histories]
    if not set(ends) & set(FINAL):
        raise Inconclusive("no turn reached a final state")
    return Finding(
        "final",
        f"no final state changed; the turns ended as {', '.join(ends)}",
        control="a final state was reached and cancelled again",
    )


@requirement(
    "cancel.stale-cancel",
    "A late cancel for one turn does not stop a newer turn of the session.",
    words=("spared", "stops-newer-turn"),
    needs=(left_alone(), stale_cancel()),
)
def late_cancel(control: History, seen: StaleCancel) -> Finding:
    """A turn that has ended is cancelled while the next one runs. For a remote, the proxy also
    holds up a timely cancel until then. The newer turn must finish its command and complete."""
    late = f"after a cancel that was {' and one '.join(seen.ways)}"
    return Finding(
        "stops-newer-turn" if seen.harm else "spared",
        f"{late}, {seen.harm or 'the newer turn finished its command and completed'}",
        control="without a cancel the same command finished",
    )


@requirement(
    "cancel.session-usable",
    "After a cancel the next turn works, and carries nothing over from the cancelled one.",
    words=("usable", "carries-over", "stuck"),
    needs=(left_alone(), turn_after_cancel()),
)
def session_usable(control: History, seen: NextTurn) -> Finding:
    """A turn is cancelled in the first of its two commands. It must end within three grace
    periods (10 s at least), and the next turn must run a command and complete. `carries-over`
    means that the old turn's commands, events or prompt came back with it. Where the work took
    over 5 s even to start, a wait that runs out is inconclusive."""
    word = "stuck" if seen.obstacle else "carries-over" if seen.carried_over else "usable"
    return Finding(
        word,
        seen.obstacle or seen.carried_over or "the next turn ran its own command and no other",
        control="a turn with no cancel before it ran its command",
    )


@requirement(
    "cancel.fault-schedule",
    "Under any schedule of faults there are never two live executions, nor a false final state.",
    words=("safe", "false-final-state", "two-executions"),
    needs=(fault_schedules(),),
    level="must",
    provider_decides=False,
)
def fault_schedule(search: Search) -> Finding:
    """A state machine plays a driver that retries whenever the record allows it. It makes starts,
    cancels, crashes and reconciles while the proxy drops, duplicates, postpones, cuts or rejects
    their requests. Three schedules are fixed, and hypothesis draws the others from the seed."""
    control = f"{search.faults} faults struck {search.executions} executions"
    if (breach := search.breach) is None:
        return Finding("safe", f"no breach in {search.schedules} schedules", control)
    moves = [str(move) for move in breach.schedule]
    witnessed = f"after {', '.join(moves)}: {breach.what}"
    return Finding(breach.word, witnessed, control, details={"schedule": list(moves)})
