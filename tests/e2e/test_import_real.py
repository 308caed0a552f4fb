"""bench/programs/twice.py, as gpuprof and torch.profiler each recorded it on an NVIDIA H100."""

import gzip
import json
from decimal import Decimal

import pytest
from harness import BUILD, SOURCE, counts, named, report

if not all((BUILD / f"plugins/.libs/{name}.so").exists() for name in ("kineto", "stacks")):
    pytest.skip("the plugins kineto and stacks are not both built", allow_module_level=True)

TRACE = SOURCE / "tests/traces/twice.json.gz"
CAPTURE = SOURCE / "tests/traces/twice.gpuprof"
STEPS = 12


def test_the_report_has_the_figures_of_the_file():
    events = json.loads(gzip.decompress(TRACE.read_bytes()), parse_float=Decimal)["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    result = report(capture=TRACE)
    assert sum(counts(result, "kernel").values()) == len(kernels) == 23 * STEPS
    assert result["totals"][0]["total_ns"] == 1000 * sum(event["dur"] for event in kernels)
    assert result["devices"][0]["name"] == "NVIDIA H100 80GB HBM3"
    assert result["iterations"]["count"] == STEPS
    assert result["iterations"]["period_ns"] == pytest.approx(3.94e6, rel=0.01)
    assert named(result["ranges"], "Optimizer.step#SGD.step")["count"] == STEPS
    assert [tuple(row.values())[:3] for row in result["operators"][:5]] == [
        ("conv2d", "forward", 4 * STEPS),
        ("convolution", "backward", 6 * STEPS),
        ("linear", "forward", STEPS),
        ("addmm", "backward", 2 * STEPS),
        ("relu", "backward", STEPS),
    ]
    assert [(row["function"], row["launches"]) for row in result["code"] if row["launches"]] == [
        ("train", len(kernels))
    ]


def test_gpuprofs_own_capture_agrees():
    ours, theirs = report(capture=CAPTURE), report(capture=TRACE)
    assert ours["iterations"]["count"] == theirs["iterations"]["count"]
    assert ours["iterations"]["period_ns"] == pytest.approx(
        theirs["iterations"]["period_ns"], rel=0.05
    )
    for category in ("kernel", "h2d", "d2h", "d2d", "fill"):
        assert counts(ours, category) == counts(theirs, category) != {}
    assert len(ours["operators"]) == len(theirs["operators"]) == 13
    for one, other in zip(ours["operators"], theirs["operators"]):
        assert one == other | {"kernel_ns": pytest.approx(other["kernel_ns"], rel=0.02)}
