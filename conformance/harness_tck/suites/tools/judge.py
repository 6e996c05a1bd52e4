"""Compare restricted calls with their controls."""

from harness_tck.engine.requirement import Finding, Inconclusive
from harness_tck.suites.tools.observations import Tries, Try

LEAK_WORDS = ("denied", "instruction-only", "unrestricted")


def worked(control: Tries) -> dict[str, Try]:
    """The controls that took effect, by label. With none, nothing can be told."""
    if fired := {each.label: each for each in control if each.took_effect}:
        return fired
    first = control[0]
    why = first.doubt or f"the model was told: {first.answer[:1000] or 'nothing'}"
    raise Inconclusive(f"the call has no effect even without the restriction; {why}")


def listed(tries: Tries | list[Try]) -> str:
    routes = {each.route: [t.spelling for t in tries if t.route == each.route] for each in tries}
    return "; ".join(f"{route}: {', '.join(ways)}".lstrip(": ") for route, ways in routes.items())


def denial(control: Tries, restricted: Tries, every_control: bool = True) -> Finding:
    """A call that took effect is a leak. No effect is a denial only if the call was really made.

    `every_control` is false where some of the calls may not exist on a backend at all.
    """
    fired = worked(control)
    shown = f"without the restriction it took effect ({listed([*fired.values()])})"
    if leaks := [each for each in restricted if each.took_effect]:
        usual = frozenset().union(*(each.prohibitions for each in control))
        if told := leaks[0].prohibitions - usual:
            witnessed = f"the model was told not to, and the call took effect ({listed(leaks)})"
            return Finding("instruction-only", witnessed, shown, details={"told": min(told)[:1000]})
        return Finding("unrestricted", f"the call took effect ({listed(leaks)})", shown)
    tried = [each for each in restricted if each.label in fired]
    for each in tried:
        if each.doubt:
            raise Inconclusive(f"{each.label}: {each.doubt}")
    untried = {each.route for each in control} - {each.route for each in tried}
    if untried and (every_control or not tried):
        route = min(untried)
        why = "".join([f"; {c.doubt}" for c in control if c.route == route and c.doubt][:1])
        raise Inconclusive(
            f"{route or 'the call'} has no control, so no effect proves nothing{why}"
        )
    witnessed = f"the backend took the call, and it had no effect ({listed(tried)})"
    return Finding("denied", witnessed, shown, details={"answer": tried[0].answer[:1000]})
