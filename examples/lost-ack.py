"""A container's start is not acknowledged. A plain retry pays twice, and the ledger pays once.

Run it as root, with docker.io and busybox-static installed: `python examples/lost-ack.py`.
It starts an engine of its own. docs/safe-retries.md walks through the output.
"""

import contextlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import docker

from tck_adapters import Refused, Target
from tck_adapters.backends.docker.adapter import Docker
from tck_adapters.backends.docker.engine import private_engine
from tck_adapters.backends.docker.image import IMAGE, import_image
from tck_fixtures.proxy import FaultProxy


def payment(book: Path) -> str:
    return f"""echo paid >> {shlex.quote(str(book))}; echo '{{"status":"done"}}'"""


@contextlib.contextmanager
def outage(proxy: FaultProxy) -> Iterator[None]:
    """The engine starts the container. Its reply is lost, and it cannot be asked."""
    with proxy.inject("start", "drop-reply"), proxy.inject("read-back", "drop-request"):
        yield


def plain_retry(proxy: FaultProxy, book: Path) -> None:
    api = docker.APIClient(proxy.target.endpoint, version="auto")
    config = api.create_host_config(binds=[f"{book.parent}:{book.parent}"], network_mode="none")
    containers = []

    def attempt() -> None:
        containers.append(
            api.create_container(IMAGE, ["sh", "-c", payment(book)], host_config=config)
        )
        api.start(containers[-1])

    try:
        with outage(proxy):
            attempt()
    except OSError as error:
        print(f"attempt 1: {type(error).__name__}")
        attempt()
        print("attempt 2: started")
    for container in containers:
        api.wait(container, timeout=60)


def with_ledger(proxy: FaultProxy, book: Path) -> None:
    def ledger(*words: str) -> int:
        print(f"$ tck-ledger {shlex.join(words)}", flush=True)
        command = [sys.executable, "-m", "tck_ledger", "--db", "ledger.db", *words]
        return subprocess.run(command, cwd=book.parent, stderr=sys.stdout, timeout=120).returncode

    run = ["run", "1", "me", "--backend", "docker", "--endpoint", str(proxy.target.endpoint)]
    run += ["--option", f"mounts={book.parent}"]
    ledger("goal", "create", "Pay the invoice")
    ledger("task", "add", "1", "job", payment(book), "--side-effects")
    with outage(proxy):
        ledger(*run)
    ledger(*run)
    # Exit code 1 means that the container still runs.
    for _ in range(20):
        if ledger("reconcile", "1") != 1:
            break


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, private_engine(Path(folder)) as endpoint:
        import_image(docker.APIClient(endpoint, version="auto"))
        engine = Target(endpoint=endpoint)
        for name, pay in (("A plain retry", plain_retry), ("The ledger", with_ledger)):
            print(f"== {name}")
            book = Path(tempfile.mkdtemp(dir=folder), "payments")
            with FaultProxy(engine, Docker().http_routes(engine)) as proxy:
                pay(proxy, book)
            print(f"payments: {len(book.read_text().splitlines())}\n")


if __name__ == "__main__":
    try:
        main()
    except Refused as error:
        sys.exit(str(error))
