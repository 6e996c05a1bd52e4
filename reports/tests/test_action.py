import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


def run_step(name, folder, **inputs):
    """Runs one step's script as a runner does."""
    values = {key: spec["default"] for key, spec in ACTION["inputs"].items()} | inputs
    env = {
        key: values[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", expression)[1]]
        for key, expression in STEPS[name]["env"].items()
    }
    env |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "GITHUB_OUTPUT": str(folder / "output"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary"),
    }
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(command, cwd=folder, env=env, timeout=120).returncode


def test_no_input_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_the_gate_step_fails_the_job_and_still_writes_its_summary(made, tmp_path):
    made.folder(tmp_path / "my reports", made.report(made.result(observed="unrestricted")))
    (tmp_path / "my policy.toml").write_text('[policy.require]\n"tools.direct-call" = "denied"')
    assert run_step("gate", tmp_path, reports="my reports", config="my policy.toml") == 1
    assert "gate failed" in (tmp_path / "summary").read_text()
    outputs = dict(line.split("=") for line in (tmp_path / "output").read_text().splitlines())
    assert outputs.keys() == ACTION["outputs"].keys()
    assert all((tmp_path / path).is_file() for path in outputs.values())


@pytest.mark.real
def test_the_steps_measure_and_gate_the_reference_backend(tmp_path):
    assert run_step("measure", tmp_path, backends="referense") == 2
    assert run_step("measure", tmp_path, backends="reference\n", suites="tools") == 0
    assert run_step("gate", tmp_path) == 0
    assert run_step("gate", tmp_path, policy="unattended") == 1


@pytest.mark.real
def test_actionlint_accepts_the_action_and_the_example_workflows(tmp_path):
    assert shutil.which("actionlint"), "this test needs actionlint on PATH"
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    # actionlint reads an action, and checks the inputs given to it, only where it is local.
    for example in (ROOT / "examples/workflows").glob("*.yml"):
        local = example.read_text().replace("OWNER/harness-tck@main", "./")
        (workflows / example.name).write_text(local)

    def lint():
        return subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, timeout=60)

    assert (lint().returncode, lint().stdout) == (0, b"")
    gate = workflows / "gate.yml"
    gate.write_text(gate.read_text().replace("suites:", "suits:"))
    assert b'"suits" is not defined' in lint().stdout
