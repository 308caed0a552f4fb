"""How the OpenCL backend tells devices apart, and reads their clocks and their events."""

import pytest
from harness import PLAIN_LOADER, WORKLOAD, compile_c, end_of, profile, table

pytestmark = pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")


@pytest.fixture
def amd(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(PLAIN_LOADER))
    monkeypatch.setenv("LD_PRELOAD", str(PLAIN_LOADER / "amd.so"))


def test_sub_devices_are_devices_of_their_own(loader, monkeypatch):
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "2")
    result = profile("sh", "-c", f"{WORKLOAD} divides && {WORKLOAD} divides")
    assert [(row["name"].split(", ")[-1], row["commands"]) for row in result["devices"]] == [
        ("sub-device 0", 12),
        ("sub-device 1", 4),
    ]


def test_cards_without_a_uuid_are_known_by_their_pci_address(amd):
    """Each process sees one card, as under a job scheduler, so all have index 0."""
    script = f"for bus in 0x03 0xc1 0x03; do AMD_BUS=$bus {WORKLOAD} platforms; done"
    assert {row["key"]: row["commands"] for row in profile("sh", "-c", script)["devices"]} == {
        "0000:03:00.0": 2,
        "0000:c1:00.0": 1,
    }


def test_cards_with_the_same_address_stay_apart(amd, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    assert [row["commands"] for row in profile(WORKLOAD, "platforms")["devices"]] == [1, 1]


def test_commands_start_on_another_clock_after_a_suspend(amd, monkeypatch):
    monkeypatch.setenv("AMD_SUSPENDED_S", "3600")
    own = profile(WORKLOAD, "commands")["stdout"].splitlines()
    events = table("events")
    calls = {event["correlation"]: event for event in events if event["category"] == "api"}
    commands = [event for event in events if event["device"]]
    waits = [event for event in events if event["name"] == "clWaitForEvents"]
    assert [event["duration_ns"] for event in commands] == [int(line.split(",")[3]) for line in own]
    for command, after in zip(commands, waits, strict=True):
        call = calls[command["correlation"]]
        assert call["start_ns"] <= command["queued_ns"] <= end_of(call)
        assert command["queued_ns"] <= command["submit_ns"] <= command["start_ns"]
        # It is seen to have ended between that wait and the next call.
        later = [e["start_ns"] for e in events if not e["device"] and e["start_ns"] > end_of(after)]
        assert end_of(command) <= later[0]


@pytest.mark.parametrize(
    "status, error",
    [
        (0, "cancelled by a user event"),  # as on Intel's CPU runtime
        (-5, "cancelled by a user event"),  # the user event's own
        (-14, "cancelled by a user event"),
        (-4, "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
    ],
)
def test_runtimes_differ_in_the_status_of_a_cancelled_command(amd, monkeypatch, status, error):
    source = f"""
        int clGetEventInfo(void *e, int what, long size, int *value) {{
            return *value = {status}, 0;
        }}
        int clGetEventProfilingInfo(void *e, int what, long size, long *value) {{
            return *value = 0;
        }}"""
    compile_c("./runtime.so", source, "-shared", "-fPIC")
    monkeypatch.setenv("LD_PRELOAD", "./runtime.so")
    result = profile(WORKLOAD, "fails")
    assert {"call": "tick", "error": error, "count": 1} in result["errors"]
    assert not result["warnings"]
