"""The rules of a task ledger."""

from collections.abc import Callable, Sequence
from typing import Any

from harness_tck.engine.requirement import Finding, Inconclusive, Scenario, requirement
from harness_tck.suites.ledger.driver import Story
from harness_tck.suites.ledger.scenarios import (
    Race,
    Submission,
    fixed_cases,
    outputs,
    race,
    random_steps,
)

Stories = tuple[Story, ...]
Judge = Callable[..., Finding]


def _rule(
    name: str, statement: str, words: Sequence[str], *more: Scenario[Any]
) -> Callable[[Judge], Judge]:
    needs = [fixed_cases(name), *more]
    return requirement(f"ledger.{name}", statement, words=words, needs=needs, level="must")


def _told(story: Story, word: str) -> Finding:
    return Finding(word, str(story), details={"steps": list(story.lines)})


def _judge(stories: Stories, rule: str, good: str, bad: str) -> Finding:
    """A case that went wrong in some other way never put this rule to the test."""
    for story in stories:
        if story.rule == rule:
            return _told(story, bad)
    for story in stories:
        if story.breach:
            raise Inconclusive(f"a case first broke ledger.{story.rule}: {story}")
    steps = sum(len(story.lines) for story in stories)
    return Finding(
        good,
        f"the ledger agreed with the model at each of {steps} steps",
        control="in the same cases, it accepted all that the rule allows",
    )


@_rule(
    "one-holder",
    "A task has one holder at a time, and is not handed out again once it is done.",
    ("exclusive", "shared"),
    race(),
)
def one_holder(stories: Stories, raced: Race) -> Finding:
    """Other agents ask for a held task in every way that the ledger has. Then four openings of
    one ledger claim at the same moment, 25 times over."""
    if twice := [key for key, claims in raced.claims.items() if claims > 1]:
        return Finding("shared", f"in a race, {len(twice)} of {raced.tasks} tasks had two holders")
    finding = _judge(stories, "one-holder", "exclusive", "shared")
    if finding.observed == "exclusive" and len(raced.claims) < raced.tasks // raced.racers:
        raise Inconclusive(f"only {len(raced.claims)} claims were granted in the race")
    return finding


@_rule(
    "stale-holder",
    "A holder whose claim was swept, replaced or finished cannot renew, complete or fail the task.",
    ("fenced", "accepted"),
)
def stale_holder(stories: Stories) -> Finding:
    """Each act is sent with an old claim: after a sweep, after another agent's claim, after a new
    claim by the same agent, and after completion."""
    return _judge(stories, "stale-holder", "fenced", "accepted")


@_rule(
    "lapsed-holder",
    "A holder whose lease has lapsed cannot renew, complete or fail the task, even before a sweep.",
    ("fenced", "accepted"),
)
def lapsed_holder(stories: Stories) -> Finding:
    """The clock moves past the lease, nothing sweeps, and each act is sent."""
    return _judge(stories, "lapsed-holder", "fenced", "accepted")


@_rule(
    "recovery",
    "A lease lasts for its time, a heartbeat extends it, and a sweep frees the task only after.",
    ("by-expiry", "wrong"),
)
def recovery(stories: Stories) -> Finding:
    """Sweeps come before and after the expiry, with and without a heartbeat."""
    return _judge(stories, "recovery", "by-expiry", "wrong")


@_rule(
    "dependency-order",
    "A task is handed out only when every task that it needs is done.",
    ("ordered", "early"),
)
def dependency_order(stories: Stories) -> Finding:
    """A chain and a join are worked through, and each task is asked for too early."""
    return _judge(stories, "dependency-order", "ordered", "early")


@_rule(
    "failure-blocks",
    "A failed task blocks itself and everything downstream until it is retried.",
    ("blocked", "not-blocked"),
)
def failure_blocks(stories: Stories) -> Finding:
    """The first task of a chain fails, each task is asked for, and then it is retried."""
    return _judge(stories, "failure-blocks", "blocked", "not-blocked")


@_rule("attempt-limit", "A task whose leases keep lapsing ends as failed.", ("bounded", "endless"))
def attempt_limit(stories: Stories) -> Finding:
    """A task with two attempts is claimed and left to lapse twice."""
    return _judge(stories, "attempt-limit", "bounded", "endless")


@_rule(
    "dispatch",
    "Dispatch matches tasks to slots by role, and the same history gives the same matches.",
    ("deterministic", "varies", "mismatched"),
    fixed_cases("dispatch", 1),
)
def dispatch(stories: Stories, again: Stories) -> Finding:
    """Eleven tasks of two roles go to four slots in three rounds, in two separate ledgers."""
    finding = _judge((*stories, *again), "dispatch", "deterministic", "mismatched")
    if finding.observed == "deterministic":
        for first, second in zip(stories[0].lines, again[0].lines, strict=False):
            if first != second:
                return Finding("varies", f"one ledger gave '{first}', and the other '{second}'")
    return finding


@_rule(
    "atomic-plans",
    "A plan with a cycle, a dangling or self dependency or an unknown role is refused whole.",
    ("all-or-none", "flawed-or-partial"),
)
def atomic_plans(stories: Stories) -> Finding:
    """Each flaw comes after a sound task in one plan, and the ledger's tasks are then listed."""
    return _judge(stories, "atomic-plans", "all-or-none", "flawed-or-partial")


@requirement(
    "ledger.envelope",
    "Only a sound envelope completes a task. Other output fails it, and is kept as evidence.",
    words=("checked", "output-lost", "not-failed", "accepted"),
    needs=[outputs()],
    level="must",
)
def envelope(submitted: tuple[Submission, ...]) -> Finding:
    """A worker sends a reported failure, an unknown status, an envelope cut short, prose and
    nothing at all."""
    sound, *others = submitted
    if sound.state != "done":
        raise Inconclusive(f"a sound envelope left the task {sound.state}")
    faults = {
        "accepted": [f"{s.what} completed the task" for s in others if s.state == "done"],
        "not-failed": [f"{s.what} left the task {s.state}" for s in others if s.state != "failed"],
        # A reported failure is well formed, so the ledger may keep its fields instead.
        "output-lost": [f"{s.what} was not kept" for s in others[1:] if not s.is_kept],
    }
    control = "a sound envelope completed the task"
    for word, found in faults.items():
        if found:
            return Finding(word, "; ".join(found), control)
    return Finding("checked", f"each of {len(others)} other outputs failed its task", control)


@_rule(
    "audit-trail",
    "Every accepted claim, completion, failure and retry stays on record, in order.",
    ("complete", "incomplete"),
)
def audit_trail(stories: Stories) -> Finding:
    """The trail is read after each step of a task's life, and after the ledger is reopened."""
    return _judge(stories, "audit-trail", "complete", "incomplete")


@requirement(
    "ledger.state-machine",
    "No sequence of plans, claims, lapses, sweeps, failures and retries breaks a rule.",
    words=("agrees", "diverges"),
    needs=[random_steps()],
    level="must",
)
def state_machine(searched: tuple[int, Story | None]) -> Finding:
    """A hypothesis state machine drives the ledger beside an independent model, with the features
    that the ledger has. A failure is cut down to a short list of steps."""
    steps, story = searched
    if story:
        return _told(story, "diverges")
    return Finding("agrees", f"the ledger agreed with the model through {steps} generated steps")
