"""The examples in the README and the manual run in order, and print what the page shows."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from dtree_rs.cli import main

from tests.support.models import REPOSITORY

PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CONTRIBUTING.md",
    *sorted(REPOSITORY.glob("docs/**/*.md")),
]
BLOCK = re.compile(
    r"^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL
)
SHELL_SYNTAX = re.compile(r"[|<>&;$]")
COMMAND = re.compile(r"(?:^|(?<=\| ))dtree ")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_dtree_lines(block):
    program = f"{shlex.quote(Path(sys.executable).as_posix())} -m dtree_rs "
    for line in filter(COMMAND.search, block.replace("\\\n", " ").splitlines()):
        if not SHELL_SYNTAX.search(line):  # a process of its own would take a second to start
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
            continue
        # On Windows a bare "bash" starts the launcher of WSL, whatever PATH says.
        if (bash := shutil.which("bash")) is None:
            pytest.skip("the shell examples need bash")
        script = COMMAND.sub(lambda _: program, line)
        result = subprocess.run([bash, "-o", "pipefail", "-c", script], capture_output=True)
        assert result.returncode == 0, f"{line}\n{result.stderr.decode()}"


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch, capfd):
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "sh":
            run_dtree_lines(block[2])
        else:
            # Blank lines in front make a traceback point into the page.
            source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
            exec(compile(source, page, "exec"), names)
        printed = [line.strip() for line in capfd.readouterr().out.splitlines()]
        for line in map(str.strip, (block[3] or "").splitlines()):
            assert line in printed or line == "..."


@each_page
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{path}#{anchor}"
