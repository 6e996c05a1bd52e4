"""A deterministic task ledger for agent work. Models do the tasks; they never run the ledger."""

from tck_ledger.errors import (
    InvalidError,
    LedgerError,
    PlanError,
    RefusedError,
    StaleLeaseError,
    StoreError,
)
from tck_ledger.ledger import Ledger
from tck_ledger.model import Lease, Slot, Task, TaskSpec

__all__ = [
    "InvalidError",
    "Lease",
    "Ledger",
    "LedgerError",
    "PlanError",
    "RefusedError",
    "Slot",
    "StaleLeaseError",
    "StoreError",
    "Task",
    "TaskSpec",
]
