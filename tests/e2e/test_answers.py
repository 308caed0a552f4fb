"""The answers on captures of bench/programs, from an NVIDIA H100."""

import sys

import pytest
from harness import GPUPROF, SOURCE, execute, gpuprof, report

REAL = SOURCE / "tests/analysis/real"


def of(name):
    return report(capture=REAL / f"{name}.gpuprof")


@pytest.mark.parametrize(
    "name, steps, cause, source, advice",
    [
        ("cupy-gradients", 250, "host-bound", "linalg.cg(", "cupy.fuse"),
        ("cupy-narrow", 80, "low-occupancy", "iterate((", "more threads"),
        ("jax-archived", 105, "periodic-stall", "zlib.compress(", "less often"),
        ("jax-drawn", 30, "starved-input", "standard_normal(", "jax.device_put"),
        ("torch-logged", 60, "hidden-wait", "loss.item()", ".detach()"),
        ("torch-pageable", 50, "pageable-copies", 'batch.to("cuda"', "pin_memory"),
        ("torch-single", 50, "no-tensor-cores", "loss", "torch.autocast"),
        ("triton-tuned", 70, "warm-up", "blend[", "triton.autotune"),
    ],
)
def test_the_step_the_cause_and_its_line(name, steps, cause, source, advice):
    result = of(name)
    first = result["findings"][0]
    assert (result["iterations"]["count"], first["id"]) == (steps, cause)
    assert source in first["source"] and advice in first["advice"]


@pytest.mark.parametrize("name", ["torch-logged", "torch-pageable", "torch-single"])
def test_the_prediction_is_near_the_real_fix(name):
    measured = of(f"{name}-fixed")["iterations"]["steady_ns"]
    assert of(name)["findings"][0]["predicted_period_ns"] == pytest.approx(measured, rel=0.15)


def test_the_score_counts_tuned_programs_and_misses():
    score = [sys.executable, "-B", SOURCE / "bench/answers.py", "--gpuprof", GPUPROF, "score", REAL]
    said = execute(*score).stdout
    assert "step right in 8 of 8" in said and "tuned right in 4 of 4" in said
    # More threads gain less in cupy-narrow than the replay assumes.
    assert "prediction right in 3 of 4" in said


def test_the_turns_of_a_critic_and_a_generator_are_one_step():
    assert of("torch-adversarial-fixed")["iterations"]["count"] == 45


def test_a_sleep_is_counted_once_though_autograds_thread_shares_it():
    [found] = of("ddp")["findings"]
    assert "spent 20.3 ms more than the others sleeping" in found["text"]
    assert found["source"].startswith("time.sleep(")


def test_waiting_for_a_late_rank_is_not_the_steps_work():
    text = gpuprof("report", SOURCE / "tests/analysis/ddp.gpuprof").stdout
    assert "The GPU works for 1% of a step, apart from collectives." in text
    assert "95% collectives" in text and "twice as fast would gain nothing" in text
