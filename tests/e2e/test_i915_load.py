"""Finding the devices, and what they give without OA: fdinfo and the PMU."""

import errno
import os
import subprocess
from itertools import groupby

import pytest
from harness import GPUPROF, gpuprof, profile, report, wait_until, warned
from i915_rig import machine_fixture  # noqa: F401
from i915_rig import EVENTS, RENDER, counters, findings, median, samples, settings, watch

pytestmark = pytest.mark.usefixtures("machine")

NO_PMU = settings(pmu="no")
I915 = """\
drm-total-system0:\t64 MiB
drm-shared-system0:\t0
drm-resident-system0:\t2052 KiB
drm-total-stolen-system0:\t0
drm-engine-render:\t{*0.3} ns
drm-engine-copy:\t0 ns
drm-engine-video:\t{*0.5} ns
drm-engine-capacity-video:\t2
drm-engine-video-enhance:\t{*0.1} ns
"""
XE = """\
drm-total-vram0:\t23992 KiB
drm-resident-vram0:\t4100
drm-cycles-rcs:\t{*0.006}
drm-total-cycles-rcs:\t{*0.02}
drm-cycles-ccs:\t{*0.04}
drm-total-cycles-ccs:\t{*0.02}
drm-engine-capacity-ccs:\t4
"""
AMDGPU = """\
pasid:\t32771
drm-memory-vram:\t2048 KiB
drm-memory-gtt: \t12 KiB
amd-requested-vram:\t9000 KiB
drm-shared-vram:\t4 KiB
drm-engine-gfx:\t{*0.3} ns
drm-engine-enc_1:\t{*0.2} ns
"""


def read(machine, times, what="fdinfo"):
    return lambda: len(machine.journal(what)) >= times


def medians(result):
    return {name: median(name) for name in counters(result)}


def test_without_a_supported_device_it_stays_out(machine):
    assert "/dev/dri has no device" in gpuprof("list", "devices").stdout
    machine.add("other")
    assert "no device of the i915, xe or amdgpu driver" in findings("note")
    assert "load the driver" in gpuprof("run", "-b", "i915", "true", status=125).stderr
    assert not warned(profile("true"), "i915")


def test_devices_are_listed(machine):
    machine.add("dg2", "0000:03:00.0")
    machine.add("skylake", render_errno=errno.EACCES, last_parameter=4)
    machine.add("xe", "0000:04:00.0", nodes=[1])
    machine.add("other", "0000:05:00.0")
    machine.add("haswell", "0000:06:00.0", render_errno=errno.EACCES, primary_errno=errno.EACCES)
    lines = gpuprof("list", "devices").stdout.split("[i915]\n")[1].splitlines()
    assert [line.removeprefix("  device = 0000:") for line in lines[:4]] == [
        "00:02.0  Intel Skylake [8086:1912]: i915 at /dev/dri/card1, generation 9, 24 EUs, "
        "timestamps at 12 MHz",
        "03:00.0  Intel DG2 [8086:56a0]: i915 at /dev/dri/card0, generation 12.55, 512 EUs, "
        "timestamps at 38.4 MHz",
        "04:00.0  Intel Battlemage [8086:e20b]: xe at /dev/dri/renderD130, generation 20",
        "05:00.0  GPU [10de:2330]: nouveau at /dev/dri/card3, not supported",
    ]
    assert "generation 7.5; cannot open /dev/dri/renderD132" in lines[4]
    assert machine.journal("node") == ["node /dev/dri/card1", f"node {RENDER}"]


def test_a_device_is_picked(machine):
    machine.add("skylake")
    machine.add("dg2", "0000:0a:00.0")
    machine.add("other", "0000:0b:00.0")

    def pick(selector, status=0):
        words = [*settings(device=selector), "i915", "perfmon-set", 1, "--test"]
        return gpuprof(*words, status=status).stderr

    for selector in ["1", "0000:0A:00.0", "0a:00.0", "card1", "/dev/dri/renderD129", "dg2"]:
        assert "of Intel DG2" in pick(selector)
    assert "matches several" in pick("intel", 1)
    assert "has the driver nouveau" in pick("2", 1)


@pytest.mark.parametrize("script", ["true", f"exec 5<{RENDER}"])
def test_a_gpu_that_does_nothing_for_the_program_adds_nothing(machine, script):
    machine.add("skylake", fdinfo="drm-total-system0:\t4 KiB\ndrm-engine-render:\t0 ns\n")
    result = watch(read(machine, 0 if script == "true" else 5), script=script)
    assert result["counters"] == result["devices"] == [] and not warned(result, "Intel")
    assert not machine.journal("event") and len(machine.journal("node")) == (script != "true")


@pytest.mark.parametrize(
    "kind, text, expected",
    [
        (
            "skylake",
            I915,
            dict(render_load=30, video_load=25, video_enhance_load=10, system0_memory=2052 << 10),
        ),
        ("xe", XE, dict(rcs_load=30, ccs_load=50, vram0_memory=4100)),
        (
            "amdgpu",
            AMDGPU,
            dict(gfx_load=30, enc_1_load=20, vram_memory=2 << 20, gtt_memory=12 << 10),
        ),
    ],
    ids=["i915", "xe", "amdgpu"],
)
def test_each_form_of_fdinfo(machine, kind, text, expected):
    machine.add(kind, fdinfo=text)
    result = watch(read(machine, 30), *NO_PMU)
    assert medians(result) == pytest.approx(expected, abs=0.5)


def test_lines_that_make_no_sense_are_skipped(machine):
    junk = [
        "drm-engine-capacity-render:\t0",
        "drm-engine-copy:\t5 furlongs",
        "drm-engine-:\t5 ns",
        "drm-total-a:\t99999999999999999999999",
        "drm-total-b:\t18446744073709551615 MiB",
        "drm-total-c:\t-4",
        "drm-total-e:\t4 furlongs",
        "drm-total-f:",
        "no colon",
        *(f"drm-total-r{n}:\t0\ndrm-engine-e{n}:\t0 ns" for n in range(20)),
        "drm-total-d:\t12",
    ]
    machine.add("skylake", fdinfo="drm-engine-render:   {*0.3} ns \r\n" + "\n".join(junk))
    assert medians(watch(read(machine, 30), *NO_PMU)) == pytest.approx({"render_load": 30}, abs=0.5)


def test_each_client_of_the_tree_counts_once(machine):
    machine.add("skylake", fdinfo=I915)
    stranger = subprocess.Popen(["sh", "-c", f"exec 5<{RENDER}; exec cat"], stdin=subprocess.PIPE)
    wait_until(read(machine, 1, "node"))
    # One client in three descriptors of two processes, and another in an orphan.
    script = (
        f"exec 7<&0; (sh -c 'exec 5<{RENDER}; exec cat <&7' &); exec 5<{RENDER} 6<&5; cat <&7 &"
    )
    watch(
        lambda: min(machine.journal().count(f"fdinfo {id}") for id in (2, 3)) >= 40,
        *NO_PMU,
        script=script,
    )
    stranger.communicate()
    both = [row for row in samples("system0_memory") if row[2] == 2 * 2052 << 10]
    assert both and max(row[2] for row in samples("system0_memory")) == both[0][2]
    loads = sorted(value for start, _, value in samples("render_load") if start >= both[0][0])
    assert loads[len(loads) // 2] == pytest.approx(60, abs=1)
    assert "fdinfo 1" not in machine.journal()


@pytest.mark.parametrize(
    "busy, loads",
    [("10,60,20,55,90,100", [50, 0, 30, 10, 0]), ("10,10,260,260,260,260", [0, 100, 50, 0])],
    ids=["drops", "leaps"],
)
def test_a_busy_time_that_misbehaves(machine, busy, loads):
    cycles = "100,200,300,400,500,600"
    machine.add("xe", fdinfo=f"drm-cycles-rcs:\t{{{busy}}}\ndrm-total-cycles-rcs:\t{{{cycles}}}\n")
    watch(read(machine, 8))
    assert [value for value, _ in groupby(row[2] for row in samples("rcs_load"))] == loads


def test_an_engine_that_amdgpu_left_out_counts_from_zero(machine):
    machine.add("amdgpu", fdinfo="drm-engine-{gfx,gfx,dma}:\t1000 ns\n")
    watch(read(machine, 6))
    assert len([row for row in samples("dma_load") if row[2]]) == 1


def test_the_overlapping_jobs_of_amdgpu_leave_no_load_behind(machine):
    machine.add("amdgpu", fdinfo=f"drm-engine-gfx:\t{{1,1,{10**12}}} ns\n")
    watch(read(machine, 8))
    assert [value for value, _ in groupby(row[2] for row in samples("gfx_load"))] == [0, 100, 0]


def test_a_kernel_without_engine_times_gives_the_rest(machine):
    machine.add("haswell", fdinfo="drm-total-system0:\t4 KiB\n")
    result = watch(read(machine, 3))
    assert counters(result)["system0_memory"]["max"] == 4096 and "rcs0_busy" in counters(result)
    assert warned(result, "gives no engine times")


def test_amdgpu_without_engine_times_is_recorded_only_if_named(machine):
    machine.add("amdgpu", fdinfo="drm-memory-vram:\t4 KiB\n")
    assert watch(read(machine, 3))["counters"] == []
    result = watch(read(machine, len(machine.journal("fdinfo")) + 3), *settings(device="amd"))
    assert list(counters(result)) == ["vram_memory"] and not warned(result, "engine times")


@pytest.mark.parametrize("by_pid", [True, False])
def test_record(machine, by_pid):
    machine.add("skylake", fdinfo=I915)
    holder = subprocess.Popen(["sh", "-c", f"exec 5<{RENDER}; exec cat"], stdin=subprocess.PIPE)
    words = ["record", "-b", "i915", "-o", "run.gpuprof", *(["-p", str(holder.pid)] * by_pid)]
    recorder = subprocess.Popen([GPUPROF, *settings(interval="2ms"), *words])
    wait_until(read(machine, 30))
    recorder.terminate()
    recorder.wait()
    holder.communicate()
    assert median("render_load") == pytest.approx(30, abs=0.5) and "rcs0_busy" in counters(report())


def test_record_of_the_process_of_another_user(machine):
    machine.add("skylake")
    machine.hide_descriptors(os.getpid())
    gpuprof("record", "-b", "i915", "-o", "run.gpuprof", "-p", os.getpid(), "--duration", "1ms")
    assert warned(report(), "only its own user may see")


def test_a_program_that_becomes_another_users(machine):
    """As sudo does. Its child's client shows that a search has come since."""
    machine.add("skylake", fdinfo=I915)
    hide = f"printf /proc/$$/fd >{machine.root}/hidden"
    child = f"exec 7<&0; {hide}; sh -c 'exec 5<{RENDER}; exec cat <&7' &"
    assert warned(watch(read(machine, 3), script=child), "only its own user may see")


def test_a_process_that_has_ended_is_not_called_another_users(machine):
    """The kernel gives the descriptor folder of a zombie to root."""
    machine.add("skylake")
    zombie = subprocess.Popen(["true"])
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
    machine.hide_descriptors(zombie.pid)
    gpuprof("record", "-b", "i915", "-o", "run.gpuprof", "-p", zombie.pid, "--duration", "1ms")
    zombie.wait()
    assert not warned(report(), "only its own user may see")


def test_the_pmu_opens_once_the_program_uses_the_gpu(machine):
    machine.add("skylake")
    machine.add("dg2", "0000:03:00.0", fdinfo="drm-engine-compute:\t5 ns\n")
    result = watch(
        read(machine, 9, "pmu"), *settings(interval="10ms"), script="exec 5</dev/dri/renderD129"
    )
    means = {name: row["mean"] for name, row in counters(result).items()}
    assert means == pytest.approx(
        dict(
            rcs0_busy=70,
            bcs0_busy=5,
            rc6_residency=20,
            interrupts=2500,
            actual_frequency=1100,
            requested_frequency=1300,
        ),
        rel=0.1,
    )
    assert median("rcs0_busy") == pytest.approx(70, abs=0.01)
    assert {row["device"] for row in result["counters"]} == {"Intel DG2 [8086:56a0]"}


def test_events_of_several_gts_and_absent_ones(machine):
    events = {"rc6-residency-gt1": (1 << 60 | 0x100003, 10**8), "ccs0-busy": (0x4000, -1)}
    machine.add(
        "meteor lake", pmu={"events": events | {"actual-frequency-gt0": EVENTS["actual-frequency"]}}
    )
    result = watch(read(machine, 2, "pmu"), *settings(pmu="yes"))
    assert sorted(counters(result)) == ["actual_frequency_gt0", "rc6_residency_gt1"]


def frequency_events(awake_percent, gt=""):
    return {
        f"actual-frequency{gt}": (0x100000, 1100 * awake_percent // 100),
        f"software-gt-awake-time{gt}": (0x100004, awake_percent * 10**7),
    }


@pytest.mark.parametrize("awake, gt", [(20, ""), (20, "-gt0"), (100, "")])
def test_parked_time_does_not_lower_a_frequency(machine, awake, gt):
    machine.add("skylake", pmu={"events": frequency_events(awake, gt)})
    result = watch(read(machine, 16, "pmu"), *settings(pmu="yes", interval="20ms"))
    [row] = result["counters"]
    assert row["mean"] == pytest.approx(1100, rel=0.1)
    assert row["estimate"] == (awake < 100)


@pytest.mark.parametrize("awake", [0, 60, 90])
def test_a_gpu_that_linux_never_finds_awake_has_no_frequency(machine, awake):
    """It stays parked, or each burst of work ends before the driver's timer fires."""
    events = EVENTS | frequency_events(awake) | {"actual-frequency": (0x100000, 0)}
    machine.add("skylake", pmu={"events": events})
    found = counters(watch(read(machine, 20, "pmu"), *settings(pmu="yes", interval="1ms")))
    assert "rcs0_busy" in found and "actual_frequency" not in found


@pytest.mark.parametrize(
    "events", [frequency_events(20, "-gt1"), {"actual-frequency": EVENTS["actual-frequency"]}]
)
def test_without_its_own_time_awake_a_frequency_is_an_estimate(machine, events):
    machine.add("meteor lake", pmu={"events": events})
    [row] = watch(read(machine, 4, "pmu"), *settings(pmu="yes"))["counters"]
    assert row["name"].startswith("actual_frequency") and row["estimate"]


@pytest.mark.parametrize(
    "paranoid, remedy, too_little",
    [(2, "CAP_PERFMON", "CAP_SYS_PTRACE"), (3, "CAP_SYS_ADMIN", "CAP_PERFMON")],
)
def test_the_capability_that_is_named_opens_the_pmu(machine, paranoid, remedy, too_little):
    machine.add("skylake")
    machine.sysctl("kernel.perf_event_paranoid", paranoid)
    machine.grant(too_little)
    assert f"it takes {remedy}, or `sysctl kernel.perf_event_paranoid=0`" in findings("note")
    machine.grant(remedy)
    assert "the PMU opens" in findings("ok")


def test_platforms_by_their_first_and_last_ids(machine):
    known = {
        "Cannon Lake": (0x5A40, 0x5A5C),
        "Ponte Vecchio": (0x0B69, 0x0BE5),
        "Wildcat Lake": (0xFD80, 0xFD81),
    }
    chips = [(name, chip) for name in known for chip in known[name]]
    for bus, (_, chip) in enumerate(chips, 1):
        machine.add("xe", f"0000:{bus:02x}:00.0", chip=chip)
    listed = gpuprof("list", "devices").stdout
    for name, chip in chips:
        assert f"Intel {name} [8086:{chip:04x}]" in listed


def test_rc6_is_left_out_beside_an_oa_stream(machine):
    machine.add("skylake")
    found = counters(profile(*settings(oa="yes"), "true"))
    assert "rcs0_busy" in found and "rc6_residency" not in found


@pytest.mark.parametrize(
    "pmu, paranoid, words",
    [
        (None, 2, "CAP_PERFMON, or `sysctl kernel.perf_event_paranoid=0`"),
        (False, 0, "has no PMU at /sys/bus/event_source/devices/i915;"),
        ({"open_errno": errno.EPERM}, 0, "is blocked; in a container, add CAP_PERFMON"),
        ({"open_errno": errno.EPERM}, 3, "is blocked; in a container, add CAP_SYS_ADMIN"),
        ({"open_errno": errno.EMFILE}, 0, "ulimit -n"),
        ({"cpu": 1}, 0, "Invalid argument; the kernel refused"),
        ({"open_errno": errno.ENOENT}, 0, "has no event that opens"),
        ({"read_errno": errno.EIO}, 0, "cannot read the PMU"),
    ],
)
def test_without_the_pmu_fdinfo_goes_on(machine, pmu, paranoid, words):
    machine.add("skylake", fdinfo=I915, pmu=pmu)
    machine.sysctl("kernel.perf_event_paranoid", paranoid)
    result = watch(read(machine, 4))
    assert warned(result, words) and "render_load" in counters(result)
    assert words in findings("note")


def test_a_pmu_that_fails_later_keeps_what_it_had(machine):
    machine.add("skylake", fdinfo=I915, pmu={"read_errno": errno.ENODEV, "good_reads": 3})
    result = watch(read(machine, 9))
    assert warned(result, "cannot read the PMU") and counters(result)["rcs0_busy"]["samples"] == 2


def test_record_of_a_device_that_is_not_there(machine):
    machine.add("skylake")
    words = [*settings(device="arc"), "record", "-b", "i915", "--duration", "1ms"]
    result = gpuprof(*words, status=None)
    assert result.returncode and "'arc' matches no DRM device" in result.stderr
