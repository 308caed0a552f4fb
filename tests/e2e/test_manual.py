"""The man pages, completion and conf/, held against the program."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, GPUPROF, MARKER, SOURCE, STRANGER, execute, gpuprof

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def offered(*words):
    return gpuprof("complete", "--", *words).stdout.split()


def rendered(page):
    if not shutil.which("mandoc"):
        pytest.skip("no mandoc")
    execute("mandoc", "-Tlint", "-Werror", BUILD / "man" / page)
    return re.sub(".\b", "", execute("mandoc", "-Tascii", BUILD / "man" / page).stdout)


def test_the_man_page_has_every_command_and_flag():
    page = rendered("gpuprof.1")
    assert "run" in offered("") and "--from" in offered("run", "-")
    for command in offered(""):
        assert re.search(rf"^ +{command}\b", page, re.MULTILINE), command
        for flag in offered(command, "-"):
            assert not flag.startswith("--") or flag in page, flag


def test_the_man_page_of_the_ini_file_has_every_key():
    sections = dict(
        re.findall(r"^   \[(\w+)\]\n((?:\n|    .*\n)*)", rendered("gpuprof.ini.5"), re.M)
    )
    assert "Default: auto" in sections["core"]
    for setting in offered("-s", ""):
        section, key = setting.rstrip("=").split(".")
        assert f" {key} = " in sections[section], setting


def test_completion_knows_a_strangers_plugin():
    Path("xdg/gpuprof").mkdir(parents=True)
    Path("xdg/gpuprof/gpuprof.ini").write_text("[core]\n" + STRANGER[1].removeprefix("core."))
    assert "stranger" in offered("") and offered("stranger", "") == ["greet"]
    assert "none,stranger" in offered("run", "-b", "none,") and "stranger" in offered(
        "report", "-f", ""
    )
    assert "hangs" in offered("-s", "stranger.mode=")
    assert "--paused" not in offered("report", "-") and "--pid" in offered("record", "-")


BASH = f"""
source {BASH_COMPLETION}; source {SOURCE}/completion/gpuprof
complete -W 'its-own' app
COMP_LINE=$1 COMP_POINT=${{#1}}
read -ra COMP_WORDS <<<"${{1//=/ = }}"
[[ $1 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_gpuprof 2>/dev/null
printf '%s\\n' "${{COMPREPLY[@]}}"
"""


@pytest.mark.skipif(not BASH_COMPLETION.exists(), reason="no bash-completion")
@pytest.mark.parametrize(
    "line, expected",
    [
        ("rep", ["report"]),
        ("report --ta", ["--table"]),
        ("report --table=ev", ["events"]),
        ("report -f csv=no", ["notes"]),
        ("report ", ["a.gpuprof", "tmp"]),
        ("-s core.sin", ["core.sinks="]),
        ("-s a.b=c run --from 1s app ", ["its-own"]),
    ],
)
def test_completion_in_bash(line, expected, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    Path("a.gpuprof").touch()
    Path("notes").touch()
    assert sorted(execute("bash", "-c", BASH, "bash", f"gpuprof {line}").stdout.split()) == expected


ZSH = """
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -uD"
zpty -w shell 'say() { print -r -- "LINE:$BUFFER:END" >>said; BUFFER= }; zle -N say; bindkey ^T say'
for line in "${@:2}"; do zpty -nw shell "gpuprof $line"$'\\t\\C-t'; done
zpty -w shell exit
while zpty -r shell; do :; done >/dev/null
"""


@pytest.mark.skipif(not shutil.which("zsh"), reason="no zsh")
def test_completion_in_zsh(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    Path("a.gpuprof").touch()
    Path("a.txt").touch()
    lines = {
        "rep": "report ",
        "report --table=ev": "report --table=events ",
        "report a": "report a.gpuprof ",
        "-s core.sin": "-s core.sinks=",
        "run --paused gpuprof doc": "run --paused gpuprof doctor ",
    }
    execute("zsh", "-fc", ZSH, "zsh", SOURCE / "completion", *lines)
    said = re.findall("LINE:gpuprof (.*):END", Path("said").read_text())
    assert said == list(lines.values())


@pytest.mark.parametrize("example", sorted(SOURCE.glob("conf/*.ini")), ids=lambda path: path.name)
def test_an_example_works_and_so_do_the_keys_that_it_comments_out(example):
    text = example.read_text()
    if not set(re.findall(r"^\[(\w+)\]", text, re.M)) <= {
        s.split(".")[0] for s in offered("-s", "")
    }:
        pytest.skip("its backend is not built")
    said = gpuprof("-c", example, "run", "-b", "none", MARKER, "push", "a", "pop").stderr
    assert "warning" not in said and len(list(Path().glob("*.gpuprof"))) == 1
    Path("all.ini").write_text(re.sub(r"^; (\w+ = )", r"\1", text, flags=re.M))
    assert execute(GPUPROF, "-c", "all.ini", "list", "options").stderr == ""
