"""Any adapter of the kit as an executor, with the user's own model."""

import json
import os
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tck_adapters import (
    Adapter,
    Artifacts,
    Cancel,
    Event,
    ExecutionRecord,
    Reconcile,
    Refused,
    Setup,
    Target,
    TurnRequest,
    Turns,
    Unsupported,
)
from tck_adapters.backend import Backend
from tck_adapters.catalog import COMMAND_PREFIX, UnknownBackend, find_backend, known_backends
from tck_adapters.cleanup import end_processes, lives_in, remove_tree
from tck_adapters.errors import AdapterError, InstallError
from tck_adapters.install import install
from tck_adapters.launch import Connection, Launcher, clean_environment
from tck_ledger.errors import InvalidError
from tck_ledger.executors import Delivered, Job, Outcome

_TROUBLE = (AdapterError, Refused, Unsupported)
_CANCEL_GRACE = 5.0
_POLL = 0.2


class BackendExecutor:
    def __init__(
        self,
        backend: str,
        *,
        workspace: Path | str = ".",
        model: str | None = None,
        model_url: str | None = None,
        endpoint: str | None = None,
        variables: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> None:
        """Find the backend, and install it if need be. Of the user's environment it gets only
        the `variables` named here or by the backend itself."""
        if any("=" in name for name in variables):
            raise InvalidError("--env takes a variable's name; its value is never stored")
        if unset := [name for name in variables if name not in os.environ]:
            raise InvalidError(f"the variable {unset[0]} is not set")
        try:
            self._backend = find_backend(backend, known_backends())
            if self._backend.service and not endpoint:
                raise InvalidError(f"{backend} needs a running server: name it with --endpoint")
            package = self._backend.package
            self._target = Target(
                options={**self._backend.options, **(options or {})},
                installation=install(package, say) if package else None,
                endpoint=endpoint or self._backend.endpoint,
                live=model_url is None,
            )
        except (UnknownBackend, InstallError) as error:
            raise InvalidError(str(error)) from error
        self._settings: dict[str, Any] = {
            "backend": _reachable_from_anywhere(backend, self._backend),
            "workspace": str(Path(workspace).resolve()),
            "model": model,
            "model_url": model_url,
            "endpoint": endpoint,
            "variables": list(variables),
            "options": dict(options or {}),
        }
        try:
            with self._connected() as (connection, _):
                self._about = connection.facet(Adapter).describe(self._target)
        except _TROUBLE as error:
            raise InvalidError(f"{backend} cannot be used: {error}") from error
        if "turns" not in self._about.facets:
            raise InvalidError(f"{backend} runs no turns, so it cannot do a task")

    def identity(self) -> dict[str, Any]:
        """The arguments that make this executor again."""
        return self._settings

    def execute(self, job: Job) -> Outcome:
        with self._connected() as (connection, setup):
            try:
                connection.facet(Adapter).open(setup)
            except _TROUBLE as error:
                return Outcome(failure=f"the backend did not start: {error}")
            turn = _Turn(connection, job, self._unknown(job))
            job.report(turn.record)
            request = TurnRequest(
                turn_id=job.key,
                prompt=json.dumps(job.context, indent=2, ensure_ascii=False),
                command=job.title if self._about.stimulus == "command" else None,
                side_effects=job.side_effects,
            )
            try:
                turn.note(connection.facet(Turns).start(request))
                return self._with_artifacts(turn, turn.follow())
            except _TROUBLE as error:
                if isinstance(error, Refused | Unsupported) and not turn.has_started:
                    return Outcome(failure=f"the backend refused the task: {error}")
                with suppress(*_TROUBLE):
                    turn.cancel()
                return turn.cut_short(f"the backend was lost: {error}")

    def read_back(
        self, job: Job, stored: ExecutionRecord | None
    ) -> tuple[ExecutionRecord, Outcome]:
        """Ask what became of an earlier turn. This starts nothing."""
        with self._connected() as (connection, setup):
            turn = _Turn(connection, job, stored or self._unknown(job))
            if turn.record.session_id and "resume" in self._about.abilities:
                setup = setup.model_copy(update={"resume": turn.record.session_id})
            try:
                if "reconcile" not in self._about.facets:
                    raise Unsupported("the backend has no way to; use `task override`")
                connection.facet(Adapter).open(setup)
                turn.note(connection.facet(Reconcile).reconcile(turn.record))
            except _TROUBLE as error:
                return turn.record, Outcome(failure=f"it cannot be read back: {error}")
            if turn.record.remote_terminal_state != "completed":
                return turn.record, Outcome()
            with suppress(*_TROUBLE):
                turn.events += connection.facet(Turns).events(job.key, 0, 0).events
            return turn.record, self._with_artifacts(turn, turn.outcome())

    def _unknown(self, job: Job) -> ExecutionRecord:
        """All that is known from just before the start until its reply."""
        is_remote = self._about.execution_owner == "remote"
        return ExecutionRecord(
            turn_id=job.key,
            execution_owner=self._about.execution_owner,
            local_turn_state="unknown",
            remote_terminal_state="unknown" if is_remote else "not-applicable",
            side_effects=job.side_effects,
        )

    def _with_artifacts(self, turn: "_Turn", outcome: Outcome) -> Outcome:
        """A local workspace is shared with other tasks, so only the required files are taken."""
        job, is_remote = turn.job, self._about.execution_owner == "remote"
        if outcome.cut_short or job.delivery is None or not (job.artifacts or is_remote):
            return outcome
        try:
            delivery = turn.connection.facet(Artifacts).collect(turn.record, job.delivery)
        except _TROUBLE as error:
            if not job.artifacts:
                return outcome
            return replace(outcome, log=f"{outcome.log}\nno file was collected: {error}")
        files = tuple(
            Delivered(r.path, r.file, r.model_dump(include={"source", "verified", "session_id"}))
            for r in delivery.receipts
            if is_remote or r.path in job.artifacts
        )
        if len(files) == len(delivery.receipts):
            delivered = {"artifact_delivery": delivery.artifact_delivery}
            turn.note(turn.record.model_copy(update=delivered))
        missing = (f"\nnot delivered: {m.path or 'a file'}: {m.reason}" for m in delivery.missing)
        return replace(outcome, files=files, log=outcome.log + "".join(missing))

    @contextmanager
    def _connected(self) -> Iterator[tuple[Connection, Setup]]:
        home = Path(tempfile.mkdtemp(prefix="tck-ledger-")).resolve()
        names = (*self._backend.variables, *self._settings["variables"])
        env = clean_environment(home, self._target.installation)
        env |= {name: os.environ[name] for name in names if name in os.environ}
        setup = Setup(
            target=self._target,
            home=home,
            workspace=self._settings["workspace"],
            env=env,
            model=self._settings["model"],
            model_url=self._settings["model_url"],
        )
        launcher = Launcher(self._backend, self._target, env)
        try:
            connection = launcher.connect()
            try:
                yield connection, setup
            finally:
                connection.release()
        finally:
            launcher.close()
            end_processes(lives_in(home))
            remove_tree(home)


class _Turn:
    """One turn as the runner sees it. Every change of its record is reported at once."""

    def __init__(self, connection: Connection, job: Job, record: ExecutionRecord) -> None:
        self.connection, self.job, self.record = connection, job, record
        self.events: list[Event] = []
        self.has_started = False

    def note(self, record: ExecutionRecord) -> None:
        self.has_started = True
        if record != self.record:
            self.record = record
            self.job.report(record)

    def poll(self) -> None:
        progress = self.connection.facet(Turns).events(self.job.key, len(self.events), _POLL)
        self.events += progress.events
        self.note(progress.record)

    def follow(self) -> Outcome:
        self.poll()
        while self.record.local_turn_state == "running":
            if self.job.stop.is_set():
                return self.give_up("the runner was stopped")
            if self.job.is_overdue:
                return self.give_up(f"the turn ran for more than {self.job.timeout:g} s")
            self.poll()
        state, remote = self.record.local_turn_state, self.record.remote_terminal_state
        if state == "completed":
            return self.outcome()
        errors = [event.text for event in self.events if event.kind == "error"]
        reason = f"the turn ended as {state}" + (f": {errors[-1]}" if errors else "")
        # A driver's own `failed` does not say that the remote has stopped.
        if state == "failed" and remote != "unknown":
            return replace(self.outcome(), failure=reason)
        return self.give_up(reason)

    def give_up(self, reason: str) -> Outcome:
        with suppress(*_TROUBLE):
            self.cancel()
        if self.record.remote_terminal_state == "completed":
            with suppress(*_TROUBLE):
                self.poll()
            return self.outcome()  # it beat the cancel, and running it again would do it twice
        return self.cut_short(reason)

    def cancel(self) -> None:
        self.note(self.record.model_copy(update={"cancel_requested": True}))
        self.note(self.connection.facet(Cancel).cancel(self.job.key))
        deadline = time.monotonic() + _CANCEL_GRACE
        while self.record.local_turn_state == "running" and time.monotonic() < deadline:
            self.poll()

    def cut_short(self, reason: str) -> Outcome:
        settled = self.record.automatic_reexecution == "allowed"
        settled &= self.record.remote_terminal_state != "completed"
        return replace(self.outcome(), failure=reason, cut_short=True, settled=settled)

    def outcome(self) -> Outcome:
        """The output is what was said after the last tool call, and the log is all the rest."""
        tools = (n for n, e in enumerate(self.events, 1) if e.kind in ("tool-call", "tool-result"))
        last_tool = max(tools, default=0)
        said = [event.text for event in self.events[last_tool:] if event.kind == "text"]
        log = [
            f"{event.kind} {event.tool or ''}".strip() + f": {event.text}"
            for position, event in enumerate(self.events)
            if position < last_tool or event.kind != "text"
        ]
        return Outcome(output="\n".join(said), log="\n".join(log))


def _reachable_from_anywhere(spec: str, backend: Backend) -> str:
    """`reconcile` may run in another folder, where a relative path would name nothing."""
    if not isinstance(backend.adapter, str):
        return COMMAND_PREFIX + shlex.join(backend.adapter)
    return backend.adapter if spec.rpartition(":")[0].endswith(".py") else spec
