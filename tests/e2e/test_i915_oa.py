"""OA streams, from the model's GPUs to the report."""

import csv
import io
import os
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, gpuprof, named, profile, report, start, wait_until, warned
from i915_rig import machine_fixture  # noqa: F401
from i915_rig import LOAD, OA, counters, findings, settings

pytestmark = pytest.mark.usefixtures("machine")

SETUP_SIZE, CLOCK_SIZE = 72, 24
RECORDINGS = sorted(SOURCE.glob("tests/i915/recordings/*.oa"))


def sample(seconds, *words):
    """The model makes every report that is due, however late it is read."""
    return profile("-b", "i915", *OA, *words, "sleep", seconds)


def assert_scripted(result, names=tuple(LOAD)):
    assert not warned(result, "sampler")
    found = counters(result)
    assert sorted(found) == sorted(names)
    for name in names:
        figures = [found[name][figure] for figure in ("min", "mean", "max")]
        assert figures == pytest.approx([LOAD[name]] * 3, abs=0.5), name


def decoded(path, *words):
    text = gpuprof(*words, "i915", "decode", "--csv", path).stdout
    return [{k: float(v) for k, v in row.items()} for row in csv.DictReader(io.StringIO(text))]


def lost(result):
    return {cause: count for cause, count in result["lost"].items() if cause.startswith("oa_")}


@pytest.mark.parametrize(
    "kind, layout, busy_wrap, eu_wrap",
    [
        ("haswell", 5, "41 bits=32", "0 bits=32"),
        ("skylake", 10, "0 bits=40", "7 bits=40"),
        ("tiger lake", 10, "0 bits=40", "7 bits=40"),
        ("dg2", 12, "0 bits=32", "7 bits=40"),
    ],
)
def test_scripted_load_across_wraps_losses_and_short_reads(
    machine, kind, layout, busy_wrap, eu_wrap
):
    machine.add(
        kind, report_lost_at=200, buffer_lost_at=300, lost_count=30, longest_read=7, switch_every=7
    )
    result = sample(0.12)
    assert_scripted(result, [name for name in LOAD if (kind, name) != ("haswell", "eu_occupancy")])
    assert lost(result) == {"oa_report_lost": 30, "oa_buffer_lost": 30}
    assert {f"wrap {busy_wrap}", f"wrap {eu_wrap}", "wrap timestamp"} <= set(machine.journal())
    [opened] = machine.journal("open")
    assert f" flags=3 format={layout} " in opened
    assert machine.configs() == []


@pytest.mark.parametrize(
    "kind", ["broadwell", "cherryview", "broxton", "cannon lake", "meteor lake"]
)
def test_each_other_set_is_allowed_and_read_rightly(machine, kind):
    machine.add(kind)
    assert_scripted(sample(0.02))


@pytest.mark.parametrize("kind", ["ice lake", "elkhart lake"])
def test_gen11_keeps_all_its_subslices(machine, kind):
    machine.add(kind)
    assert_scripted(sample(0.02))
    gpuprof("i915", "perfmon-set", 1, "--test")
    assert len(machine.journal("open")) == 2 and not machine.journal("halved")


@pytest.mark.parametrize("kind", ["skylake", "dg2"])
def test_steps_of_over_32_bits(machine, kind):
    machine.add(kind, eus=512)
    assert_scripted(sample(0.1, *settings(period="25ms")))


def test_a_gap_in_which_a_counter_wraps_is_left_out(machine):
    machine.add("haswell", report_lost_at=3, lost_count=17)
    result = sample(0.3, *settings(period="10ms", raw="raw.oa"))
    assert_scripted(result, [name for name in LOAD if name != "eu_occupancy"])
    assert lost(result) == {"oa_report_lost": 17}
    assert max(row["duration_ns"] for row in decoded("raw.oa")) < 20e6


def test_a_stalled_sampler_counts_what_the_full_buffer_lost(machine):
    machine.add("skylake")
    words = [*OA, *settings(period="10us"), "sh", "-c", "echo ready; cat"]
    process = start(*words, stdin=subprocess.PIPE, start_new_session=True)
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(0.8)
    os.killpg(process.pid, signal.SIGCONT)
    wait_until(lambda: machine.journal("overflow"))
    process.communicate()
    assert lost(report())["oa_buffer_lost"] > 50_000


def test_a_full_buffer_at_the_last_read_is_counted_whole(machine):
    machine.add("skylake", buffer_lost_at=0, lost_count=0)
    result = sample(0.05, *settings(period="10ms", interval="100s"))
    [overflow] = machine.journal("overflow")
    assert 2 < lost(result)["oa_buffer_lost"] <= int(overflow.split()[1])


def test_a_loss_before_the_first_report_is_counted_whole(machine):
    """It counts from the first reading of the clocks, which a busy machine can hold up."""
    machine.add("skylake", buffer_lost_at=0, lost_count=20)
    tries = (lost(sample(0.25, *settings(period="10ms")))["oa_buffer_lost"] for _ in range(3))
    assert any(10 < count <= 20 for count in tries)


@pytest.mark.parametrize("kind", ["tiger lake", "dg2"])
def test_gpu_time_becomes_host_time(machine, kind):
    """The GPU's clock is 0.5% fast, so by it a burst of 200 ms lasts 201."""
    machine.add(kind, drift_ppm=5000)
    machine.script(LOAD | {"gpu_busy": 0})
    words = [*OA, *settings(raw="raw.oa"), "sh", "-c", "echo ready; cat"]
    process = start(*words, stdin=subprocess.PIPE)
    with (machine.root / "load").open("a") as script:
        from_ns = time.monotonic_ns() + 200_000_000
        script.write(f"{from_ns} 100 0 0 0 1150\n{from_ns + 200_000_000} 0 0 0 0 1150\n")
    wait_until(lambda: time.monotonic_ns() > from_ns + 210_000_000)
    process.communicate()
    busy_ns = sum(row["gpu_busy"] / 100 * row["duration_ns"] for row in decoded("raw.oa"))
    assert busy_ns == pytest.approx(200e6, abs=0.3e6)


def test_counters_join_the_kernels_that_they_measured(machine, monkeypatch):
    program = BUILD / "tests/i915/two_kernels"
    if not program.exists():
        pytest.skip("there is no OpenCL")
    machine.add("tiger lake")
    monkeypatch.setenv("OPENCL_LAYERS", str(BUILD / "tests/i915/.libs/intel_uuid.so"))
    tally = profile(*OA, program, machine.root / "load")["tally"]
    for kernel, load in {"dense": [100, 90, 5, 80, 1300], "sparse": [95, 15, 70, 30, 900]}.items():
        assert [named(tally, kernel)[name] for name in LOAD] == pytest.approx(load, abs=0.5)


def test_the_key_can_be_set(machine):
    machine.add("haswell")
    result = sample(0.01, *settings(key="Some Runtime/0/Iris"))
    assert {row["device_key"] for row in result["counters"]} == {"Some Runtime/0/Iris"}


def test_the_metrics_follow_the_registers(machine):
    machine.add("skylake")
    Path("lab.ini").write_bytes(
        b"\xef\xbb\xbf[i915]\r\nboolean = none\r\n"
        b"flex = 0xE558 = 0x4000,  58968=0x15008 ; active in A10, occupancy in A11\r\n"
    )
    assert_scripted(sample(0.02, "-c", "lab.ini"), [name for name in LOAD if name != "eu_stall"])


def test_haswell_takes_its_clock_from_the_counter_named(machine):
    machine.add("haswell", haswell_clock=7)
    result = sample(0.02, *settings(clock_counter="c7"))
    assert_scripted(result, [name for name in LOAD if name != "eu_occupancy"])


def test_shares_are_left_out_while_the_clock_stands_still(machine):
    machine.add("haswell")
    assert list(counters(sample(0.02, *settings(mux="none")))) == ["gpu_clock"]


@pytest.mark.parametrize("kind, last", [("haswell", 40), ("skylake", 35), ("dg2", 37)])
def test_raw_counters_are_found_in_each_layout(machine, kind, last):
    machine.add(kind)
    numbers = {f"A{n}": n for n in [2, 3, 4, *range(21, last + 1)]} | {"B0": 45, "misses": 60}
    result = sample(0.03, *settings(counters=", ".join(numbers) + " = C7"))
    for name, number in numbers.items():
        row = counters(result)[name]
        rate = (number + 1) / 100 * LOAD["gpu_clock"] * 1e6
        assert [row["min"], row["max"]] == pytest.approx([rate, rate], rel=0.002), name


@pytest.mark.parametrize("period, exponent", [("10us", 6), ("1ms", 13), ("900us", 12)])
def test_the_nearest_period_is_taken(machine, period, exponent):
    machine.add("skylake")
    assert "an OA stream opens" in findings("ok", *settings(period=period))
    assert f" exponent={exponent} " in machine.journal("open")[0]


def test_a_saved_stream_replays_as_it_ran(machine):
    machine.add("dg2", buffer_lost_at=50, lost_count=9, switch_every=3)
    live = counters(sample(0.03, *settings(raw="raw.oa")))
    rows = decoded("raw.oa", *settings(counters="B0"))
    assert len(rows) == live["gpu_busy"]["samples"] and "B0" in rows[0]
    assert max(row["eu_active"] for row in rows) == pytest.approx(
        live["eu_active"]["max"], abs=1e-3
    )
    assert "9 reports were lost" in gpuprof("i915", "decode", "--csv", "raw.oa").stderr
    with open("raw.oa") as raw:
        assert " 9 lost to a full buffer" in gpuprof("i915", "decode", "-", stdin=raw).stdout


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_kept_recordings(recording):
    assert gpuprof("i915", "decode", recording).stdout == recording.with_suffix(".txt").read_text()


def patched(offset, word):
    return lambda raw: raw[:offset] + struct.pack("<I", word) + raw[offset:][4:]


@pytest.mark.parametrize(
    "damage, complaint, kept",
    [
        (lambda raw: b"", "is not an OA stream", False),
        (lambda raw: b"start_ns,duration_ns\n" * 9, "is not an OA stream", False),
        (patched(16, 0x1234), "chip 0x1234 have no known layout", False),
        (patched(20, 0), "no GPU has 0 EUs", False),
        (lambda raw: raw[:-100], "cut short in the record at byte", True),
        (lambda raw: raw + struct.pack("<IHH", 1, 0, 4), "is shorter than its header", True),
        (lambda raw: raw + struct.pack("<IHH", 1, 0, 8), "is not a report of 256 bytes", True),
        (lambda raw: raw + struct.pack("<IHH", 0x20001, 0, 8), "too short for two clocks", True),
        (lambda raw: raw + raw[SETUP_SIZE:][:CLOCK_SIZE], "impossible host time", True),
        (lambda raw: raw[:SETUP_SIZE] + raw[-264:], "at byte 72, an OA record of type 1", False),
    ],
)
def test_a_damaged_recording_gives_what_it_can(damage, complaint, kept):
    Path("bad.oa").write_bytes(
        damage((SOURCE / "tests/i915/recordings/model_tiger_lake.oa").read_bytes())
    )
    result = gpuprof("i915", "decode", "bad.oa", status=1)
    assert "bad.oa: " in result.stderr and complaint in result.stderr
    assert ("83.00" in result.stdout) == kept


def test_times_hold_across_a_silence_longer_than_a_wrap():
    """At 19.2 MHz, timestamps wrap every 224 s."""

    def batch(seconds):
        ticks = seconds * 19_200_000
        clock = struct.pack("<IHHqQ", 0x20001, 0, CLOCK_SIZE, seconds * 10**9, ticks)
        times = [(ticks - 65536 * age) % 2**32 for age in (2, 1)]
        return clock + b"".join(struct.pack("<IHHII248x", 1, 0, 264, 0, at) for at in times)

    setup = (SOURCE / "tests/i915/recordings/model_tiger_lake.oa").read_bytes()[:SETUP_SIZE]
    Path("long.oa").write_bytes(setup + batch(1) + struct.pack("<IHH", 3, 0, 8) + batch(601))
    rows = gpuprof("i915", "decode", "--csv", "long.oa").stdout.splitlines()[1:]
    assert [int(row.split(",")[0]) for row in rows] == pytest.approx([0, 600e9], abs=10)
    assert gpuprof("i915", "decode", "long.oa").stdout.count("n/a") == 12


def test_records_of_unknown_types_are_skipped():
    raw = RECORDINGS[0].read_bytes()
    Path("new.oa").write_bytes(
        raw[:SETUP_SIZE] + struct.pack("<IHHQ", 99, 0, 16, 1) + raw[SETUP_SIZE:]
    )
    assert decoded("new.oa") == decoded(RECORDINGS[0])


def test_with_two_gpus_it_says_which_it_took(machine):
    machine.add("tiger lake")
    machine.add("dg2", "0000:03:00.0")
    assert warned(sample(0.01), "set [i915] device = 0000:03:00.0")
    result = sample(0.01, *settings(device="dg2"))
    assert not warned(result, "[i915] device")
    assert {row["device_key"] for row in result["counters"]} == {"8680a056010000000300000000000000"}


@pytest.mark.parametrize(
    "changes, status, verdict",
    [
        ({}, 0, "ok      EUs are active"),
        ({"clock_skew_ns": 10**10}, 1, "FAILED  their times"),
        ({"buffer_lost_at": 5, "lost_count": 10**6}, 1, "FAILED  reports come"),
        ({"threads": 20}, 1, "FAILED  no share"),
        ({"load": {"eu_stall": 39}}, 1, "FAILED  EUs are active"),
        ({"load": {"gpu_clock": 9}}, 1, "FAILED  the GPU's clock"),
        ({"load": {"gpu_busy": 1}}, 0, "skipped the EU counters"),
    ],
)
def test_selftest(machine, changes, status, verdict):
    machine.add("skylake", **changes)
    machine.script(LOAD | changes.get("load", {}))
    output = gpuprof("i915", "selftest", "--duration=30ms", status=status).stdout
    assert verdict in output and output.count("FAILED") == status


def test_selftest_of_registers_without_eu_events(machine):
    machine.add("skylake")
    output = gpuprof(*settings(flex="none"), "i915", "selftest", "--duration=10ms").stdout
    assert "skipped the EU counters: they were not measured" in output
