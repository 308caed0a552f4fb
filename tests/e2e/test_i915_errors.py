"""Each way in which the kernel, a device or a setting can refuse, and what gpuprof then says."""

import errno
import shutil
from pathlib import Path

import pytest
from harness import gpuprof, profile, warned
from i915_rig import machine_fixture  # noqa: F401
from i915_rig import OA, counters, findings, settings

pytestmark = pytest.mark.usefixtures("machine")


def refusal(*words):
    """The program must not have started."""
    result = gpuprof("run", "-b", "i915", *OA, *words, "touch", "started", status=125)
    assert not Path("started").exists()
    return result.stderr


def test_under_auto_an_absent_card_is_a_note(machine):
    machine.add("skylake")
    result = gpuprof("-s", "i915.device=card9", "run", "echo", "ran")
    assert "matches no DRM device" in result.stderr and result.stdout == "ran\n"
    assert "matches no DRM device" in refusal("-s", "i915.device=card9")


@pytest.mark.parametrize(
    "kind, changes, words",
    [
        ("xe", {}, "has the driver xe"),
        ("amdgpu", {}, "has the driver amdgpu"),
        ("skylake", {"chip": 0x0166}, "Ivy Bridge [8086:0166] has no OA unit"),
        ("skylake", {"chip": 0xFFF0}, "does not know the OA reports of Intel GPU [8086:fff0]"),
        (
            "skylake",
            {"render_errno": 13, "primary_errno": 13},
            "renderD128: Permission denied; join",
        ),
        ("skylake", {"render_errno": 5, "nodes": [1]}, "Input/output error; see dmesg"),
        ("skylake", {"answers_as": "vgem"}, "does not answer as i915"),
        ("skylake", {"last_parameter": 4, "no_query": 1}, "does not give the number of EUs"),
        ("ice lake", {"last_parameter": 34}, "does not give the timestamp frequency"),
        ("ice lake", {"perf_revision": 3}, "this kernel would turn off half its subslices"),
        ("ice lake", {"context_errno": errno.EIO}, "cannot list the subslices of"),
        ("dg2", {"chip": 0x0BD5}, "Ponte Vecchio [8086:0bd5] has no OA unit"),
        ("dg2", {"no_perf": 1}, "Not supported; this kernel has no OA support"),
        ("skylake", {"add_errno": errno.ENOMEM}, "short of memory"),
        ("skylake", {"add_errno": errno.EFAULT}, "could not use gpuprof's buffer"),
        ("skylake", {"add_errno": errno.EADDRINUSE}, "sysfs does not show its id"),
        ("skylake", {"open_errno": 524}, "this kernel has no OA support"),
        ("skylake", {"open_errno": errno.EACCES}, "perf_stream_paranoid=0"),
        ("skylake", {"open_errno": errno.EMFILE}, "ulimit -n"),
        ("skylake", {"open_errno": errno.ENODEV}, "does not drive this OA unit"),
        ("skylake", {"open_errno": errno.ENOENT}, "No such file or directory; see dmesg"),
        ("skylake", {"version": 1255, "chip": 0x9A49}, "lacks this GPU's report format"),
        ("skylake", {"clock_errno": errno.EINVAL}, "cannot read the clock of"),
    ],
)
def test_a_device_that_refuses(machine, kind, changes, words):
    machine.add(kind, **changes)
    assert words in refusal()
    assert words in findings("PROBLEM", *OA)
    assert machine.configs() == [] and not machine.journal("foreign")


@pytest.mark.parametrize(
    "kind, values, words",
    [
        ("skylake", {"flex": "0xe458"}, "flex takes ADDRESS=VALUE of 32 bits"),
        ("skylake", {"mux": "0x9888=1, 0x9888=0x1ffffffff"}, "not '0x9888=0x1ffffffff'"),
        ("skylake", {"boolean": "0x2710=5x"}, "not '0x2710=5x'"),
        ("skylake", {"flex": "0xe45=1"}, "0xe45 is not a flex register"),
        ("skylake", {"mux": "0x9888=0 " * 2049}, "mux has over 2048 registers"),
        ("skylake", {"mux": "0x2358=0"}, "allows only some addresses"),
        ("skylake", {"boolean": "none", "flex": "none"}, "are all empty"),
        ("haswell", {"flex": "0xe458=0x5004"}, "Haswell has no flex registers"),
        ("haswell", {"clock_counter": "D1"}, "clock_counter must name a counter"),
        ("haswell", {"period": "100ms"}, "take 35ms or less"),
        ("skylake", {"period": "5us"}, "187500 reports a second are over the limit of 100000"),
        ("skylake", {"counters": "A7, A36"}, "takes A0 to A35, B0 to B7"),
        ("skylake", {"counters": "=B1"}, "not '=B1'"),
        ("skylake", {"counters": "eu_stall=B1"}, "already a counter named eu_stall"),
        ("skylake", {"counters": " ".join(f"n{i}=B0" for i in range(73))}, "more than a report"),
        ("skylake", {"raw": "missing/raw.oa"}, "cannot save the raw OA stream in"),
        ("skylake", {"device": "card7"}, "'card7' matches no DRM device"),
    ],
)
def test_a_setting_that_cannot_work(machine, kind, values, words):
    machine.add(kind)
    assert words in refusal(*settings(**values))
    assert machine.configs() == []


def test_a_mistake_stops_the_program_under_auto_too(machine):
    machine.add("skylake")
    Path("lab.ini").write_text("[i915]\noa = yes\nflex = e458=5004\n")
    assert "lab.ini:3: flex takes" in gpuprof("-c", "lab.ini", "run", "true", status=125).stderr
    assert "lab.ini:3: flex takes" in findings("PROBLEM", "-c", "lab.ini")


def test_paranoia_yields_to_the_capability(machine):
    machine.add("skylake")
    machine.sysctl("dev.i915.perf_stream_paranoid", 1)
    remedy = "CAP_PERFMON, or `sysctl dev.i915.perf_stream_paranoid=0`"
    assert remedy in refusal()
    assert remedy in findings("note")
    assert warned(profile(*OA, "true"), remedy)
    machine.grant("CAP_PERFMON")
    assert "gpu_busy" in counters(profile(*OA, *settings(period="5us"), "sleep", 0.01))


def test_oa_without_any_device_is_not_passed_over():
    assert warned(profile(*OA, "true"), "/dev/dri has no device")
    assert "/dev/dri has no device" in refusal()
    assert "/dev/dri has no device" in findings("PROBLEM", *OA)


def test_no_metrics_folder(machine):
    machine.add("skylake")
    shutil.rmtree(machine.metrics())
    assert "sysfs has no metrics folder" in refusal()


def test_a_config_that_cannot_be_removed_is_reported(machine):
    machine.add("skylake", remove_errno=errno.EACCES)
    assert "cannot remove gpuprof's OA config" in refusal()


@pytest.mark.parametrize(
    "key, error",
    [(key, errno.EINTR) for key in ("add_errno", "open_errno", "remove_errno", "read_errno")]
    + [("remove_errno", errno.ENOENT)],
)
def test_harmless_errors(machine, key, error):
    machine.add("skylake", longest_read=5, **{key: error})
    result = profile(*OA, "sleep", 0.02)
    assert counters(result)["gpu_busy"]["samples"] > 100 and not warned(result, "OA")


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"read_errno": errno.EIO}, "the kernel has disabled it"),
        ({"read_errno": errno.ENOSPC}, "could not use gpuprof's buffer"),
        ({"read_errno": errno.EFAULT}, "could not use gpuprof's buffer"),
        ({"torn_bytes": 8}, "gave part of an OA record"),
    ],
)
def test_a_stream_that_breaks_keeps_what_it_had(machine, changes, words):
    machine.add("skylake", fail_at=20, **changes)
    result = profile(*OA, "sleep", 0.02)
    assert warned(result, words) and counters(result)["gpu_busy"]["samples"] >= 18


def test_a_silent_stream(machine):
    machine.add("skylake", read_errno=errno.EAGAIN)
    assert warned(profile(*OA, "true"), "gave no report")


def test_a_full_disk_ends_only_the_saving(machine):
    machine.add("skylake")
    result = profile(*OA, *settings(raw="/dev/full"), "sleep", 0.01)
    assert warned(result, "saved only in part: No space") and "gpu_busy" in counters(result)
    failed = gpuprof(*settings(raw="/dev/full"), "i915", "selftest", "--duration", "0s", status=1)
    assert "saved only in part" in failed.stderr


@pytest.mark.parametrize(
    "words, status, complaint",
    [
        ("fly", 2, "'fly' is not a verb"),
        ("decode", 2, "needs a file"),
        ("decode a b", 2, "not 'b'"),
        ("decode --json a", 2, "not '--json'"),
        ("decode missing", 1, "cannot open missing: No such file"),
        ("decode .", 1, "Is a directory"),
        ("selftest now", 2, "not 'now'"),
        ("selftest --duration", 2, "needs a time"),
        ("selftest", 1, "/dev/dri has no device"),
        ("perfmon-set", 2, "usage:"),
        ("perfmon-set 1 2", 2, "usage:"),
        ("perfmon-set 1 --", 2, "usage:"),
        ("perfmon-set 1 --test -- true", 2, "usage:"),
        ("perfmon-set 0x100000000", 2, "takes 32 bits"),
        ("perfmon-set -1", 2, "not '-1'"),
        ("perfmon-set 5004h", 2, "not '5004h'"),
        ("perfmon-set 1 --duration 5", 2, "with ns, us, ms, s or m, not '5'"),
        ("perfmon-set 1 --test", 1, "/dev/dri has no device"),
    ],
)
def test_commands_that_cannot_run(words, status, complaint):
    assert complaint in gpuprof("i915", *words.split(), status=status).stderr
