"""Which HTTP requests carry which operation, so that a check can put a fault on one."""

from typing import Literal, Protocol

from tck_adapters.contract.adapter import Target
from tck_adapters.contract.base import Frozen, facet

Operation = Literal["start", "cancel", "read-back", "download"]


class HttpRoute(Frozen):
    operation: Operation
    """`start` sets the work going. `read-back` is every way to learn its state, streams too."""
    method: str
    path: str
    """A regular expression, searched for in the request's path without its query."""


@facet("http-routes")
class HttpRoutes(Protocol):
    def http_routes(self, target: Target) -> tuple[HttpRoute, ...]:
        """The requests that the adapter sends to `target.endpoint`. Called without `open`."""
