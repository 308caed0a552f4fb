"""The gate of `gpuprof diff` on steps, and on runs of other lengths and endings."""

import json
import os
import random
from pathlib import Path
from unittest import mock

import forge
import pytest
from harness import SOURCE, gpuprof, named
from model import MS, US, Program

GATES = [["--fail-above", "10%"], ["--gate", "step"], ["--gate", "kernels,step"]]


def save(path, steps, host=MS, forward=2 * MS, layers=3, jitter=0.02, **variables):
    """Training, with an upload before it, extra work in its first step, and a log now and then."""
    rng = random.Random(path)
    program = Program()
    program.write(40 * MS)
    program.finish()
    for step in range(steps):
        program.work(host * rng.uniform(1 - jitter, 1 + jitter))
        for _ in range(layers):
            program.launch("forward", forward)
        program.launch("backward", 4 * MS)
        program.launch("update", 300 * US)
        if step == 0:
            program.launch("make_state", 3 * MS)
        if step in (9, 22, 31, 47, 53, 68, 79, 94, 101, 117):
            program.read(100 * US)
        program.finish()
    with mock.patch.dict(os.environ, variables):
        program.save(path)


def compare(*words, status=0):
    done = gpuprof("diff", "-f", "json", *words, "old", "new", status=status)
    result = json.loads(done.stdout)
    assert result["comparison"]["failed"] == bool(status)
    assert not status or result["comparison"]["failure"] in done.stderr
    return result


def text(*words, status=0):
    return " ".join(gpuprof("diff", *words, "old", "new", status=status).stdout.split())


def test_long_stalls_at_no_fixed_interval_fail_the_step():
    for path, stall in ("old", 0), ("new", 90 * MS):
        program = Program()
        for step in range(60):
            program.launch("a", 2 * MS)
            program.launch("b", 2 * MS)
            program.finish()
            program.work(stall * (step in (7, 12, 31, 38)))
        program.save(path)
    assert compare("--gate", "step", status=1)["comparison"]["step_change"] > 1


def test_a_slower_host_fails_only_the_gate_on_the_step():
    save("old", 60)
    save("new", 60, host=67 * MS)
    facts = compare("--gate", "step", status=1)["comparison"]
    assert facts["step_change"] == pytest.approx(66 / 11.3, rel=0.02) and facts["step_regression"]
    assert facts["fail_above"] == 0.1 and facts["regressions"] == 1
    compare("--gate", "kernels,step", status=1)
    compare("--gate", "step", "--fail-above", "700%")
    assert "slower, but only --gate step judges that" in text("--fail-above", "10%")
    assert "The gate fails: the step is 58" in text("-s", "core.gate=step", status=1)


def test_a_new_stall_in_every_tenth_step_fails_the_gate_on_the_step():
    for path, stall in (("old", 0), ("new", 100 * MS)):
        program = Program()
        for step in range(100):
            program.launch("k", 10 * MS)
            program.finish()
            program.work(stall * (step % 10 == 9))
        program.save(path)
    change = compare("--gate", "step", status=1)["comparison"]["step_change"]
    assert change == pytest.approx(1, rel=0.1)


def test_the_scatter_of_few_steps_is_no_regression():
    save("old", 12, host=20 * MS, jitter=0.3)
    save("new", 12, host=20.5 * MS, jitter=0.3)
    facts = compare("--gate", "step", "--fail-above", "0%")["comparison"]
    assert facts["step_change"] > 0 and "scatter" in facts["step_reason"]


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("old, new, variables", [(60, 120, {}), (120, 55, {"ARGUMENT": "55"})])
def test_runs_of_other_lengths_are_compared_per_step(gate, old, new, variables):
    save("old", old)
    save("new", new, **variables)
    result = compare(*gate)
    assert result["comparison"]["per_step"]
    assert {row["status"] for row in result["diff"]} == {"same"}
    assert named(result["diff"], "forward")["step_total_change"] == pytest.approx(0, abs=0.02)
    steps = [result["comparison"][f"{side}_steps"] for side in ("old", "new")]
    assert steps == pytest.approx([old, new], abs=2)
    assert "Steps {} -> {} changes below are per step".format(*steps) in text(*gate)
    for change in ({"forward": 3 * MS}, {"layers": 6}):
        save("new", new, **change, **variables)
        result = compare(*gate, status=1)
        assert [row["name"] for row in result["diff"] if row["status"] != "same"] == ["forward"]


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    "steps, variables, words",
    [
        (60, {"SIGNAL": "11"}, "killed by signal 11"),
        (60, {"EXIT_CODE": "1"}, "exit status 1"),
        (25, {}, "ended early, after 2"),
        (1, {}, "ended early: it has no steps"),
    ],
)
def test_a_crashed_or_shortened_run_fails_any_gate(gate, steps, variables, words):
    save("old", 60)
    save("new", steps, **variables)
    assert words in compare(*gate, status=1)["comparison"]["failure"]
    assert words in text()


def test_endings_that_are_meant():
    save("old", 60, SIGNAL="15")
    save("new", 60, SIGNAL="15")
    compare("--gate", "step")
    save("old", 60)
    save("new", 25)
    facts = compare("--gate", "kernels,step", "--iteration", "1-20")["comparison"]
    assert facts["cut"] and facts["old_wall_ns"] == pytest.approx(20 * 11.4 * MS, rel=0.03)
    assert "Time in cut" in text("--iteration", "1-20")


def test_a_capture_without_an_end_fails():
    save("old", 60)
    [end] = [offset for kind, offset, _ in forge.blocks("old") if kind == forge.END]
    Path("new").write_bytes(Path("old").read_bytes()[:end])
    assert "did not finish" in compare("--gate", "step", status=1)["comparison"]["failure"]


def test_a_slower_row_that_passes_says_why():
    save("old", 60)
    save("new", 60, forward=2.12 * MS)
    for words, reason in (
        (["--fail-above", "10%"], "its growth is within the threshold"),
        (["--gate", "step", "--fail-above", "5%"], "the gate is on the step alone"),
    ):
        row = named(compare(*words)["diff"], "forward")
        assert (row["status"], row["regression"], row["reason"]) == ("slower", False, reason)
        assert f"forward passes: {reason}." in text(*words)


def test_a_real_run_passes_against_itself():
    capture = SOURCE / "tests/analysis/training.gpuprof"
    gpuprof("diff", "--gate", "kernels,step", capture, capture)


def test_mistakes():
    save("old", 1)
    save("new", 1)
    assert "no step was found" in compare("--gate", "step", status=1)["comparison"]["failure"]
    for wrong in ("steps", "kernels,host", ","):
        assert "is not a gate" in gpuprof("diff", "--gate", wrong, "old", "new", status=2).stderr
