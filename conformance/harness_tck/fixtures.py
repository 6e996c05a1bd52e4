"""pytest fixtures for your own tests. Opt in with `pytest_plugins = ["harness_tck.fixtures"]`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tck_adapters import HttpRoute, Target
from tck_fixtures import Canary, FaultProxy, Lifeline, ScriptedModel

__all__ = ["canary", "fault_proxy", "lifeline", "scripted_model"]


@pytest.fixture
def scripted_model() -> Iterator[ScriptedModel]:
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def canary(tmp_path: Path) -> Canary:
    return Canary(tmp_path)


@pytest.fixture
def lifeline(tmp_path: Path) -> Iterator[Lifeline]:
    with closing(Lifeline(tmp_path)) as witness:
        yield witness


@pytest.fixture
def fault_proxy() -> Iterator[Callable[[str, Sequence[HttpRoute]], FaultProxy]]:
    """Call it with a server's URL and routes. The proxy's own URL is `proxy.target.endpoint`."""
    with ExitStack() as stack:
        yield lambda url, routes: stack.enter_context(FaultProxy(Target(endpoint=url), routes))
