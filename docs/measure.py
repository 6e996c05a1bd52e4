"""Measure shipped backends into docs/results: all of them, or those that are named."""

import subprocess
import sys
from pathlib import Path

from harness_tck.subjects import shipped_backends

RESULTS = Path(__file__).parent / "results"
NEED_THE_USERS_OWN = ("acp", "uhp", "qoder:live")
"""These are measured only with an agent, a server or an account that a user supplies."""
OLDER_VERSIONS = ("claude-code@0.2.82", "graphiti:bulk@0.30.2")


def published_backends() -> list[str]:
    rows = shipped_backends().items()
    real = [label for label, row in rows if row.subject != "reference"]
    return [*(label for label in real if label not in NEED_THE_USERS_OWN), *OLDER_VERSIONS]


if __name__ == "__main__":
    backends = sys.argv[1:] or published_backends()
    command = [sys.executable, "-m", "harness_tck", "run", *backends, "--out", str(RESULTS)]
    # A backend's `fail`, or a result that could not be told, is a finding to publish.
    sys.exit(0 if subprocess.run(command).returncode in (0, 1, 3) else 1)
