"""How long the kit's commands take, as medians. Run it when idle, once all is installed."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(sys.executable).parent


def seconds(command: list[str], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            began = time.monotonic()
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            times.append(time.monotonic() - began)
        if done.returncode not in (0, 1):
            sys.exit(
                f"{' '.join(command)} exited with {done.returncode}\n{done.stdout}{done.stderr}"
            )
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds

    def show(name: str, command: list[str], rounds: int = rounds) -> float:
        median = seconds(command, rounds)
        print(f"{name:<45}{median:7.2f} s", flush=True)
        return median

    kit = str(BIN / "harness-tck")
    tools = [kit, "run", "claude-code", "--suite", "tools", "--jobs"]
    show("harness-tck --help", [kit, "--help"], 11)
    show(
        "a tck-ledger mutation",
        [str(BIN / "tck-ledger"), "--db", "l.db", "goal", "create", "g"],
        11,
    )
    show("the reference backends", [kit, "run"])
    bare = show(
        "the turns of tools on claude-code, bare",
        [sys.executable, str(Path(__file__).with_name("bare_turns.py"))],
    )
    one = show("tools on claude-code, one job", [*tools, "1"])
    two = show("tools on claude-code, two jobs", [*tools, "2"])
    print(f"one job against bare: {one / bare:.2f} times")
    print(f"two jobs against one: {one / two:.2f} times faster")
    show("tools on codex", [kit, "run", "codex", "--suite", "tools"])
    show("all suites on claude-code", [kit, "run", "claude-code"])
    show("all suites on codex", [kit, "run", "codex"])


if __name__ == "__main__":
    main()
