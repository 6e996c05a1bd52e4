"""Is the ownership view linear? Each shape is timed at a tenth of its size, and at full size."""

import random
import sys
import time
import timeit
from collections.abc import Callable

from tck_adapters import HostFact, SessionFact, TurnFact
from tck_fixtures import OwnershipView

MAX_RATIO = 30
"""For ten times the sessions. Linear is 10, more once the caches overflow. Quadratic is 100."""

Parent = Callable[[int, int], int | None]

SHAPES: dict[str, tuple[int, Parent]] = {
    "forest (families of 10)": (100_000, lambda n, size: n - 1 if n % 10 else None),
    "one root, all its children": (100_000, lambda n, size: 0 if n else None),
    "chain": (10_000, lambda n, size: n - 1 if n else None),
    "long chain": (100_000, lambda n, size: n - 1 if n else None),
    "one cycle": (100_000, lambda n, size: (n + 1) % size),
}


def facts_of(size: int, parent_of: Parent) -> list[HostFact]:
    """Every session has a turn, and the last one's still runs. They arrive shuffled."""
    facts: list[HostFact] = []
    for n in range(size):
        parent, id = parent_of(n, size), f"s{n}"
        facts += [
            SessionFact(seq=2 * n + 1, session_id=id)
            if parent is None
            else SessionFact(seq=2 * n + 1, session_id=id, parent_id=f"s{parent}", origin="agent"),
            TurnFact(
                seq=2 * n + 2, session_id=id, state="completed" if n < size - 1 else "running"
            ),
        ]
    random.Random(0).shuffle(facts)
    return facts


def best_of_three(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def cpu_seconds(size: int, parent_of: Parent) -> tuple[float, float]:
    """To take every fact in and give the rows. Then, as a yardstick, only to put each in a dict."""
    facts = facts_of(size, parent_of)
    rows, roots = OwnershipView(facts).rows(), sum(parent_of(n, size) is None for n in range(size))
    assert (len(rows), sum(row.active for row in rows)) == (roots, min(roots, 1))
    return (
        best_of_three(lambda: OwnershipView(facts).rows()),
        best_of_three(lambda: {fact.session_id: fact for fact in facts}),
    )


def main() -> int:
    print(f"{'shape':<28}{'sessions':>9}{'CPU s':>8}{'growth':>8}{'of a dict':>11}")
    growths = []
    for name, (size, parent_of) in SHAPES.items():
        small, full = cpu_seconds(size // 10, parent_of), cpu_seconds(size, parent_of)
        growths.append(full[0] / small[0])
        print(f"{name:<28}{size:>9,}{full[0]:>8.2f}{growths[-1]:>8.1f}{full[1] / small[1]:>11.1f}")
    return int(max(growths) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
