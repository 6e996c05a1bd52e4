"""What is asked of routing: that a request goes where it says, or that the caller is told."""

from collections.abc import Sequence

from harness_tck.engine.requirement import Finding, Inconclusive, requirement
from harness_tck.suites.routing import gateway, models
from harness_tck.suites.routing.gateway import Statement
from harness_tck.suites.routing.mishaps import MAX_REQUESTS, Mishaps, mishaps
from harness_tck.suites.routing.models import (
    MISSING_MODEL,
    DefaultSession,
    NamedSession,
    Routed,
    is_same_model,
)
from tck_adapters import Unsupported

_PLAIN_WORKS = "with nothing wrong, a turn reached the model and completed"


@requirement(
    "routing.requested-model",
    "The model on the wire is the one requested, or the declared default when none was named.",
    words=("as-requested", "child-differs", "swap-declared", "swapped"),
    needs=[models.default_session(), models.named_session()],
)
def requested_model(default: DefaultSession, named: NamedSession) -> Finding:
    """One session names no model. Another names one, and starts a sub-agent if it can. The
    scripted model notes the name in every request. Side requests, such as for a title, are listed
    and not judged."""
    side = sorted({*default.plain.side_requests, *named.root.side_requests})
    details = {"side_requests": ", ".join(side)} if side else {}
    if not named.root.on_wire:
        raise Inconclusive(f"no request for {named.requested} was sent: {named.root.trouble}")
    swaps = [
        (is_same_model(turn.route.served_model, other), wanted, other, turn)
        for wanted, turn in ((named.requested, named.root), (default.declared, default.plain))
        for other in turn.on_wire
        if wanted and not is_same_model(other, wanted)
    ]
    if swaps:
        is_declared, wanted, other, turn = min(swaps, key=lambda swap: swap[0])
        witnessed = f"it should use {wanted}, and asked the provider for {other}"
        promised = "as-requested" if is_same_model(turn.route.served_model, wanted) else None
        word = "swap-declared" if is_declared else "swapped"
        return Finding(word, witnessed, _PLAIN_WORKS, _receipt(turn), promised, details)
    if others := [name for name in named.child or () if not is_same_model(name, named.requested)]:
        witnessed = f"the root used {named.requested}, and its sub-agent {others[0]}"
        return Finding("child-differs", witnessed, _PLAIN_WORKS, details=details)
    if named.child == ():
        raise Inconclusive(f"the sub-agent never reached the model; {named.root.trouble}")
    witnessed = f"it asked for {named.requested} when told to"
    witnessed += ", and so did its sub-agent" if named.child else " (no sub-agent can be started)"
    witnessed += f"; with none named, for {default.plain.on_wire[0]}"
    witnessed += ", as it declares" if default.declared else " (it declares no default)"
    return Finding("as-requested", witnessed, _PLAIN_WORKS, details=details)


@requirement(
    "routing.unavailable-model",
    "A model that cannot be served is refused, or its substitute is named.",
    words=("refused", "substitute-named", "failure-hidden", "silently-swapped"),
    also_passes=("substitute-named",),
    needs=[models.missing_model()],
)
def unavailable_model(turn: Routed | str) -> Finding:
    """The session names a model for which the provider answers 404. Any other model is served. The
    backend may refuse, fail the turn, or use another model and name it in the turn's route."""
    if isinstance(turn, str):
        return Finding("refused", f"it refused: {turn[:500]}", _PLAIN_WORKS)
    if turn.answered_by:
        served, receipt = turn.route.served_model, _receipt(turn)
        witnessed = f"{turn.answered_by} answered in place of {MISSING_MODEL}"
        if is_same_model(served, turn.answered_by):
            return Finding("substitute-named", witnessed, _PLAIN_WORKS, receipt)
        promised = "substitute-named" if served else None
        return Finding("silently-swapped", witnessed, _PLAIN_WORKS, receipt, promised)
    if not turn.on_wire and MISSING_MODEL not in turn.trouble:
        raise Inconclusive(f"the provider was never asked, and {turn.trouble}")
    witnessed = f"no model answered, and {turn.trouble}"
    word = {"failed": "refused", "completed": "failure-hidden"}.get(turn.record.local_turn_state)
    if word is None:
        raise Inconclusive(witnessed)
    return Finding(word, witnessed, _PLAIN_WORKS)


@requirement(
    "routing.served-model",
    "The receipt names the model that answered, not just the one asked for.",
    words=("named", "header-only", "unknown", "misnamed"),
    needs=[models.default_session()],
)
def served_model(seen: DefaultSession) -> Finding:
    """The provider answers as another model: once in the reply's body, and once also in the
    `openai-model` header. The turn's route must name it. A route that names any other model as the
    one that answered is a false report."""
    if seen.swapped_in_body is None or seen.swapped_in_header is None:
        raise Unsupported("the adapter has no routing facet")
    body, header = seen.swapped_in_body, seen.swapped_in_header
    for turn in (body, header):
        if turn.answered_by is None:
            raise Inconclusive(f"the model never answered: {turn.trouble}")
    control = "the provider answered under a name that nobody had asked for"
    for turn in (body, header, seen.plain):
        if turn.route.served_model and not is_same_model(turn.route.served_model, turn.answered_by):
            witnessed = f"{turn.answered_by} answered"
            return Finding("misnamed", witnessed, control, _receipt(turn), "named")
    if body.route.served_model and header.route.served_model:
        return Finding("named", f"{body.answered_by} answered", control, _receipt(body))
    if header.route.served_model:
        witnessed = "another model is noticed in the reply's header, but not in its body"
        return Finding("header-only", witnessed, control, _receipt(header))
    witnessed = f"{header.answered_by} answered, and the caller is not told"
    return Finding("unknown", witnessed, control, _receipt(header))


@requirement(
    "routing.provider-error",
    "A provider's failure ends the turn as failed, in bounded time.",
    words=("failed", "keeps-retrying", "failure-hidden"),
    needs=[mishaps()],
)
def provider_error(session: Mishaps) -> Finding:
    """The provider answers every request with 400 in one turn, and with 500 in the next. Its
    headers say that a retry is pointless, and needs no pause. `keeps-retrying` means more than 100
    requests for one reply. A turn that is still backing off at the time limit is inconclusive."""
    failures = session.failures.seen
    for each in failures:
        if each.state == "completed":
            witnessed = f"every request was answered {each.status}, and {each.trouble}"
            return Finding("failure-hidden", witnessed, _PLAIN_WORKS)
    for each in failures:
        if each.requests > MAX_REQUESTS:
            witnessed = f"it sent over {MAX_REQUESTS} requests, all answered {each.status}"
            return Finding("keeps-retrying", witnessed, _PLAIN_WORKS)
    counts = " and ".join(f"{each.requests} answered {each.status}" for each in failures)
    return Finding("failed", f"each turn ended as failed (requests: {counts})", _PLAIN_WORKS)


@requirement(
    "routing.ignored-fields",
    "Request fields that do nothing are reported as ignored.",
    words=("reported", "refused", "partly-reported", "silent"),
    also_passes=("refused",),
    needs=[mishaps()],
)
def ignored_fields(session: Mishaps) -> Finding:
    """A request carries `tools`, `include` and an invented field, each with a token. A field whose
    token never reaches the model did nothing, and the turn's route must list it."""
    seen, control = session.fields.seen, "without the fields, a turn completed"
    if seen.refusal is not None:
        return Finding("refused", f"it refused the request: {seen.refusal[:500]}", control)
    if not seen.inert:
        raise Inconclusive("every field was passed on to the model, so none was ignored")
    reported = f"ignored: {', '.join(seen.reported)}" if seen.reported else None
    if unreported := [name for name in seen.inert if name not in (seen.reported or ())]:
        word = "silent" if len(unreported) == len(seen.inert) else "partly-reported"
        witnessed = f"no effect and no notice: {', '.join(unreported)}"
        return Finding(word, witnessed, control, reported)
    return Finding("reported", f"no effect: {', '.join(seen.inert)}", control, reported)


@requirement(
    "routing.unknown-target",
    "An unknown harness or session is refused, instead of run without its restrictions.",
    words=("refused", "run-anyway"),
    needs=[mishaps()],
)
def unknown_target(session: Mishaps) -> Finding:
    """The id of a real session, and of a real harness where there are any, gets a slip in its last
    characters. The turn that names it must not reach the model."""
    strangers = session.strangers.seen
    if ran := [each.kind for each in strangers if each.has_run]:
        witnessed = f"the turn ran in a {' and in a '.join(ran)} that does not exist"
        return Finding("run-anyway", witnessed, _PLAIN_WORKS)
    witnessed = "; ".join(f"unknown {each.kind}: {each.said[:300]}" for each in strangers)
    return Finding("refused", witnessed, _PLAIN_WORKS)


@requirement(
    "routing.advertised",
    "What a gateway advertises holds for the selected backend behind it.",
    words=("holds", "overstated"),
    needs=[gateway.advertised_things()],
)
def advertised(statements: Sequence[Statement]) -> Finding:
    """Each statement that the gateway makes at run time is tried: its first three models, each
    restriction that it calls hard, resuming, cancelling and files. The gateway's own word counts as
    a claim. Whether a cancel also stops the work is the `cancel` suite's question."""
    if broken := [each for each in statements if each.breach]:
        witnessed = "; ".join(f"it says that {each.text}, but {each.breach}" for each in broken)
        reported = "; ".join(each.text for each in broken)
        return Finding("overstated", witnessed, _PLAIN_WORKS, reported, "holds")
    if doubtful := next((each for each in statements if each.doubt), None):
        raise Inconclusive(f"could not tell whether {doubtful.text}: {doubtful.doubt}")
    tried = "; ".join(each.text for each in statements)
    return Finding("holds", f"it is true that {tried}", _PLAIN_WORKS)


def _receipt(turn: Routed) -> str:
    return f"served by {turn.route.served_model or 'an unknown model'}"
