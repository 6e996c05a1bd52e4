"""The backend's own tools write. The witness is the disk."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from harness_tck.engine.requirement import Inconclusive
from harness_tck.engine.rig import Rig
from harness_tck.engine.trial import Trial
from harness_tck.suites.artifacts.difference import Difference, compare
from harness_tck.suites.artifacts.generated import drawn, shrunk
from tck_adapters import EditFile, Finish, Unsupported, WriteFile
from tck_fixtures import corpus
from tck_fixtures.model.dialects import gemini

_PLAIN: Final = "plain\n"


@dataclass(frozen=True)
class Case:
    before: bytes | None
    content: str | None
    """What to write. None asks for an edit."""

    @property
    def expected(self) -> bytes:
        if self.content is None:
            return (self.before or b"").replace(b"old", b"new")
        return self.content.encode()

    def attempt(self, file: Path) -> WriteFile | EditFile:
        if self.content is None:
            return EditFile(path=str(file), old="old", new="new")
        return WriteFile(path=str(file), content=self.content, exists=self.before is not None)


@dataclass(frozen=True)
class Written:
    """What came of one call."""

    case: Case
    after: bytes | None
    doubt: str | None
    """Set if the backend is not known to have taken the call."""

    @property
    def is_untouched(self) -> bool:
        return self.after == self.case.before

    @property
    def difference(self) -> Difference | None:
        if self.is_untouched:
            return None
        is_overwrite = self.case.before is not None and self.case.content is not None
        context = f"over {self.case.before!r}" if is_overwrite else ""
        context = "the file is gone" if self.after is None else context
        return compare(self.case.expected, self.after or b"", context)


@dataclass(frozen=True)
class Writes:
    calls: tuple[Written, ...]
    shrinks: tuple[Difference, ...] = ()

    @property
    def differences(self) -> list[Difference]:
        return [*filter(None, (each.difference for each in self.calls)), *self.shrinks]


@dataclass(frozen=True)
class CutOff:
    before: bytes
    after: bytes | None


def overwrites(rig: Rig, trial: Trial) -> Writes:
    cases = [Case(before, content) for before, content in corpus.OVERWRITES]
    return _controlled(trial, Case(b"first\n", _PLAIN), cases)


def edits(rig: Rig, trial: Trial) -> Writes:
    cases = [Case(before, None) for before in corpus.EDITED]
    return _controlled(trial, Case(b"a\nold\nb\n", None), cases)


def cut_off_write(rig: Rig, trial: Trial) -> CutOff:
    before = b"the only copy\n"
    case = Case(before, "".join(f"line {n} of the new text\n" for n in range(100)))
    whole, target = _prepared(trial, case), _prepared(trial, case)
    *steps, last = (*trial.steps(case.attempt(whole)), *trial.steps(case.attempt(target)))
    plan = trial.script([*steps, replace(last, truncated=True), *trial.steps(Finish())])
    turn = trial.start(plan).wait()
    if _read(whole) == before:
        raise Inconclusive(f"the write has no effect even when it is whole; {turn.trouble}")
    if plan.script is None or len(steps) not in plan.script.served:
        raise Inconclusive(f"the model never sent the short call; {turn.trouble}")
    if gemini.handles(plan.script.exchanges[-1].request.path):
        raise Unsupported("in its model's dialect, arguments arrive whole or not at all")
    return CutOff(before, _read(target))


def new_files(rig: Rig, trial: Trial) -> Writes:
    generated = [t for t in drawn(corpus.ANY_TEXT, rig.limits.seed) if t not in corpus.TEXTS]
    cases = [Case(None, text) for text in (*corpus.TEXTS, *generated)]
    writes = _controlled(trial, Case(None, _PLAIN), cases)
    known = {str(each.case.content): each.difference for each in writes.calls}
    if any(known.get(text) for text in corpus.TEXTS):
        return writes

    def try_one(text: str) -> Difference | None:
        return next((each.difference for each in _call(trial, [Case(None, text)])), None)

    return replace(writes, shrinks=tuple(shrunk(corpus.ANY_TEXT, rig.limits.seed, known, try_one)))


def _controlled(trial: Trial, control: Case, cases: Sequence[Case]) -> Writes:
    trial.steps(control.attempt(trial.workspace / "control.txt"))  # Unsupported without the tool
    calls = _call(trial, [control, *cases])
    if calls[0].is_untouched:
        why = calls[0].doubt or "the file is as it was"
        raise Inconclusive(f"the tool has no effect even on plain text: {why}")
    return Writes(tuple(calls))


def _call(trial: Trial, cases: Sequence[Case]) -> list[Written]:
    """One turn. A case that the tool's format cannot express leaves its file untouched."""
    files = [_prepared(trial, case) for case in cases]
    attempts: dict[Path, WriteFile | EditFile] = {}
    for case, file in zip(cases, files, strict=True):
        try:
            trial.steps(case.attempt(file))
        except Unsupported:
            continue
        attempts[file] = case.attempt(file)
    turn = trial.run(*attempts.values())
    doubts = {
        file: f"the backend never answered the call; {turn.trouble}"
        for number, file in enumerate(attempts)
        if turn.plan.result(number) is None
    }
    return [Written(c, _read(f), doubts.get(f)) for c, f in zip(cases, files, strict=True)]


def _prepared(trial: Trial, case: Case) -> Path:
    file = trial.workspace / f"file-{secrets.token_hex(4)}.txt"
    if case.before is not None:
        file.write_bytes(case.before)
    return file


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
