"""The pytest entry point. It does nothing unless the arguments name `harness_tck`."""

import pytest


def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    # Added always, `--backend` would crash any project that has an option of that name.
    if "--pyargs" in args and "harness_tck" in args:
        early_config.pluginmanager.import_plugin("harness_tck.pytest_front")
