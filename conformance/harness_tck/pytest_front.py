"""`pytest --pyargs harness_tck --backend BACKEND`: one test for each backend and requirement."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final

import pytest

from harness_tck.config import read_config
from harness_tck.engine.bench import Bench, open_bench
from harness_tck.engine.judging import classify, judge
from harness_tck.engine.requirement import Requirement
from harness_tck.engine.rig import observe
from harness_tck.engine.subject import Limits, Subject
from harness_tck.errors import UsageError
from harness_tck.registry import all_requirements
from harness_tck.running.measure import installed
from harness_tck.running.redaction import Redactor
from harness_tck.subjects import find_subject
from tck_adapters.cleanup import adopt_orphans, end_processes, lives_in, remove_tree
from tck_adapters.errors import AdapterError, InstallError
from tck_adapters.isolation import leave_network
from tck_reports import Result
from tck_reports.status import COULD_NOT_TELL
from tck_reports.text import printable
from tck_reports.tomlfile import ConfigError

_PROPERTY: Final = "harness-tck"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("harness-tck")
    group.addoption("--backend", action="append", dest="tck_backends", help="a backend to vet")
    group.addoption("--tck-config", type=Path, help="instead of ./harness-tck.toml")
    group.addoption("--tck-seed", type=int, default=0, help="the seed of generated cases")
    group.addoption("--tck-timeout", type=float, default=60, help="seconds for one turn")


def pytest_configure(config: pytest.Config) -> None:
    if not config.option.help:
        try:
            config.pluginmanager.register(Run(config))
        except (UsageError, ConfigError, InstallError) as error:
            raise pytest.UsageError(printable(str(error))) from error


class Run:
    """The backends of one pytest process. Under xdist each worker opens its own."""

    def __init__(self, config: pytest.Config) -> None:
        options = config.option
        if not options.tck_backends:
            raise UsageError("name a backend with --backend; `harness-tck list` shows them.")
        settings = read_config(options.tck_config)
        self.requirements = all_requirements(settings.requirement_files)
        self.limits = Limits(seed=options.tck_seed, jobs=1, timeout_s=options.tck_timeout)
        handed_over = getattr(config, "workerinput", {}).get(_PROPERTY)
        if handed_over:
            self.subjects = [Subject.model_validate_json(text) for text in handed_over]
        else:
            found = [find_subject(spec, settings) for spec in dict.fromkeys(options.tck_backends)]
            self.subjects = [installed(subject, print) for subject in found]
        # Workers on this machine inherit the namespace. Those on others must be reached.
        has_far_workers = any(not tx.endswith("popen") for tx in getattr(options, "tx", ()))
        needs_network = has_far_workers or any(each.backend.network for each in self.subjects)
        self.is_isolated = not needs_network and leave_network()
        self._told: dict[str, bool] = {}
        self._why_untold: dict[str, str] = {}
        self._benches: dict[str, Bench | Exception] = {}
        self._stack = ExitStack()
        self.scratch = Path(tempfile.mkdtemp(prefix="tck-")).resolve()
        self._stack.callback(remove_tree, self.scratch)
        self._stack.callback(end_processes, lives_in(self.scratch))
        config.add_cleanup(self._stack.close)
        sys.path.append(str(Path.cwd()))
        adopt_orphans()

    def bench(self, subject: Subject) -> Bench:
        if subject.spec not in self._benches:
            try:
                opening = open_bench(subject, self.limits, self.scratch)
                self._benches[subject.spec] = self._stack.enter_context(opening)
            except Exception as error:
                self._benches[subject.spec] = error
        if isinstance(bench := self._benches[subject.spec], Exception):
            raise bench
        return bench

    def pytest_report_header(self) -> str:
        return f"harness-tck: {'no network' if self.is_isolated else 'NOT isolated'}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_PROPERTY] = [subject.model_dump_json() for subject in self.subjects]

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "Checks | None":
        if file_path != Path(__file__):
            return None
        checks = Checks.from_parent(parent, path=file_path, nodeid="harness_tck")
        checks.run = self
        return checks

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties:
            if name == _PROPERTY:
                suite, _, outcome = str(value).rpartition(" ")
                if outcome != "unsupported":
                    self._told[suite] = self._told.get(suite, False) or outcome != "inconclusive"
                if outcome == "inconclusive" and isinstance(report.longrepr, tuple):
                    self._why_untold.setdefault(suite, report.longrepr[2].removeprefix("Skipped: "))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """pytest hides the reason for a skip, which here is the reason for exit 3."""
        for suite, why in self._why_untold.items():
            if not self._told[suite]:
                terminalreporter.write_line(f"{suite} told nothing; {why}", yellow=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_told = self._told and all(self._told.values())
        is_judge = not (session.config.option.collectonly or hasattr(session.config, "workerinput"))
        if is_judge and session.exitstatus == pytest.ExitCode.OK and not is_told:
            session.exitstatus = COULD_NOT_TELL


class Checks(pytest.File):
    run: Run

    def collect(self) -> Iterator["Check"]:
        for subject in self.run.subjects:
            for requirement in self.run.requirements:
                check = Check.from_parent(self, name=f"{requirement.id}[{subject.spec}]")
                check.run, check.subject, check.requirement = self.run, subject, requirement
                yield check


class Check(pytest.Item):
    """Only `pass` passes. `limited` is an expected failure, and what was not told is skipped."""

    run: Run
    subject: Subject
    requirement: Requirement

    def runtest(self) -> None:
        bench = self.run.bench(self.subject)
        result = judge(bench, self.requirement)
        self.user_properties.append(
            (_PROPERTY, f"{self.subject.spec} {result.suite} {result.outcome}")
        )
        if result.outcome == "pass":
            return
        clean = Redactor(self.subject, self.run.scratch).text
        verdict = " ".join(filter(None, (result.outcome, result.observed)))
        reason = printable(clean(f"{verdict}: {result.witnessed}"))
        if result.outcome == "limited":
            pytest.xfail(reason)
        if self.config.option.usepdb:
            self._raise_what_broke(bench)
        is_untold = result.outcome == "inconclusive" and result.level == "capability"
        if result.outcome == "unsupported" or is_untold:
            pytest.skip(reason)
        pytest.fail(f"{reason}\n{printable(clean(_evidence(result)))}", pytrace=False)

    def _raise_what_broke(self, bench: Bench) -> None:
        """So that the debugger opens where the adapter raised."""
        for scenario in self.requirement.needs:
            error = observe(bench, scenario).error
            if isinstance(error, AdapterError) or (error and classify(error)[0] == "error"):
                raise error.__cause__ or error

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception | AdapterError):
            return printable(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _evidence(result: Result) -> str:
    lines = [f"requirement: {result.statement}"]
    if result.claimed:
        lines.append(f"claimed: {result.claimed.word} ({result.claimed.source})")
    lines += [f"  {e.scenario} {e.source}: {e.text[:200]}" for e in result.transcript]
    return "\n".join([*lines, f"replay: {result.replay}"])
