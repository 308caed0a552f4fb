"""
The Vulkan backend on lavapipe, as it is ("bare") and dressed up as a discrete card.
For a real GPU, put its driver's manifest in GPUPROF_TEST_ICD and select the tests with -k bare.
"""

import json
import os
import re
import signal
from collections import Counter
from pathlib import Path
from shutil import which

import pytest
from harness import (
    BUILD,
    CAPTURE,
    GPUPROF,
    SOURCE,
    compile_c,
    counts,
    end_of,
    execute,
    gpuprof,
    named,
    profile,
    report,
    start,
    table,
    wait_until,
    warned,
)

WORKLOAD = BUILD / "tests/vulkan/workload"
LAVAPIPE = ":".join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")))
DRIVER = os.environ.get("GPUPROF_TEST_ICD", LAVAPIPE)
VALIDATION = Path("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json")
DATA = 65536
# What the rig does around each scenario.
AROUND = {("vkCmdCopyBuffer", "h2d"): (1, DATA), ("vkCmdCopyBuffer", "d2h"): (1, DATA)}

if not WORKLOAD.exists() or not DRIVER or not VALIDATION.exists():
    pytest.skip(
        "needs libvulkan-dev, glslang-tools, mesa-vulkan-drivers and vulkan-validationlayers",
        allow_module_level=True,
    )


@pytest.fixture(autouse=True)
def driver(monkeypatch):
    for name in [name for name in os.environ if name.startswith("VK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("VK_ICD_FILENAMES", DRIVER)
    monkeypatch.setenv("XDG_RUNTIME_DIR", os.getcwd())


def add_layer(monkeypatch, manifest, name):
    """Below those added before. Some loaders order layers by their paths, and some by name."""
    for variable, value in ("VK_LAYER_PATH", manifest), ("VK_INSTANCE_LAYERS", name):
        monkeypatch.setenv(variable, f"{os.environ.get(variable, '')}:{value}".lstrip(":"))


def add_card(monkeypatch):
    layer = {
        "name": "VK_LAYER_TEST_card",
        "type": "GLOBAL",
        "library_path": str(BUILD / "tests/vulkan/.libs/card.so"),
        "api_version": "1.3.0",
        "implementation_version": "1",
        "description": "a model",
    }
    Path("card.json").write_text(json.dumps({"file_format_version": "1.1.2", "layer": layer}))
    add_layer(monkeypatch, Path("card.json").resolve(), layer["name"])


def add_validation(monkeypatch):
    add_layer(monkeypatch, VALIDATION, "VK_LAYER_KHRONOS_validation")
    monkeypatch.setenv(
        "VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
    )


@pytest.fixture(params=["bare", "card"])
def device(request, monkeypatch):
    """lavapipe copies its timestamps to memory, and the host reads the card's. Both validate."""
    add_validation(monkeypatch)
    if request.param == "card":
        add_card(monkeypatch)
    return request.param


def traced(*scenario):
    """The validation layer writes to stdout, so this also shows that it has nothing to say."""
    alone = execute(WORKLOAD, *scenario).stdout
    result = profile("-b", "vulkan", WORKLOAD, *scenario)
    assert result["stdout"] == alone
    assert "Validation" not in alone
    assert all("paused" in warning for warning in result["warnings"])
    return result


def commands():
    return [event for event in table("events") if event["device"]]


def work(result, untimed=()):
    """The count and bytes of each command, without the rig's own. All others must be timed."""
    found = {}
    for row in result["tally"]:
        if row["category"] not in ("api", "host", "dual"):
            key = row["name"], row["category"]
            count, size = AROUND.get(key, (0, 0))
            assert row["timed"] == row["count"] or row["name"] in untimed
            if row["count"] > count:
                found[key] = row["count"] - count, (row["bytes"] or 0) - size
    return found


def assert_in_order(events):
    """Each command comes after its submit began, and after the one before it on its queue."""
    submits = {row["correlation"]: row for row in events if "QueueSubmit" in row["name"]}
    ends = Counter()
    for event in events:
        if event["device"] and event["duration_ns"] != "":
            # The call is timed by the processor's counter, which is mapped to the clock later.
            assert event["start_ns"] >= submits[event["correlation"]]["start_ns"] - 20_000
            assert event["start_ns"] >= ends[event["track"]]
            ends[event["track"]] = end_of(event)


def findings(*scenario):
    return [row["id"] for row in profile(WORKLOAD, *scenario)["findings"]]


def line_of(file, words):
    lines = (SOURCE / "tests/vulkan" / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if words in line]
    return number


def test_commands_on_buffers_have_exact_counts_and_bytes(device):
    result = traced("buffers")
    assert work(result) == {
        ("vkCmdFillBuffer", "fill"): (2, DATA - 16),
        ("vkCmdUpdateBuffer", "h2d"): (1, 12),
        ("stir", "kernel"): (2, 0),
        ("vkCmdCopyBuffer", "d2d"): (1, 4096),
        ("vkCmdCopyBuffer2", "d2h"): (1, 124),
    }
    calls = counts(result, "api")
    assert calls["vkQueueSubmit"] == calls["vkWaitForFences"] == calls["vkAllocateMemory"] == 3
    assert calls["vkCreateComputePipelines"] == calls["vkCmdDispatchIndirect"] == 1
    assert named(result["tally"], "vkAllocateMemory")["bytes"] == 3 * DATA
    assert "host reset is missing" in result["stdout"]
    assert_in_order(table("events"))


def test_commands_on_images_have_the_bytes_of_their_formats(device):
    assert work(traced("images")) == {
        ("vkCmdClearColorImage", "fill"): (2, 4 * (32 * 32 + 16 * 16 + 8 * 8) + 4 * 32 * 32),
        ("vkCmdClearDepthStencilImage", "fill"): (1, 5 * 32 * 32),
        ("vkCmdCopyBufferToImage", "h2d"): (1, 4 * 32 * 32),
        ("vkCmdCopyBufferToImage2", "h2d"): (1, 8 * 4 * 2),
        ("vkCmdCopyImage", "d2d"): (1, 4 * 10 * 5),
        ("vkCmdBlitImage", "d2d"): (1, 4 * 8 * 16),
        ("vkCmdResolveImage", "d2d"): (1, 4 * 32 * 32),
        ("vkCmdCopyImageToBuffer", "d2d"): (1, 4 * 32 * 32),
        ("vkCmdCopyImageToBuffer", "d2h"): (1, 32 * 32),
    }


def test_render_passes_are_named_and_a_suspended_one_is_counted(device):
    result = traced("passes")
    passes = [event for event in commands() if event["category"] == "kernel"]
    timed = [event["name"] for event in passes if event["duration_ns"] != ""]
    assert timed[::2] == ["shadows", "render pass: dynamic"]
    assert re.fullmatch(r"render pass: flat\.frag#[0-9a-f]{6}", timed[1])
    assert [event["name"] for event in passes if event["name"] not in timed] == [
        "render pass: split"
    ]
    assert counts(result, "api")["vkCreateGraphicsPipelines"] == 3


def test_a_pass_may_end_with_a_function_that_is_newer_than_the_headers(monkeypatch):
    add_card(monkeypatch)
    monkeypatch.setenv("CARD_EXTRAS", "1")
    assert named(traced("passes")["tally"], "render pass: dynamic")["timed"] == 1
    assert_in_order(table("events"))


def test_kernels_get_the_best_name_that_there_is_and_their_sizes():
    traced("names")
    kernels = [event for event in commands() if event["category"] == "kernel"]
    names = [event["name"] for event in kernels]
    assert [re.sub("#[0-9a-f]{6}$", "#", name) for name in names] == [
        "pipeline",
        "module",
        "stir.comp#",
        "stir.comp#",
        "main#",
        "module#",
    ]
    assert len(set(names)) == 6
    for groups, (kernel, block) in enumerate(zip(kernels, (64, 64, 64, 32, 64, 64)), 1):
        depth = " grid_y=1 grid_z=2" if groups == 5 else ""
        assert kernel["attributes"] == f"grid_x={groups}{depth} block_x={block}"
    traced("names")
    assert [event["name"] for event in commands() if event["category"] == "kernel"] == names


def test_buffers_that_are_reused_reset_or_secondary(device):
    result = traced("reuse")
    assert work(result) == {
        ("again", "kernel"): (5 * 70, 0),
        ("inner", "kernel"): (3 * 40, 0),
        ("stir", "kernel"): (3 * 2, 0),
        ("polled", "kernel"): (2, 0),
    }
    assert counts(result, "api")["vkQueueSubmit2"] == counts(result, "api")["vkWaitSemaphores"] == 5
    assert_in_order(table("events"))


def test_each_run_of_a_buffer_that_is_pending_many_times_has_its_own_times(device):
    result = traced("overlap")
    assert work(result) == {("outer", "kernel"): (21 * 35, 0), ("inner", "kernel"): (21 * 6, 0)}
    assert counts(result, "api")["vkQueueSubmit"] == 2 + 3
    events = table("events")
    assert_in_order(events)
    order = [event["name"] for event in events if event["category"] == "kernel"]
    assert order == 21 * (6 * ["inner"] + 35 * ["outer"])


def test_passes_with_many_views_or_in_parts_among_timed_commands(device):
    result = traced("parts")
    kernels = [row for row in result["tally"] if row["category"] == "kernel"]
    # Nothing may follow the SIMULTANEOUS_USE buffer that ends suspended, so its two runs are lost.
    assert {row["name"]: (row["count"], row["timed"]) for row in kernels} == {
        "stir": (4 * 3, 4 * 3 - 2),
        "render pass": (4 * 2, 4 - 2),
    }


def test_instances_and_devices_side_by_side_and_pools_with_live_buffers(monkeypatch):
    add_validation(monkeypatch)
    result = traced("devices")
    assert len(result["devices"]) == 1
    assert Counter(
        (row["track"], row["duration_ns"] != "") for row in commands() if row["name"] == "stir"
    ) == {("queue 0.0", True): 3, ("queue 0.0 of VkDevice 2", True): 2}
    assert_in_order(table("events"))


def test_a_killed_program_leaves_what_ended_and_names_what_did_not():
    result = profile(WORKLOAD, "killed", status=-signal.SIGKILL)
    assert named(result["tally"], "stir")["timed"] == 1
    assert [row["name"] for row in table("unfinished")] == ["held"]


def test_a_device_that_waits_for_the_host_blocks_nothing(device):
    traced("gated")
    events = table("events")
    assert named(events, "late")["start_ns"] - end_of(named(events, "early")) >= 249e6


def test_commands_in_a_row_share_a_timestamp_unless_an_event_comes_between():
    profile(WORKLOAD, "event")
    events = table("events")
    first, second, late = [event for event in events if event["category"] == "kernel"]
    submit = [event for event in events if event["name"] == "vkQueueSubmit"][1]
    assert late["start_ns"] >= submit["start_ns"] + 99e6
    assert abs(second["start_ns"] - end_of(first)) < 20_000


def test_threads_on_several_queues(device):
    result = traced("queues")
    threads = re.findall(r"(queue \S+): computes (\d), timestamps (\d)", result["stdout"])
    assert len(threads) == 6
    assert work(result, untimed=("stir", "vkCmdCopyBuffer")) == {
        ("vkCmdCopyBuffer", "h2d"): (6 * 50, 6 * 50 * 1000),
        ("stir", "kernel"): (50 * sum(int(computes) for _, computes, _ in threads), 0),
    }
    expected = Counter({("queue 0.0", True): 2})
    for queue, computes, timestamps in threads:
        expected[queue, timestamps == "1"] += 50 + 50 * int(computes)
    assert Counter((row["track"], row["duration_ns"] != "") for row in commands()) == expected
    assert device != "card" or len(expected) == 4
    assert_in_order(table("events"))


@pytest.mark.parametrize("clock", ["bare", "card", "coarse"])
def test_device_time_is_that_of_the_programs_own_timestamps(clock, monkeypatch):
    """Ours lie inside the program's. A busy machine can only add to the gaps between the two."""
    if clock != "bare":
        add_card(monkeypatch)
    if clock == "coarse":
        monkeypatch.setenv("CARD_COARSE", "1")

    def agrees():
        result = profile(WORKLOAD, "storm", "timed", 4, 2, 60000)
        own_ns = int(re.search(r"own: (\d+)", result["stdout"])[1])
        share = named(result["tally"], "stir")["total_ns"] / own_ns
        assert share <= 1.03
        return share >= 0.97

    wait_until(agrees)
    events = table("events")
    kernels = [event for event in events if event["name"] == "stir"]
    assert_in_order(events)
    waits = [event for event in events if event["name"] == "vkWaitForFences"][1:-1]
    for wait, last in zip(waits, kernels[1::2], strict=True):
        assert end_of(last) <= end_of(wait) + 20e6


def test_labels_become_ranges_at_each_submit_and_mark_the_step(device):
    result = traced("labels")
    assert counts(result, "host") == dict(all=1, frame=12, first=12, second=12, spanning=2)
    assert Counter(event["range"] for event in commands() if event["name"] == "stir") == {
        "first": 12,
        "second": 24,
        "spanning": 2,
        "all": 1,
    }
    assert counts(report("--range", "frame"), "kernel") == {"stir": 36}
    assert counts(report("--range", "all"), "kernel") == {"stir": 39}
    loop = report("--loop", "frame")["iterations"]
    assert (loop["count"], loop["commands"]) == (12, 3)


@pytest.mark.parametrize(("how", "held"), [("alone", 12), ("presented", 12), ("queued", 11)])
def test_a_frame_holds_its_commands_whichever_threads_acquire_and_present(how, held, monkeypatch):
    """Nothing tells which thread will present the first image, if another has acquired it."""
    add_card(monkeypatch)
    monkeypatch.setenv("CARD_EXTRAS", "1")
    result = profile(WORKLOAD, "frames", how)
    assert counts(result, "host") == {"frame": held}
    assert counts(report("--range", "frame"), "kernel") == {"stir": held}
    assert result["iterations"]["count"] == held


def last_frame(count, *tool):
    """The pixels of vkcube's window, from the file that Xvfb draws into."""
    screen = "-s", "-screen 0 256x256x24 -fbdir . -noreset"
    then_copy = "sh", "-c", '"$@" && tail -c 262144 Xvfb_screen0 >pixels', "sh"
    keeper = "sh", "-c", 'LD_PRELOAD="./keep.so $LD_PRELOAD" exec "$@"', "sh"
    cube = "vkcube", "--c", count, "--width", 64, "--height", 64
    execute("xvfb-run", "-a", *screen, *then_copy, *tool, *keeper, *cube)
    return Path("pixels").read_bytes()


@pytest.mark.skipif(not (which("vkcube") and which("xvfb-run")), reason="needs vkcube and Xvfb")
def test_vkcube_draws_as_alone_and_its_frames_are_its_steps():
    """It asks for Vulkan 1.0, so the UUID comes from extensions that the layer adds."""
    compile_c("keep.so", (SOURCE / "tests/vulkan/keep_window.c").read_text(), "-shared", "-fPIC")
    assert last_frame(20, GPUPROF, "run", "-o", CAPTURE) == last_frame(20) != last_frame(19)
    result = report()
    assert (result["iterations"]["count"], result["iterations"]["commands"]) == (20, 1)
    assert counts(result, "api")["vkQueuePresentKHR"] == counts(result, "host")["frame"] == 20
    assert [row["timed"] for row in result["tally"] if row["category"] == "kernel"] == [20]
    assert re.fullmatch("[0-9a-f]{32}", result["devices"][0]["key"])


def test_commands_have_the_line_that_recorded_them():
    profile(WORKLOAD, "storm", "reused", 20, 3, 10)
    lines = {(Path(row["file"]).name, row["line"]): row for row in table("code")}
    assert lines["storm.c", line_of("storm.c", "vkCmdDispatch(")]["launches"] == 60
    assert lines["rig.c", line_of("rig.c", "vkCmdCopyBuffer(")]["transfer_ns"] > 0
    assert lines["rig.c", line_of("rig.c", "vkWaitForFences(")]["wait_ns"] > 0


def test_a_pause_applies_when_a_buffer_is_submitted(device):
    result = traced("paused")
    assert work(result, ["once"]) == {("stir", "kernel"): (2, 0), ("once", "kernel"): (1, 0)}
    assert named(result["tally"], "once")["timed"] == 0


@pytest.mark.parametrize("how", ["once", "reused"])
def test_a_budget_counts_all_and_times_few(how, device):
    scenario = WORKLOAD, "storm", how, 10, 400, 1
    result = profile("--budget", "0.01%", "-s", "vulkan.timing_cost=1s", *scenario)
    row = named(result["tally"], "stir")
    assert row["count"] == 4000 and 32 <= row["timed"] < 1200 and row["estimate"]
    assert "Validation" not in result["stdout"]


def test_diff_gives_no_busy_time_to_a_step_with_untimed_commands():
    scenario = WORKLOAD, "storm", "reused", 30, 20, 1
    gpuprof("run", "-o", "whole.gpuprof", *scenario)
    gpuprof("run", "-o", CAPTURE, "--budget", "2%", *scenario)
    # Only their gaps would divide launches of one kernel into steps, and load blurs those.
    result = gpuprof("diff", "--loop", "stir", "-f", "json", "whole.gpuprof", CAPTURE)
    both = json.loads(result.stdout)["comparison"]
    assert both["old_step_busy_ns"] and both["new_period_ns"]
    assert both["new_step_busy_ns"] is both["new_step_idle_ns"] is None


def test_a_budget_takes_the_stacks_of_timed_commands_alone():
    scenario = WORKLOAD, "storm", "once", 10, 400, 1
    options = "--budget", "0.01%", "-s", "vulkan.timing_cost=1s", "-s", "core.stacks=native"
    result = profile(*options, *scenario)
    timed = named(result["tally"], "stir")["timed"]
    lines = {(Path(row["file"]).name, row["line"]): row["launches"] for row in table("code")}
    assert lines["storm.c", line_of("storm.c", "vkCmdDispatch(")] == timed < 1200
    assert not lines.get(("rig.c", line_of("rig.c", "vkQueueSubmit(")))
    assert not warned(result, "submitted again")


def test_a_budget_times_each_kind_of_command_in_a_reused_buffer_and_warns():
    result = profile("--budget", "2%", WORKLOAD, "mixed")
    timed = Counter(
        (event["name"], event["attributes"].split()[0])
        for event in commands()
        if event["category"] == "kernel" and event["duration_ns"] != ""
    )
    assert timed == {
        ("stir", "grid_x=1"): 2 * (4 + 4),
        ("stir", "grid_x=16"): 2,
        ("loose", "grid_x=1"): 2 * (1 + 3),
        **{(f"rare {number}", "grid_x=1"): 2 for number in range(200)},
    }
    assert warned(result, "submitted again")


def test_a_budget_charges_a_buffers_first_timer_for_the_reading():
    def spent(*shape):
        result = profile("-s", "vulkan.timing_cost=1s", WORKLOAD, "storm", "once", *shape, 1)
        return result["overhead"]["estimated_ns"] // 10**9

    assert (spent(1, 10), spent(10, 1)) == (2 * 4 + 4 + 9, 2 * 4 + 10 * 4)


def test_a_budget_times_few_dispatches_that_could_overlap():
    def timed(how):
        scenario = WORKLOAD, "storm", how, 30, 20, 1000
        result = profile("--budget", "2%", "-s", "vulkan.timing_cost=10ns", *scenario)
        return named(result["tally"], "stir")["timed"]

    assert timed("once") > 550 and timed("once,loose") < 200


def test_a_lost_device_fails_its_commands_and_ends_the_program_as_alone(monkeypatch):
    add_card(monkeypatch)
    monkeypatch.setenv("CARD_LOST", "4")
    scenario = WORKLOAD, "storm", "reused", 10, 5, 1
    result = profile(*scenario, status=3)
    assert result["stdout"] == execute(*scenario, status=3).stdout
    row = named(result["tally"], "stir")
    assert (row["count"], row["timed"]) == (15, 10)
    assert {(row["call"], row["error"], row["count"]) for row in table("errors")} == {
        ("stir", "VK_ERROR_DEVICE_LOST", 5),
        ("vkWaitForFences", "VK_ERROR_DEVICE_LOST", 1),
    }


@pytest.mark.parametrize("card", [False, True])
def test_a_hang_names_the_kernel_and_the_wait(card, monkeypatch):
    if card:
        add_card(monkeypatch)
    monkeypatch.setenv("LP_NUM_THREADS", "1")
    process = start(WORKLOAD, "stuck")
    try:
        wait_until(lambda: any(row["id"] == "hang" for row in report()["findings"]))
        wait_until(lambda: named(table("unfinished"), "vkWaitForFences")["waits_for"] == "endless")
    finally:
        process.send_signal(signal.SIGTERM)
        process.communicate()
    rows = table("unfinished")
    assert {row["name"]: row["duration_ns"] != "" for row in rows} == {
        "vkWaitForFences": True,
        "endless": True,
        "after": False,
    }
    assert named(rows, "endless")["line"] == line_of("workload.c", "the line of the endless")


def test_an_exit_does_not_wait_and_a_child_writes_nothing_twice():
    result = profile(WORKLOAD, "leaves")
    assert counts(result, "kernel") == {"stir": 1, "held": 1}
    assert [row["name"] for row in table("unfinished")] == ["held"]


def test_steps_findings_diff_and_the_sinks_know_the_work():
    gpuprof("run", "-o", "long.gpuprof", WORKLOAD, "storm", "once", 24, 1, 10000)
    wait_until(lambda: "sync-every-launch" in findings("storm", "once", 200, 1, 1))
    waits = [set(row.values()) for row in table("waits", capture="long.gpuprof")]
    assert any(row >= {"stir", "vkWaitForFences"} for row in waits)
    assert "stir" in gpuprof("diff", CAPTURE, "long.gpuprof").stdout
    for sink in "chrome", "folded", "perfetto", "text":
        assert "stir" in gpuprof("report", "-f", sink, "long.gpuprof").stdout


def test_a_repeated_build_has_the_same_program():
    profile(WORKLOAD, "names")
    builds = [row for row in table("events") if row["name"] == "vkCreateComputePipelines"]
    assert sorted(Counter(row["attributes"] for row in builds).values()) == [1, 2, 4]


def test_the_device_is_keyed_by_its_uuid_and_passes_the_doctor(monkeypatch):
    listed = gpuprof("list", "devices").stdout
    [uuid] = re.findall(r"Vulkan .*UUID ([0-9a-f]{32})", listed)
    assert [row["key"] for row in profile(WORKLOAD, "names")["devices"]] == [uuid]
    assert "the loader takes gpuprof's layer" in gpuprof("doctor").stdout.split("[vulkan]")[1]
    add_card(monkeypatch)
    monkeypatch.setenv("CARD_COARSE", "1")
    monkeypatch.setenv("GPUPROF_NO_VULKAN", "1")
    said = gpuprof("doctor", status=1).stdout.split("[vulkan]")[1]
    for words in "queue family 2 are counted but not", "cannot calibrate", "leaves gpuprof's layer":
        assert words in " ".join(said.split())


def test_a_machine_without_a_driver_passes_the_doctor(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "/nonexistent")
    assert "no device: install" in gpuprof("doctor").stdout.split("[vulkan]")[1]


def test_the_users_folders_stay_and_the_layer_is_idle_without_a_recorder(monkeypatch):
    show = "run", "-o", CAPTURE, "printenv", "XDG_CONFIG_DIRS"
    monkeypatch.delenv("XDG_CONFIG_DIRS", raising=False)
    assert gpuprof(*show).stdout.startswith("/etc/xdg:")
    monkeypatch.setenv("XDG_CONFIG_DIRS", "/mine")
    folders = gpuprof(*show).stdout.strip()
    assert folders.startswith("/mine:/") and folders.count(":") == 1
    alone = execute(WORKLOAD, "overlap").stdout
    monkeypatch.setenv("XDG_CONFIG_DIRS", folders)
    layered = execute(WORKLOAD, "overlap", env=os.environ | {"VK_LOADER_DEBUG": "layer"})
    assert layered.stdout == alone and "VK_LAYER_GPUPROF_timing" in layered.stderr


def test_it_keeps_the_plugin_contract():
    gpuprof("check-plugin", BUILD / "plugins/.libs/vulkan.so", WORKLOAD, "buffers")
