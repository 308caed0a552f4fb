"""The signal library, and a capture's signals."""

import random
from itertools import accumulate

import pytest
from harness import BUILD, CAPTURE, SOURCE, compile_c, end_of, execute, gpuprof, report, table
from model import MS, RANGE_BEGIN, RANGE_END, US, S, Program


def signal(name, *words):
    rows = table("signals", "--signal", name, *words)
    return [(row["start_ns"], row["duration_ns"], row["value"]) for row in rows]


def test_the_library_against_brute_force():
    execute(BUILD / "tests/analysis/unit")


def test_a_program_can_use_the_shared_library():
    source = """
        #include <gpuprof/signal.h>
        int main(void) {
            struct gpuprof_signal in[2] = {0}, sum = {0};
            gpuprof_signal_append(&in[0], 0, 10, 1);
            gpuprof_signal_append(&in[1], 5, 20, 2);
            gpuprof_signal_sum(in, 2, &sum);
            int greatest = gpuprof_signal_maximum(&sum)->value;
            gpuprof_signal_free(&in[0]), gpuprof_signal_free(&in[1]), gpuprof_signal_free(&sum);
            return greatest;
        }"""
    folder = BUILD / "lib/.libs"
    compile_c("./user", source, f"-L{folder}", f"-Wl,-rpath,{folder}", "-lgpuprof-signal")
    execute("./user", status=3)


def test_derived_signals_at_every_microsecond():
    rng = random.Random(1)
    program = Program(queued=False)
    for _ in range(80):
        place = {"queue": rng.choice("abc"), "device": rng.choice("xy")}
        category = rng.choice(["kernel", "h2d", "d2h"])
        program.command(category, "c", rng.randint(1, 60) * US, size=rng.randint(1, 999), **place)
        program.work(rng.randint(0, 20) * US)
    wall = program.report()["run"]["wall_ns"]
    events = table("events")
    asked = {row["correlation"]: row["start_ns"] for row in events if row["category"] == "api"}
    measures = {
        "concurrency": lambda running, waiting: len(running),
        "busy": lambda running, waiting: len({row["device"] for row in running}),
        "queue_depth": lambda running, waiting: len(waiting),
        "bandwidth.d2h": lambda running, waiting: sum(
            row["bytes"] * 1e9 / row["duration_ns"] for row in running if row["category"] == "d2h"
        ),
    }
    listed = {row["signal"]: row for row in report()["signal_list"]}
    for suffix in ("", "@0", "@1"):
        device = listed["busy" + suffix]["device"]
        own = [row for row in events if row["device"] and device in (None, row["device"])]
        moments = [
            (
                [row for row in own if row["start_ns"] <= time < end_of(row)],
                [row for row in own if asked[row["correlation"]] <= time < row["start_ns"]],
            )
            for time in range(0, wall, US)
        ]
        for name, measure in measures.items():
            expected = [measure(*moment) for moment in moments]
            rows = signal(name + suffix)
            found = [float(value) for _, length, value in rows for _ in range(length // US)]
            assert found == pytest.approx(expected, abs=0)
            mean = sum(expected) / len(expected)
            assert listed[name + suffix]["mean"] == pytest.approx(mean)
            points = signal(name + suffix, "--points", 7)
            assert len(points) == 7
            assert sum(size * float(value) for _, size, value in points) == pytest.approx(
                mean * wall
            )


def test_a_long_signal_is_written_in_stretches_that_join():
    execute(BUILD / "bench/generate", "-n", 16e4, "-t", 2, CAPTURE)
    result = report()
    means = {row["signal"]: row["mean"] for row in result["signal_list"]}
    rows = signal("busy")
    assert [row[0] for row in rows[1:]] == list(accumulate(row[1] for row in rows))[:-1]
    assert sum(length * value for _, length, value in rows) == result["devices"][0]["busy_ns"]
    for row in table("signals", "--points", 1):
        assert float(row["value"]) == pytest.approx(means.pop(row["signal"]))
    assert all("@" in name for name in means)


def test_counters_are_held_summed_and_left_empty_where_unmeasured():
    program = Program()
    for device, value in (("x", 10), ("y", 5), ("x", 30)):
        program.work(MS)
        program.sample("power", value, device=device)
    program.sample("rate", 8, MS // 2)
    program.work(MS)
    program.save()
    assert signal("power") == [(MS, MS, 10), (2 * MS, MS, 15), (3 * MS, MS, 35)]
    assert signal("power@1") == [(2 * MS, 2 * MS, 5)]
    assert signal("rate", "--points", 2) == [(0, 2 * MS, ""), (2 * MS, 2 * MS, 8)]
    assert signal("power", "--from", "3ms") == [(0, MS, 30)]
    assert {row["signal"] for row in table("signals")} == {"power", "power@0", "power@1", "rate"}


def test_choosing_signals():
    program = Program()
    program.write(MS)
    program.read(MS)
    program.save()
    for pattern, names in (
        ("bandwidth", {"bandwidth.h2d", "bandwidth.d2h"}),
        ("b*", {"busy", "bandwidth.h2d", "bandwidth.d2h"}),
        ("busy@*", {"busy@0"}),
    ):
        assert {row["signal"] for row in table("signals", "--signal", pattern)} == names
    for cut, warned in (([], False), (["--to", "1ms"], True)):
        assert bool(report("--signal", "queue_depth", *cut)["warnings"]) == warned
    assert "did you mean 'busy'" in gpuprof("report", "--signal", "bsy", CAPTURE, status=1).stderr
    assert "give 1 to" in gpuprof("report", "--points", 0, CAPTURE, status=2).stderr
    header = gpuprof("report", "-f", "csv", "--table", "signals", CAPTURE).stdout
    assert header.startswith("signal,start_ns,duration_ns,value")


def test_sparklines():
    program = Program()
    program.work(10 * MS - 3 * US)
    program.launch("k", 5 * MS)
    program.sample("power", 7)
    program.now = 20 * MS
    program.save()
    text = gpuprof("report", CAPTURE).stdout
    [line] = [line for line in text.split("\n") if line.startswith("gpu ")]
    assert line.endswith(" " + "▁" * 10 + "█" * 5 + "▁" * 5)
    assert " " * 9 + "█" * 11 + "\n" in text


def test_the_text_of_a_real_gpu_fits_a_screen():
    lines = gpuprof("report", SOURCE / "tests/analysis/training.gpuprof").stdout.split("\n")
    assert len(lines) <= 48 and all(len(line) <= 100 for line in lines[:-2])
    assert lines[3].startswith("Step: 40 of ")


def bursts_of_work(length):
    """Twice in 20 s, a range keeps the device busy at 300 W. It idles at 50 W."""
    program, joules, starts = Program(), 0, (8 * S, 11500 * MS)
    for tick in range(200):
        program.now = tick * 100 * MS
        program.sample("energy", joules)
        working = any(start <= program.now < start + length for start in starts)
        program.sample("power", 300 if working else 50)
        joules += 30 if working else 5
    for start in starts:
        inside = {"attribute": f"range {start // S}"}
        program.record("host", "work", start - 1, 0, kind=RANGE_BEGIN, **inside)
        program.record("kernel", "kernel", start, length - US, "q", "gpu", **inside)
        program.record("host", "work", start + length, 0, kind=RANGE_END, **inside)
    program.now = 20 * S
    program.save()


def test_a_range_has_only_its_own_energy_and_outlines():
    bursts_of_work(S)
    assert "about 600 J of device" in gpuprof("report", "--range", "work", CAPTURE).stdout
    assert ", 1495 J of device" in gpuprof("report", CAPTURE).stdout
    rows = {row["signal"]: row for row in report("--range", "work")["signal_list"]}
    for name, mean in ("busy", 1), ("power", 300):
        assert rows[name]["shape"] == "9" * 27 + " " * 66 + "9" * 27
        assert rows[name]["mean"] == pytest.approx(mean, rel=1e-3)
    durations = [duration for _, duration, _ in signal("power", "--range", "work")]
    assert durations == pytest.approx([S, S], rel=1e-3)


def test_a_range_shorter_than_the_sampling_period_has_no_energy():
    bursts_of_work(50 * MS)
    assert "device energy" not in gpuprof("report", "--range", "work", CAPTURE).stdout
