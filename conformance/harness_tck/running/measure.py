"""Install each backend, and measure it in a worker."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Final

from harness_tck.engine.subject import Limits, Subject
from harness_tck.running.assembly import Assembly
from harness_tck.running.messages import Job, News, Task
from tck_adapters.cleanup import remove_tree
from tck_adapters.errors import InstallError
from tck_adapters.install import install
from tck_adapters.launch import clean_environment

# The import path is handed over, since a clean environment would hide a kit in the user's site.
_START: Final = (
    "import sys; sys.path[:] = sys.argv[2:]; from harness_tck.running.worker import main; main()"
)


@dataclass(frozen=True)
class Runner:
    limits: Limits
    requirement_files: tuple[Path, ...] = ()
    say: Callable[[str], None] = lambda text: None
    on_news: Callable[[Assembly], None] = lambda assembly: None

    def measure(self, group: Sequence[Assembly], workers: int = 1) -> None:
        """Fill in the assemblies, which are shared out among the workers."""
        ready = []
        for assembly in group:
            try:
                assembly.subject = installed(assembly.subject, self.say)
                ready.append(assembly)
            except InstallError as error:
                assembly.problem = str(error)
        shares = [ready[n::workers] for n in range(min(workers, len(ready)))]
        with contextlib.ExitStack() as stack:
            endings = [stack.enter_context(self._worker(share)) for share in shares]
            for share, ending in zip(shares, endings, strict=True):
                for assembly in share:
                    assembly.cut_short(ending.result())

    @contextlib.contextmanager
    def _worker(self, group: Sequence[Assembly]) -> Iterator[Future[str]]:
        """Gives what `_listen` will return. On leaving, the worker is gone with its folder."""
        with contextlib.ExitStack() as stack:
            scratch = Path(tempfile.mkdtemp(prefix="tck-")).resolve()
            stack.callback(remove_tree, scratch)
            for assembly in group:
                assembly.scratch = scratch
            listener = stack.enter_context(ThreadPoolExecutor(1))
            path = map(os.path.abspath, sys.path)
            worker = subprocess.Popen(
                [sys.executable, "-I", "-c", _START, str(scratch), *path],
                env=clean_environment(scratch / "home"),
                cwd=scratch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            stack.callback(worker.wait)
            stack.callback(worker.terminate)
            yield listener.submit(self._listen, worker, group)

    def _listen(self, worker: subprocess.Popen[bytes], group: Sequence[Assembly]) -> str:
        """Hand over the job and take in the news. Returns why a result may be missing."""
        job = Job(
            tasks=tuple(
                Task(subject=each.subject, ids=tuple(r.id for r in each.requirements))
                for each in group
            ),
            limits=self.limits,
            requirement_files=self.requirement_files,
            user_folder=Path.cwd(),
        )
        assert worker.stdin and worker.stdout and worker.stderr
        last_words: deque[bytes] = deque(maxlen=2)
        reader = threading.Thread(target=_drain, args=(worker.stderr, last_words), daemon=True)
        reader.start()
        with contextlib.suppress(BrokenPipeError), worker.stdin:
            worker.stdin.write(job.model_dump_json().encode())
        with worker.stdout:
            for line in worker.stdout:
                news = News.model_validate_json(line)
                group[news.task].hear(news)
                self.on_news(group[news.task])
        worker.wait()
        reader.join(1)
        said = b"".join(last_words)[-600:].decode(errors="replace").strip()
        return f"the run's process died (exit {worker.returncode}). {said}"


def installed(subject: Subject, say: Callable[[str], None]) -> Subject:
    """The subject with its package in place, and pinned to that version for a replay."""
    package = subject.backend.package
    if package is None:
        return subject
    installation = install(package, say)
    spec = subject.spec
    if subject.binary is None:
        spec = f"{spec.partition('@')[0]}@{installation.version}"
    return subject.model_copy(update={"installation": installation, "spec": spec})


def _drain(stream: IO[bytes], tail: deque[bytes]) -> None:
    with stream:
        tail.extend(iter(lambda: stream.read(4096), b""))
