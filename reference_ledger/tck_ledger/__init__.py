"""A deterministic task ledger for agent work. Models do the tasks; they never run the ledger."""

import importlib
from typing import TYPE_CHECKING

from tck_ledger.errors import (
    InvalidError,
    LedgerError,
    PlanError,
    RefusedError,
    StaleLeaseError,
    StoreError,
)
from tck_ledger.executors import Job, Outcome
from tck_ledger.ledger import Ledger
from tck_ledger.model import Lease, Slot, Task, TaskSpec

if TYPE_CHECKING:
    from tck_ledger.executors.backend import BackendExecutor
    from tck_ledger.executors.command import CommandExecutor
    from tck_ledger.reconcile import reconcile_task
    from tck_ledger.runner import run_task
    from tck_ledger.work import work_goal
else:
    # These load pydantic and the adapters, which a claim or a heartbeat has no use for.
    _ON_DEMAND = {
        "BackendExecutor": "executors.backend",
        "CommandExecutor": "executors.command",
        "reconcile_task": "reconcile",
        "run_task": "runner",
        "work_goal": "work",
    }

    def __getattr__(name):
        if name not in _ON_DEMAND:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)


__all__ = [
    "BackendExecutor",
    "CommandExecutor",
    "InvalidError",
    "Job",
    "Lease",
    "Ledger",
    "LedgerError",
    "Outcome",
    "PlanError",
    "RefusedError",
    "Slot",
    "StaleLeaseError",
    "StoreError",
    "Task",
    "TaskSpec",
    "reconcile_task",
    "run_task",
    "work_goal",
]
