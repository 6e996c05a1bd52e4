"""What a backend's lineage shows at one moment, as the ownership view reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from tck_adapters import JobFact, Lineage, LineageFact, SessionFact, TurnFact, ViewRow
from tck_fixtures import OwnershipView
from tck_fixtures.waiting import wait_for

_POLL_S = 0.1


@dataclass(frozen=True)
class Picture:
    facts: tuple[LineageFact, ...]
    rows: dict[str, ViewRow]
    owners: dict[str, str | None]
    sessions: dict[str, SessionFact]

    @classmethod
    def of(cls, facts: Sequence[LineageFact]) -> Self:
        ordered = tuple(sorted(facts, key=lambda fact: fact.seq))
        view = OwnershipView(ordered)
        sessions = {f.session_id: f for f in ordered if isinstance(f, SessionFact)}
        return cls(ordered, {row.session_id: row for row in view.rows()}, view.owners(), sessions)

    @property
    def conversations(self) -> set[str]:
        return {id for id, owner in self.owners.items() if id == owner}

    @property
    def orphans(self) -> set[str]:
        """Sub-agent sessions whose owner cannot be told."""
        unowned = (id for id, owner in self.owners.items() if owner is None)
        return {id for id in unowned if self.sessions[id].origin == "agent"}

    def children(self, root: str) -> set[str]:
        return {id for id, owner in self.owners.items() if owner == root != id}

    def agent_jobs(self, root: str) -> set[str]:
        jobs = (f for f in self.facts if isinstance(f, JobFact) and f.work == "agent")
        return {job.job_id for job in jobs if self.owners.get(job.owner_id or "") == root}

    def is_active(self, root: str) -> bool:
        return root in self.rows and self.rows[root].active

    def is_in_turn(self, session_id: str) -> bool:
        """Whether the session's own turn runs, whatever its children do."""
        turns = [f for f in self.facts if isinstance(f, TurnFact) and not f.side]
        return [f.state for f in turns if f.session_id == session_id][-1:] == ["running"]

    def __str__(self) -> str:
        rows = (
            f"{id} is {'active' if row.active else 'idle'}, with {len(self.children(id))} "
            f"sub-agent sessions, {len(self.agent_jobs(id))} jobs, {len(row.questions)} questions"
            for id, row in self.rows.items()
        )
        return "; ".join(rows) or "no conversation"


def look(trial: Trial) -> Picture:
    return Picture.of(trial.facet(Lineage).read_lineage())


def look_until(
    rig: Rig, trial: Trial, is_right: Callable[[Picture], object], graces: float = 1
) -> Picture:
    """The first picture that is right, or else the last one.

    The truth stands still meanwhile, so a runtime that stores its sessions late loses nothing.
    """
    picture = look(trial)

    def has_come_right() -> object:
        nonlocal picture
        picture = look(trial)
        return is_right(picture)

    if not is_right(picture):
        with rig.idle():
            wait_for(has_come_right, graces * rig.limits.grace_s, _POLL_S)
    rig.note("backend", f"lineage: {picture}")
    return picture
