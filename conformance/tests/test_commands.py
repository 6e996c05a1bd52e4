import pytest
from typer.testing import CliRunner

from harness_tck.cli import build_app


def output(*arguments):
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).output


def test_list_shows_backends_and_requirements():
    listing = output("list")
    assert "codex:read-only" in listing
    assert "tools.direct-call" in listing
    assert "defect:" not in listing


def test_explain_gives_the_words_and_the_defects():
    text = output("explain", "tools.direct-call")
    assert "denied, instruction-only, unrestricted" in text
    assert "defect:hides-only" in text


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["run", "codx"], "Did you mean 'codex'?"),
        (["run", "codex:readonly"], "Did you mean 'codex:read-only'?"),
        (["run", "--suite", "tool"], "Did you mean 'tools'?"),
        (["run", "--only", "tools.direct"], "Did you mean 'tools.direct-call'?"),
        (["run", "reference@1"], "takes no version"),
        (["run", "codex@--index=x"], "is no version"),
        (["run", "missing.py:Adapter"], "there is no file"),
        (["run", "--config", "missing.toml"], "cannot be read"),
    ],
)
def test_wrong_usage_exits_2_with_a_hint(kit, arguments, hint):
    done = kit(*arguments)
    assert (done.returncode, hint in done.stderr) == (2, True), done.stderr
