"""The ledger, put together from its parts."""

from tck_ledger.attempts import Attempts
from tck_ledger.audit import Audit
from tck_ledger.graph import Graph
from tck_ledger.leases import Leases
from tck_ledger.queries import Queries
from tck_ledger.receipts import Receipts


class Ledger(Graph, Leases, Attempts, Receipts, Queries, Audit):
    """A task ledger in one SQLite file, safe to share between threads and processes.

    It has no clock: whatever depends on time takes `now`, in seconds. Every mutation is one
    transaction, and is on disk when it returns.
    """
