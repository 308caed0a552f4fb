"""The README's commands work, its output is real, and the manual's links lead somewhere."""

import os
import re
from pathlib import Path

import kineto
import pytest
from harness import BUILD, GPUPROF, SOURCE, execute, gpuprof

README = (SOURCE / "README.md").read_text()
TUTORIAL = SOURCE / "tests/analysis/tutorial"
EXAMPLE = BUILD / "examples/heat"


def block_after(words):
    return re.search(r"```\w*\n(.*?)```", README.partition(words)[2], re.DOTALL)[1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.skipif(not EXAMPLE.exists(), reason="built without OpenCL")
def test_the_commands_run(monkeypatch):
    Path("app").symlink_to(EXAMPLE)
    kineto.write(kineto.training(), "trace.json.gz")
    Path("conf").symlink_to(SOURCE / "conf")
    monkeypatch.setenv("PATH", f"{GPUPROF.parent}:{os.environ['PATH']}")
    commands = block_after("## Using it").splitlines()
    outputs = [execute("sh", "-c", command).stdout for command in commands]
    assert len(commands) > 5 and any(output.startswith("name,category") for output in outputs)
    for made in ("new.gpuprof", "report.html", "run.pftrace", "mine/mine.so"):
        assert Path(made).stat().st_size > 0


def test_the_report_shown_is_that_of_the_stored_run():
    report = gpuprof("report", TUTORIAL / "slow.gpuprof").stdout
    assert report.startswith(block_after("gives a report that begins"))


def test_the_tutorial_shows_the_output_of_its_commands(monkeypatch):
    monkeypatch.chdir(TUTORIAL)
    page, output, shown = (SOURCE / "docs/tutorial.md").read_text(), "", 0
    for language, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
        words = block.split()
        if language == "sh" and "new.gpuprof" not in words:
            output = gpuprof(*(["report", words[3]] if words[1] == "run" else words[1:])).stdout
        elif not language:
            assert block in output
            shown += 1
    assert shown == 5


def test_links_lead_somewhere():
    broken = []
    for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
