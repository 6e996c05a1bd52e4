import contextlib
import io
import json
import shlex
import signal
import sys
from types import SimpleNamespace

import pytest

from tck_ledger import Ledger
from tck_ledger.cli import main


@pytest.fixture
def ledger(tmp_path):
    """A ledger with goal 1. Whatever a test does to it, its events must still give its state."""
    with Ledger(tmp_path / "ledger.db", durability="normal") as opened:
        opened.create_goal("Ship it", constraints="no breaking changes", now=0)
        yield opened
        assert opened.audit() == []


@pytest.fixture
def cli(ledger, monkeypatch, tmp_path):
    """Run a line of `tck-ledger` on that ledger, and expect an exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)

    def run(line, *more, code=0):
        words = ["tck-ledger", "--db", str(ledger.path), *shlex.split(line), *map(str, more)]
        monkeypatch.setattr(sys, "argv", words)
        with (
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as exit,
        ):
            main()
        assert exit.value.code == code, out.getvalue() + err.getvalue()
        text = out.getvalue()
        return SimpleNamespace(out=text, err=err.getvalue(), json=lambda: json.loads(text))

    return run
