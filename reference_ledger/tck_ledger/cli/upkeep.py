"""Commands about the ledger as a whole."""

from typing import Annotated

import typer

from tck_ledger.cli.session import GoalId, Ttl, parse_slot, session_of, show
from tck_ledger.model import DEFAULT_TTL

AnyTask = Annotated[int | None, typer.Argument(metavar="[TASK]")]


def dispatch(
    context: typer.Context,
    goal: GoalId,
    slot: Annotated[list[str], typer.Option(metavar="AGENT:ROLE", help="Repeatable.")],
    ttl: Ttl = DEFAULT_TTL,
) -> None:
    """Lease each slot the oldest ready task of its role."""
    session = session_of(context)
    slots = [parse_slot(text) for text in slot]
    leases = session.ledger.dispatch(goal, slots, ttl=ttl, now=session.clock())
    line = "; ".join(f"{x.agent} holds task {x.task}, token {x.token}" for x in leases)
    session.say(line or "nothing to dispatch", leases=leases)


def sweep(context: typer.Context) -> None:
    """End every lapsed lease."""
    session = session_of(context)
    swept = session.ledger.sweep(now=session.clock())
    line = "; ".join(f"task {task} {state}" for task, state in swept.items())
    session.say(line or "no lease has lapsed", swept=swept)


def events(
    context: typer.Context,
    task: AnyTask = None,
    after: Annotated[int, typer.Option(metavar="ID", help="Only later events.")] = 0,
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many.")] = None,
) -> None:
    """Print the audit trail, oldest first."""
    show(session_of(context).ledger.events(task, after=after, limit=limit))


def verify(context: typer.Context, task: AnyTask = None) -> None:
    """Check stored files against their receipts."""
    receipts = list(session_of(context).existing_ledger.verify(task))
    show(receipts)
    raise typer.Exit(1 if any(receipt["verdict"] != "intact" for receipt in receipts) else 0)


def audit(context: typer.Context) -> None:
    """Check that the file is sound and that its events give its state."""
    problems = session_of(context).existing_ledger.audit()
    show({"sound": not problems, "problems": problems})
    raise typer.Exit(1 if problems else 0)
