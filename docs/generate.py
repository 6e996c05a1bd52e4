"""Write the pages that come from the code and from docs/results. A test keeps them current."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness_tck.registry import all_requirements, suite_questions
from tck_adapters.stdio.schema import contract_schema

DOCS = Path(__file__).parent
README = DOCS.parent / "README.md"
HEADLINE_REQUIREMENTS = (
    "tools.direct-call",
    "tools.after-resume",
    "cancel.foreground",
    "cancel.detached",
    "artifacts.write-tool",
)
HEADLINE_BACKENDS = (
    "claude-code@0.2.205",
    "codex",
    "dsh",
    "gemini",
    "hermes",
    "hermes:acp",
    "opencode",
)


def requirements_page() -> str:
    lines = [
        "# Requirements",
        "",
        "Generated from the registry by `docs/generate.py`. Words go from best to worst. A **must**"
        " binds every backend; the rest are capabilities.",
    ]
    requirements = all_requirements()
    for suite, question in suite_questions().items():
        lines += ["", f"## {suite}: {question}"]
        for each in (each for each in requirements if each.suite == suite):
            words = ", ".join(f"`{word}`" for word in each.words)
            level = " (must)" if each.level == "must" else ""
            lines += [
                "",
                f"### {each.id}{level}",
                "",
                f"**{each.statement}** {each.method}".strip(),
            ]
            lines += ["", f"Words: {words}. Revision {each.revision}."]
    return "\n".join(lines) + "\n"


def matrix_page(name: str, *options: str) -> str:
    with tempfile.TemporaryDirectory() as site:
        command = [sys.executable, "-m", "harness_tck", "matrix", str(DOCS / "results")]
        subprocess.run([*command, "--out", site, *options], check=True, capture_output=True)
        return Path(site, name).read_text("utf-8")


def readme() -> str:
    options = [f"--headline={id}" for id in HEADLINE_REQUIREMENTS]
    options += [f"--backend={name}" for name in HEADLINE_BACKENDS]
    table = matrix_page("headline.md", *options)
    between = re.compile(r"(?<=<!-- headline -->\n).*(?=<!-- /headline -->)", re.DOTALL)
    return between.sub(lambda _: table, README.read_text("utf-8"))


def pages() -> dict[Path, str]:
    return {
        DOCS / "requirements.md": requirements_page(),
        DOCS / "schemas" / "contract.schema.json": json.dumps(contract_schema(), indent=1) + "\n",
        DOCS / "capabilities.md": matrix_page("matrix.md"),
        README: readme(),
    }


if __name__ == "__main__":
    stale = {
        p: text for p, text in pages().items() if not p.exists() or p.read_text("utf-8") != text
    }
    if "--check" in sys.argv:
        sys.exit(f"run docs/generate.py for: {', '.join(p.name for p in stale)}" if stale else 0)
    for path, text in stale.items():
        path.write_text(text, "utf-8")
