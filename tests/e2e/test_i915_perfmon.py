"""`gpuprof i915 perfmon-set`, and the life of a config."""

import signal
import subprocess

import pytest
from harness import GPUPROF, gpuprof
from i915_rig import machine_fixture  # noqa: F401
from i915_rig import OA

pytestmark = pytest.mark.usefixtures("machine")


def perfmon(*words, **options):
    return gpuprof("i915", "perfmon-set", *words, **options)


def holding(*words, stdin=subprocess.PIPE):
    process = subprocess.Popen(
        [GPUPROF, "i915", "perfmon-set", "0x5004", *words],
        stdin=stdin,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    assert "is set to 0x5004" in process.stderr.readline()
    return process


@pytest.mark.parametrize(
    "kind, value, programmed",
    [
        ("skylake", "0x5004", "0x5004"),
        ("tiger lake", "020484", "0x5004"),
        ("dg2", "4294967295", "0xffffffff"),
    ],
)
def test_sets_and_releases(machine, kind, value, programmed):
    machine.add(kind)
    perfmon(value, "--test")
    assert f" cntl0={programmed} " in machine.journal("open")[0]
    assert machine.journal("stop") and machine.configs() == []


def test_haswell_has_no_such_register(machine):
    machine.add("haswell")
    assert "Haswell has no flex registers" in perfmon(1, "--test", status=1).stderr


def test_every_byte_of_the_value_changes_the_uuid(machine):
    machine.add("skylake")
    for value in [0x5004, 0x5005, 0x8004, 0x15004, 0x1005004, 0x5004]:
        perfmon(value, "--test")
    uuids = [line.split()[1] for line in machine.journal("add")]
    assert len(set(uuids)) == 5 and uuids[0] == uuids[-1]


def test_a_config_of_another_is_used_and_left(machine):
    machine.add("skylake", nodes=[1])
    perfmon(7, "--test")
    uuid = machine.journal("add")[0].split()[1]
    (machine.metrics() / uuid).mkdir()
    (machine.metrics() / uuid / "id").write_text("12\n")
    perfmon(7, "--test")
    assert [len(machine.journal(start)) for start in ("add", "open", "remove")] == [1, 2, 1]
    assert machine.configs() == [uuid]


def test_holds_until_enter_and_keeps_others_out(machine):
    machine.add("skylake")
    process = holding()
    process.stdin.write("no")
    process.stdin.flush()
    assert "another process holds it" in perfmon(1, "--test", status=1).stderr
    assert (
        "another process holds it" in gpuprof(*OA, "run", "-b", "i915", "true", status=125).stderr
    )
    process.communicate("\n")
    assert process.returncode == 0 and machine.configs() == []
    perfmon(1, "--test")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_holds_without_input_until_a_signal(machine, number):
    machine.add("skylake")
    process = holding(stdin=subprocess.DEVNULL)
    perfmon(1, "--test", status=1)
    process.send_signal(number)
    assert process.wait() == (-number if number == signal.SIGKILL else 0)
    assert machine.configs() == []
    perfmon(1, "--test")


def test_a_signal_between_adding_and_removing(machine):
    machine.add("skylake", signal_at_open=int(signal.SIGTERM))
    perfmon(1, status=-signal.SIGTERM)
    assert machine.journal("add") and machine.configs() == []


def test_holds_for_a_duration(machine):
    machine.add("skylake")
    assert holding("--duration", "0.05s").wait(60) == 0
    [opened], [closed] = machine.journal("start"), machine.journal("stop")
    assert int(closed.split()[1]) - int(opened.split()[1]) >= 50e6


def test_holds_around_a_command(machine):
    machine.add("skylake")
    script = f"{GPUPROF} i915 perfmon-set 2 --test; ls -l /proc/$$/fd; exit 7"
    result = perfmon(1, "--", "sh", "-c", script, status=7)
    assert "another process holds it" in result.stderr
    assert "stream0" not in result.stdout and "renderD128" not in result.stdout
    assert "cannot run ./missing" in perfmon(1, "--", "./missing", status=127).stderr
    perfmon(1, "--", "/dev/null", status=126)


def test_term_goes_on_to_the_command(machine):
    machine.add("skylake")
    process = holding("--", "sleep", "100")
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
