"""The process in which backends run. Its first argument is its scratch folder.

It has a clean environment and, where it can, no network. It reads a job on standard input.
"""

import gc
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final

from tck_adapters.cleanup import supervise
from tck_adapters.isolation import leave_network

_TASKS_AT_ONCE: Final = 8


def main() -> None:
    scratch = Path(sys.argv[1])
    supervise(scratch)
    gc.set_threshold(50_000)  # imports and generated cases make many objects, and few cycles
    from harness_tck.engine.bench import open_bench
    from harness_tck.engine.judging import classify, judge_all
    from harness_tck.engine.slots import Slots
    from harness_tck.registry import select
    from harness_tck.running.messages import Job, News

    job = Job.model_validate_json(sys.stdin.buffer.read())
    isolated = not any(task.subject.backend.network for task in job.tasks) and leave_network()
    channel, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # an adapter in this process may print
    sys.path.append(str(job.user_folder))
    ids = {id for task in job.tasks for id in task.ids}
    requirements = select(only=list(ids), own_files=job.requirement_files)
    slots = Slots(job.limits.jobs)
    stacks = [ExitStack() for _ in job.tasks]

    def tell(task: int, **news: Any) -> None:
        line = News(task=task, isolated=isolated, **news).line()
        with lock:
            channel.write(line)
            channel.flush()

    def work(number: int) -> None:
        task = job.tasks[number]
        try:
            with stacks[number] as stack:
                bench = stack.enter_context(open_bench(task.subject, job.limits, scratch, slots))
                for result in judge_all(bench, [r for r in requirements if r.id in task.ids]):
                    tell(number, result=result)
                if bench.openings:
                    tell(number, opened=bench.openings[min(bench.openings)])
        except Exception as error:
            tell(number, problem=f"could not start: {classify(error)[1]}")

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        lock.acquire()  # what breaks from here on says nothing about the backend
        try:
            for stack in stacks:
                stack.close()
        finally:
            os._exit(1)

    signal.signal(signal.SIGTERM, stop)
    list(ThreadPoolExecutor(_TASKS_AT_ONCE).map(work, range(len(job.tasks))))
    os._exit(0)  # an adapter's threads must not keep the process alive
