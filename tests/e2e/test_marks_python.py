"""The marks for Python, and how a program finds them."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import SOURCE, conda, counts, execute, gpuprof, named, profile, table

PYTHON = "/usr/bin/python3"
IDIOM = re.search(r"```python\n(try:.*?)```", (SOURCE / "docs/usage.md").read_text(), re.S)[1]
SCRIPT = f"""{IDIOM}
@marked("größe")
def fail(word):
    raise KeyError(word)

step()
pause()
step()
resume()
try:
    fail("passed on")
except KeyError as error:
    print(error, fail.__name__)
step()
"""


@pytest.mark.parametrize("version", ["system", "3.9", "3.14"])
def test_the_manuals_script_marks_under_gpuprof_and_runs_without_it(version):
    python = PYTHON if version == "system" else conda(f"python-{version}") / "bin/python3"
    Path("app.py").write_text(SCRIPT)
    result = profile(python, "app.py")
    assert result["stdout"] == execute(python, "app.py").stdout == "'passed on' fail\n"
    assert counts(result, "host") == {"step": 2, "solve": 2, "größe": 1}
    residual = named(result["counters"], "residual")
    assert (residual["samples"], residual["mean"]) == (2, 0.5)
    failed, last = (row for row in table("events")[-3:] if row["name"] != "solve")
    assert failed["start_ns"] + failed["duration_ns"] <= last["start_ns"]


def test_a_copy_works_under_gpuprof_and_does_nothing_alone():
    shutil.copy(SOURCE / "python/gpuprof.py", ".")
    script = "import gpuprof as g; g.resume(); g.range_push('a'); g.counter('c', 1); g.range_pop()"
    execute(PYTHON, "-c", script)
    for flags in ([], ["-E"]):
        assert counts(profile("--paused", PYTHON, *flags, "-c", script), "host") == {"a": 1}


def test_the_users_path_comes_first_and_gains_one_module():
    script = "import os; print(os.environ['PYTHONPATH'])"
    shown = gpuprof("run", PYTHON, "-c", script, env=os.environ | {"PYTHONPATH": "b::a"}).stdout
    theirs, _, ours = shown.strip().rpartition(":")
    assert theirs == "b::a" and set(os.listdir(ours)) - {"__pycache__"} == {"gpuprof.py"}
    alone = gpuprof("run", PYTHON, "-c", script, env=os.environ | {"PYTHONPATH": ""}).stdout
    assert alone == ours + "\n"


def test_an_installed_package_of_the_same_name_is_not_hidden():
    Path("site/gpuprof").mkdir(parents=True)
    Path("site/gpuprof/__init__.py").write_text("from .part import word")
    Path("site/gpuprof/part.py").write_text("word = 'theirs'")
    script = "import sys; sys.path.append('site'); import gpuprof; print(gpuprof.word)"
    assert gpuprof("run", PYTHON, "-c", script).stdout == "theirs\n"
