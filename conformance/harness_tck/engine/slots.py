"""How many scenarios work at once."""

import threading


class Slots:
    """A context manager that waits for a free slot."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def acquire(self, at_once: bool = False) -> None:
        """`at_once` overdraws if need be: a backend's work goes on while its check queues."""
        with self._changed:
            self._changed.wait_for(lambda: at_once or self._free > 0)
            self._free -= 1

    def release(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify()
