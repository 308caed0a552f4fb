"""The real NVIDIA plugin, against stand-in libraries that replay tapes from an H200."""

import json
import os
import shutil
import signal
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CAPTURE,
    GPUPROF,
    MARKER,
    SOURCE,
    compile_c,
    conda,
    counts,
    end_of,
    gpuprof,
    named,
    profile,
    report,
    start,
    table,
    wait_until,
    warned,
)

sys.path.append(str(SOURCE / "tests/nvidia"))
from known import (  # noqa: E402
    MEMORY,
    MIB,
    READ_BYTES,
    WORK,
    device_work,
    large_buffer,
    steps_in_mib,
)

PLAYER = BUILD / "tests/nvidia/player"
STANDIN = BUILD / "tests/nvidia/.libs/libcuda.so.1"
KEY = "ae27e33c3e36e2b081fa3976e2a6b446"
CARD = f"card {KEY} NVIDIA H200"
NVIDIA = ["-b", "nvidia", "-s", f"nvidia.cupti={STANDIN}", "-s", f"nvidia.nvml={STANDIN}"]
COUNTERS = ["-s", "nvidia.counters=default"]
DRIVER = ["-s", "nvidia.driver=yes"]
TIMES_AT, CONTEXT_AT = 16, 44  # in a kernel's record

pytestmark = pytest.mark.skipif(not PLAYER.exists(), reason="built without the CUDA toolkit")


def tape(name):
    return (SOURCE / f"tests/nvidia/tapes/{name}.tape").read_text().splitlines()


def load(*lines):
    Path("tape").write_text("\n".join([*lines, CARD]))


def play(lines, *words, **options):
    load(*lines)
    return profile(*NVIDIA, *words, PLAYER, **options)


def places(lines, *words):
    return [i for i, line in enumerate(lines) if all(word in line for word in words)]


def attributes(event):
    return dict(pair.split("=") for pair in event["attributes"].split(" ") if "=" in pair)


def answers(query, size):
    lines = [line.split() for line in tape("read") if line.startswith(f"nvml {query} ")]
    return [int.from_bytes(bytes.fromhex(words[4])[:size], "little") for words in lines]


@pytest.fixture(autouse=True)
def on_tape(clean_room, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("TAPE", str(Path("tape").absolute()))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STANDIN.parent))


def test_known_work_is_exact_and_linked_to_its_calls():
    result = play(tape("work"))
    assert device_work(result["tally"]) == WORK
    assert result["lost"]["records"] == 0 and result["run"]["complete"]
    calls = counts(result, "api")
    assert calls["cudaLaunchKernel"] == 13 and calls["cudaGraphLaunch"] == 5
    assert calls["cuMemAlloc"] == 1 and "cuLaunchKernel" not in calls
    assert named(result["tally"], "cudaMalloc")["bytes"] == 4 * MIB
    rated = {row["name"] for row in result["tally"] if row["bytes_per_s"]}
    assert rated == {name for name, category in WORK if category != "kernel"}
    assert result["errors"] == [
        {"call": "cudaMalloc", "error": "cudaErrorMemoryAllocation", "count": 1}
    ]
    assert named(result["counters"], "memory_allocated")["max"] == 5 * MIB

    events = table("events")
    callers = {event["correlation"]: event["name"] for event in events if not event["device"]}
    work = [event for event in events if event["device"]]
    assert {(event["name"], callers[event["correlation"]]) for event in work} == {
        ("maths::add<float>", "cudaLaunchKernel"),
        ("in_graph", "cudaGraphLaunch"),
    } | {(name, name) for name, category in WORK if category != "kernel"}
    assert len({event["track"] for event in work}) > 1

    add = attributes(next(event for event in work if event["name"] == "maths::add<float>"))
    assert [add[key] for key in ("grid_x", "grid_y", "block_x", "shared_bytes")] == [
        "4",
        "2",
        "64",
        "256",
    ]
    assert int(add["registers"]) > 0
    copies = {event["name"]: attributes(event) for event in work if event["category"] == "h2d"}
    assert copies == {
        "cudaMemcpy": {"host_memory": "pageable"},
        "cudaMemcpyAsync": {"host_memory": "pinned"},
    }


@pytest.mark.parametrize(
    "style, name",
    [("full", "void maths::add<float>(float*, float)"), ("mangled", "_ZN5maths3addIfEEvPT_S1_")],
)
def test_other_styles_of_name(style, name):
    assert counts(play(tape("work"), "-s", f"nvidia.names={style}"), "kernel")[name] == 10


def test_kernels_that_share_a_name_are_told_apart():
    def symbol(space):
        return f"_ZN24a_namespace_of_long_name{len(space)}{space}11elementwiseILi4EEEvPf"

    lines = tape("work")
    for place, space in zip(places(lines, "record", "add"), ["forward", "forward", "backward"]):
        lines[place] = " ".join([*lines[place].split()[:2], symbol(space)])
    result = play(lines)
    rows = sorted(result["kernel_names"], key=lambda row: row["count"])
    assert [(row["name"], row["count"], row["symbol"]) for row in rows] == [
        ("elementwise<4>", 1, symbol("backward")),
        ("elementwise<4>", 2, symbol("forward")),
    ]
    assert rows[1]["full_name"] == "void a_namespace_of_long_name::forward::elementwise<4>(float*)"
    assert [row["difference"].split("::")[0] for row in rows] == ["backward", "forward"]
    shared = named(result["tally"], "elementwise<4>")
    assert sum(row["total_ns"] for row in rows) == shared["total_ns"]
    assert len(table("kernel_names")) == 2
    assert play(lines, "-s", "nvidia.names=full")["kernel_names"] == []


def test_a_forged_symbol_does_not_stall_the_report():
    # Each parameter is a template of the one before it, twice.
    numbers = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"
    endless = "_Z1f1pIiiE" + "".join(f"S_IS{i}_S{i}_E" for i in numbers)
    compile_c(
        "./forger",
        f"""
        #include <gpuprof/recorder.h>
        #include <time.h>
        int main(void) {{
            const struct gpuprof_recorder *r = gpuprof_recorder_attach();
            const uint32_t label = r->label("nvidia", "kernel", "f");
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC, &now);
            for (int i = 0; i < 2; i++)
                r->write(&(struct gpuprof_entry){{
                    sizeof(struct gpuprof_entry), GPUPROF_SPAN, 0, label,
                    .track = r->track(r->device("card", "card"), "stream"),
                    .start_ns = now.tv_sec * 1000000000 + now.tv_nsec, .attribute_count = 1,
                    .attributes = &(struct gpuprof_entry_attribute){{r->text("symbol"),
                        GPUPROF_ATTRIBUTE_TEXT, r->text(i ? "{endless}" : "_Z1fv")}}}});
        }}""",
        "-ldl",
    )
    result = profile("-b", "none", "./forger")
    assert warned(result, "could not be demangled in time")
    assert {row["full_name"] for row in result["kernel_names"]} == {endless, "_Z1fv"}


def lines_of_work(lines):
    """The player gives each call the line that is its correlation id."""
    play(["stacks", *lines])
    compile_c("mine/lines.so", (SOURCE / "tests/nvidia/lines.c").read_text(), "-shared", "-fPIC")
    Path("mine").chmod(0o755)
    said = gpuprof("-s", "core.plugin_path=mine", "report", "-f", "lines", CAPTURE).stdout
    return Counter((name, int(line)) for name, line in map(str.split, said.splitlines()))


def ids_of(lines, call):
    return [int(lines[place].split()[5]) for place in places(lines, "enter", call)]


def test_work_in_a_graph_belongs_to_the_lines_that_were_captured():
    lines = tape("work")
    found = lines_of_work(lines)
    assert [found["in_graph", line] for line in ids_of(lines, "cudaLaunchKernel")[-3:]] == [5] * 3
    assert found["cudaGraphLaunch", ids_of(lines, "cudaMemcpyAsync")[-1]] == 5
    assert found["maths::add<float>", ids_of(lines, "cudaLaunchKernel")[0]] == 1


def test_and_otherwise_to_the_replay():
    lines = [line for line in tape("work") if not line.startswith("node") or line.endswith(" 0")]
    found = lines_of_work(lines)
    assert [found["in_graph", line] for line in ids_of(lines, "cudaGraphLaunch")] == [3] * 5


def test_a_launch_that_was_captured_is_not_awaited_and_a_replay_is():
    lines = [line for line in tape("work") if not line.startswith("record")]
    first = places(lines, "enter", "cudaLaunchKernel")[-3]
    replay = places(lines, "enter", "cudaGraphLaunch")[0]
    assert not warned(play(lines[first:replay]), "did not report")
    assert warned(play(lines[replay:]), "did not report")


SUFFIXED = {
    "aten::mul, seq = 45328, op_id = 990726": ("aten::mul", "seq=45328 op_id=990726"),
    "aten::to, op_id = 5, sizes = [[2, 3], []]": ("aten::to", "op_id=5 sizes=[[2, 3], []]"),
    "XlaModule:#hlo_module=jit_f,program_id=1988#": (
        "XlaModule:jit_f",
        "hlo_module=jit_f program_id=1988",
    ),
    "Thunk:#name=jit(f)/pad[a=1,b=2],hlo_op=pad.1#": (
        "Thunk:jit(f)/pad[a=1,b=2]",
        "name=jit(f)/pad[a=1,b=2] hlo_op=pad.1",
    ),
    "train#step_num=12,id=007#": ("train", "step_num=12 id=007"),
}
PLAIN = ["#", "##", "#a=1#", "step #3#", "a#b=1", "read, seq = long", "x, y = 2", ", seq = 1"]


@pytest.mark.parametrize("how", ["push {}\npop", "span {}"])
def test_the_suffixes_of_frameworks_become_attributes(how):
    play([how.format(name) for name in [*SUFFIXED, *PLAIN]])
    found = [(event["name"], event["attributes"]) for event in table("events")]
    assert found == [*SUFFIXED.values(), *((name, "") for name in PLAIN)]


def test_ever_new_attributes_leave_room_for_kernels_names():
    result = play(["operators 12000", *tape("work")])
    assert counts(result, "host") == {"aten::mul": 12000} and device_work(result["tally"]) == WORK
    assert warned(result, "too many different texts")
    found = [event["attributes"] for event in table("events") if event["name"] == "aten::mul"]
    assert [text.partition(" input_op_ids")[0] for text in found] == [
        f"seq={i} op_id=7 sizes=[[{i % 5}, 3], []]" for i in range(12000)
    ]
    assert found[3].endswith("input_op_ids=[(3,0), (0,-1)]") and "input" not in found[-1]


def test_minor_calls_are_recorded_on_request():
    lines = [f"{site} 1 2 17 cudaGetDevice_v3020 1 0 0" for site in ("enter", "leave")]
    assert counts(play(lines), "api") == {}
    assert counts(play(lines, "-s", "nvidia.api=all"), "api") == {"cudaGetDevice": 1}


def test_nvtx_ranges_hold_their_work():
    lines = tape("work")
    lines.insert(places(lines, "leave", "cudaLaunchKernel")[9] + 1, "pop")
    lines.insert(places(lines, "enter", "cudaLaunchKernel")[0], "push adding")
    result = play(lines + ["ranges"])
    assert counts(result, "host") == {"adding": 1, "solver:step": 2, "été €😀": 1, "overlapping": 1}
    assert counts(result, "mark") == {"plain": 1, "wide": 1, "step": 1, "solver:step": 1}
    assert not warned(result, "left open")
    assert counts(result, "dual") == {"adding": 1}
    assert counts(report("--range", "adding"), "kernel") == {"maths::add<float>": 10}
    assert counts(play(lines, "-s", "nvidia.nvtx=no"), "host") == {}


def test_nvtx_calls_with_payloads():
    [headers] = conda("nvtx-headers").glob("targets/*/include")
    source = (SOURCE / "tests/nvidia/programs/payloads.c").read_text()
    compile_c("./payloads", source, f"-I{headers}", "-ldl")
    load()
    assert profile(*NVIDIA, "./payloads")["warnings"] == []
    assert [(event["category"], event["name"], event["range"]) for event in table("events")] == [
        ("host", "lib:set-up", "lib:set-up"),
        ("host", "lib:pointer", "lib:pointer"),
        ("mark", "lib:registered", "lib:pointer"),
        ("host", "lib:embed", ""),
        ("mark", "lib:schema", ""),
        ("mark", "lib:(unnamed)", ""),
    ]


def signal_of(name):
    return [row for row in table("signals", "--signal", name) if row["signal"] == name]


def test_each_kind_of_memory_is_counted_once():
    play(tape("memory"))
    assert {name: steps_in_mib(signal_of(name)) for name in MEMORY} == MEMORY


def patched(line, place, layout, *values):
    kind, data, *name = line.split()
    record = bytearray.fromhex(data)
    struct.pack_into(layout, record, place, *values)
    return " ".join([kind, record.hex(), *name])


def test_streams_of_different_contexts_have_their_own_tracks():
    lines = tape("work")
    place = places(lines, "record", "add")[-1]
    lines[place] = patched(lines[place], CONTEXT_AT, "<I", 2)
    play(lines)
    tracks = [event["track"] for event in table("events") if event["name"] == "maths::add<float>"]
    assert tracks == ["stream 7"] * 9 + ["stream 7 of context 2"]


def test_a_peer_copy_names_both_cards():
    lines = tape("work")
    other = "0123456789abcdef0123456789abcdef"
    times = bytes.fromhex(lines[places(lines, "record", "add")[0]].split()[1])[TIMES_AT:][:16]
    # Its kind and bytes; then its own device, context and stream, its source and its destination.
    record = struct.pack("<IIQ16s8I32x", 22, 0, MIB, times, 0, 1, 7, 0, 1, 1, 2, 0)
    play([f"card {other} NVIDIA L4", *lines, f"record {record.hex()}"])
    [copy] = [event for event in table("events") if event["name"] == "memcpy"]
    assert (copy["category"], copy["bytes"]) == ("d2d", MIB)
    assert attributes(copy) == {"from_device": KEY, "to_device": other}


def test_a_paused_run_starts_at_cuda_profiler_start():
    assert counts(play(tape("work"), "--paused"), "kernel") == {"in_graph": 15}


def test_work_is_flushed_while_the_program_runs():
    load(*tape("work"), "wait")
    process = start(*NVIDIA, PLAYER)
    wait_until(lambda: device_work(report()["tally"]) == WORK)
    os.kill(int(process.stdout.readline()), signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    assert device_work(report()["tally"]) == WORK


def launch(number, symbol, stuck=False, graph=0, *more_records):
    """The calls of a launch, and its record, made from those of the tape."""
    lines = tape("work")
    record = bytearray.fromhex(lines[places(lines, "record", "add")[0]].split()[1])
    struct.pack_into("<I", record, 92, number)
    struct.pack_into("<I", record, 156, graph)
    if stuck:
        struct.pack_into("<QQ", record, TIMES_AT, 0, 0)
    runtime, driver = "2 211 cudaLaunchKernel_v7000", "1 307 cuLaunchKernel"
    if graph:
        runtime, driver = "2 311 cudaGraphLaunch_v10000", "1 514 cuGraphLaunch"
    sites = [("enter", runtime), ("enter", driver), ("leave", driver), ("leave", runtime)]
    calls = [f"{site} 1 {call} {number} 0 0 {'' if graph else symbol}" for site, call in sites]
    made = f"record {record.hex()} {symbol} {'stuck' if stuck else ''}"
    # CUPTI makes room for a record during the call.
    return [*calls[:2], made, *more_records, *calls[2:]]


SYNCHRONIZE = "enter 1 2 165 cudaDeviceSynchronize_v3020 999 0 0"


def unfinished(result):
    return [(row["name"], row["line"], bool(row["duration_ns"])) for row in result["unfinished"]]


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_a_kernel_that_hangs_is_told_from_those_that_it_hides(ending):
    work = [*launch(901, "before"), *launch(902, "_Z4spinv", True), *launch(903, "after", True)]
    load("stacks", *tape("work"), *work, SYNCHRONIZE, "input")
    process = start(*NVIDIA, PLAYER, stdin=subprocess.PIPE)
    try:
        wait_until(lambda: "the kernel spin, which had been running" in str(report()["findings"]))
        if ending == "kill":
            os.kill(int(process.stdout.readline()), signal.SIGKILL)
    finally:
        process.communicate(timeout=60)
    result = report()
    assert sorted(unfinished(result)) == [
        ("after", 903, False),
        ("cudaDeviceSynchronize", 999, True),
        ("spin", 902, True),
    ]
    [hang] = [row for row in result["findings"] if row["id"] == "hang"]
    assert "in cudaDeviceSynchronize" in hang["text"] and hang["device"] == "NVIDIA H200"
    # A kill loses it, unless a flush came between the two launches.
    assert counts(result, "kernel").get("before") in ([1] if ending == "exit" else [None, 1])
    assert result["lost"]["records"] == 0


def test_a_graph_that_hangs_after_its_first_node():
    work = launch(901, "first", False, 5, launch(901, "second", True, 5)[2])
    load("stacks", *tape("work"), *work, "input")
    process = start(*NVIDIA, PLAYER, stdin=subprocess.PIPE)
    try:
        wait_until(lambda: unfinished(report()) == [("cudaGraphLaunch", 901, True)])
    finally:
        process.communicate(timeout=60)
    assert unfinished(report()) == [("second", 901, True)]


@pytest.mark.parametrize("stuck", [False, True])
def test_a_worker_that_is_ended_is_complete_only_if_cupti_held_nothing(stuck):
    # The probe counts this as lost only after it has noted that CUPTI holds nothing more.
    timeless = launch(902, "timeless", True)[2].removesuffix("stuck")
    load(*tape("work"), *launch(901, "last", stuck), timeless, "wait")
    process = start(*NVIDIA, "sh", "-c", f"{PLAYER}; true")
    wait_until(lambda: report()["unfinished"] if stuck else report()["lost"]["records"])
    os.kill(int(process.stdout.readline()), signal.SIGTERM)
    assert process.wait(60) == 0 and report()["run"]["complete"] != stuck


@pytest.mark.parametrize("ending", ["_exit", "fork"])
def test_the_last_work_is_taken_however_a_process_ends(ending):
    result = play(tape("work") + ["fail cuptiActivityFlushAll 1", ending])
    assert device_work(result["tally"]) == WORK


def test_work_in_a_late_exit_handler_is_kept():
    lines = tape("work")
    waits = [f"{site} 1 2 165 cudaDeviceSynchronize_v3020 999 0 0" for site in ("enter", "leave")]
    assert device_work(play(["late", *lines, *waits])["tally"]) == WORK
    assert warned(play(["late", *lines]), "did not report")


def test_worker_processes_are_followed():
    load(*tape("work"))
    result = profile(*NVIDIA, "sh", "-c", f"{PLAYER} & {PLAYER}; wait")
    assert counts(result, "kernel") == {"maths::add<float>": 20, "in_graph": 30}
    assert len(result["devices"]) == 1


def test_losses_are_counted():
    lines = tape("work")
    for place, times in zip(places(lines, "record", "add"), [(0, 0), (9, 5), (1, 1 << 62)]):
        lines[place] = patched(lines[place], TIMES_AT, "<QQ", *times)
    result = play(lines + ["drop 40"])
    assert counts(result, "kernel")["maths::add<float>"] == 7
    causes = ("records", "cupti_dropped", "impossible_time", "cupti_untimed")
    assert [result["lost"][cause] for cause in causes] == [43, 40, 2, 1]
    assert warned(result, "no times") and not result["lost"].get("unfinished")

    # Here CUPTI holds the records back until it is forced, as it does while their work runs.
    result = play(lines + ["fail cuptiActivityFlushAll 1"])
    assert result["lost"]["unfinished"] == 1 and not result["lost"].get("cupti_untimed")


def test_what_follows_an_unreadable_record_is_counted():
    lines = tape("work")
    records = places(lines, "record")
    lines[records[-10]] = patched(lines[records[-10]], 0, "<I", 0)
    result = play(lines + ["fail cuptiActivityFlushAll 1"])
    assert warned(result, "could not read one of its records")
    assert 10 <= result["lost"]["cupti_unreadable"] <= 13  # the stand-in's records are larger


def test_launches_that_cupti_never_reports_are_noticed():
    lines = [line for line in tape("work") if not line.startswith("record")]
    assert warned(play(lines), "did not report")


@pytest.mark.parametrize(
    "line, words",
    [("fail cuptiSubscribe 39", "holds CUPTI"), ("fail cuptiGetVersion 1", "older than CUDA 12")],
)
def test_the_other_sources_go_on_without_cupti(line, words):
    result = play([line] + tape("read"))
    assert warned(result, words) and not result["tally"]
    assert named(result["counters"], "power")["samples"] > 0


def test_another_tools_injection_is_left_alone(monkeypatch):
    monkeypatch.setenv("CUDA_INJECTION64_PATH", "/opt/other/tool.so")
    assert warned(play(tape("work")), "another tool holds CUDA_INJECTION64_PATH (/opt/other")


def test_the_programs_own_cupti_is_preferred(monkeypatch):
    shutil.copy(STANDIN, "libcupti.so.13")
    Path("other.so").write_text("not a library")
    load(*tape("work"))
    words = [*NVIDIA, "-s", "nvidia.cupti=other.so", "sh", "-c"]
    assert warned(profile(*words, PLAYER), "no CUPTI library")
    own = profile(*words, f'LD_PRELOAD="$LD_PRELOAD:$PWD/libcupti.so.13" exec {PLAYER}')
    assert device_work(own["tally"]) == WORK


def test_telemetry_gives_nvmls_answers_and_the_runs_energy():
    lines = [line for line in tape("read") if line.startswith("nvml") and "Temper" not in line]
    load(*lines)
    words = ["record", "--duration=1m", *NVIDIA, "-s", "nvidia.period=1ms", "-o", "run.gpuprof"]
    process = subprocess.Popen([GPUPROF, *words], stdout=subprocess.DEVNULL)
    power, energy = answers("PowerUsage", 4), answers("TotalEnergyConsumption", 8)
    wait_until(lambda: samples_of("power") > len(power) and samples_of("energy") >= len(energy))
    process.terminate()
    assert process.wait() == 0
    counters = report()["counters"]
    assert [named(counters, "power")[key] for key in ("min", "max", "unit")] == [
        min(power) / 1000,
        max(power) / 1000,
        "W",
    ]
    assert named(counters, "energy")["max"] == (energy[-1] - energy[0]) / 1000 > 0
    assert named(counters, "temperature")["mean"] is None
    assert named(counters, "sm_clock")["max"] == max(answers("ClockInfo 1", 4))


def test_a_run_that_stays_paused_asks_only_for_its_energy():
    load(*[line for line in tape("read") if line.startswith("nvml")])
    counters = profile(*NVIDIA, "-s", "nvidia.period=1ms", "--paused", "sleep", "0.2")["counters"]
    assert [named(counters, name)["samples"] for name in ("energy", "power")] == [2, 1]


@pytest.mark.parametrize("words", ["--delay=1h", "--duration=1ms", "--delay=50ms --duration=1ms"])
def test_energy_is_of_the_whole_run_whatever_is_paused(words):
    load(*[line for line in tape("read") if line.startswith("nvml")])
    energy = answers("TotalEnergyConsumption", 8)
    result = profile(*NVIDIA, *words.split(), "sleep", "0.2")
    row = named(result["counters"], "energy")
    assert [row["min"], row["max"]] == [(total - energy[0]) / 1000 for total in energy[1:]]


def samples_of(name):
    result = gpuprof("report", "-f", "json", "run.gpuprof", status=None)
    counters = json.loads(result.stdout)["counters"] if result.returncode == 0 else []
    return sum(row["samples"] for row in counters if row["name"] == name)


def test_power_is_the_instant_value_where_the_card_has_one():
    def power(status):
        field = struct.pack("<2I2q2IQ", 186, 0, 0, 0, 1, status, 321000).hex()
        result = play([f"nvml FieldValues 186 0 {field}", "nvml PowerUsage 0 0 e8030000"])
        return named(result["counters"], "power")["mean"]

    assert (power(0), power(3)) == (321, 1)


def test_utilisation_has_the_intervals_of_the_drivers_log():
    load("logged -100 99 9", "logged 100 10 1", "logged 300 70 7", "logged 400 40 4", "wait")
    process = start(*NVIDIA, PLAYER)
    wait_until(lambda: samples_of("gpu_utilisation") == 3)
    os.kill(int(process.stdout.readline()), signal.SIGKILL)
    process.wait()
    rows = signal_of("gpu_utilisation")
    assert [row["value"] for row in rows] == [10, 70, 40]
    assert [round(row["duration_ns"] / 1e8) for row in rows[1:]] == [2, 1]
    assert [row["start_ns"] for row in rows[1:]] == [end_of(row) for row in rows[:2]]
    assert [row["value"] for row in signal_of("memory_utilisation")] == [1, 7, 4]
    assert named(play(["logged -100 99 9"])["counters"], "gpu_utilisation")["mean"] is None


def test_utilisation_goes_up_to_a_pause():
    load("logged 50 10 1", "logged 100 70 7", "logged 1100 99 9")
    profile(*NVIDIA, "--duration=400ms", "sleep", "1.2")
    assert [row["value"] for row in signal_of("gpu_utilisation")] == [10, 70]


def test_utilisation_begins_at_an_early_resume():
    load("logged 100 10 1", "logged 900 70 7")
    profile(*NVIDIA, "--paused", MARKER, *"sleep 200 resume sleep 800".split())
    assert [row["value"] for row in signal_of("gpu_utilisation")] == [70]


@pytest.mark.parametrize(
    "visible, second, order, wanted",
    [
        ("1", "H200", "", "b"),
        ("2, 0", "H200", "", "0a"),
        ("0,7,1", "H200", "", "0"),
        ("GPU-ae27,GPU-b", "L4", "", "ab"),
        ("1", "L4", "PCI_BUS_ID", "b"),
        ("1", "L4", "", "0ab"),
        ("MIG-1234", "H200", "", "0ab"),
        ("", "H200", "", ""),
        ("-1", "H200", "", ""),
    ],
)
def test_telemetry_is_of_the_visible_cards(monkeypatch, visible, second, order, wanted):
    def sampled(*words):
        result = play([f"card {'0' * 32} NVIDIA H200", f"card {'b' * 32} NVIDIA {second}"], *words)
        return "".join(sorted({row["device_key"][0] for row in result["counters"]}))

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("CUDA_DEVICE_ORDER", order)
    assert sampled() == wanted
    assert wanted or sampled("-s", "nvidia.device=b") == "b"


def test_throttling_is_a_state_and_not_work():
    # Idle, chosen clocks and the power cap.
    result = play(["nvml CurrentClocksEventReasons 0 0 0700000000000000"] + tape("work"))
    assert counts(result, "throttle") == {"power cap": 1}
    assert result["devices"][0]["commands"] == sum(count for count, _ in WORK.values())


def test_cards_are_matched_and_chosen_by_uuid():
    other = "0123456789abcdef0123456789abcdef"
    lines = [f"card {other} NVIDIA L4", *tape("read")]
    result = play(lines)
    assert [device["key"] for device in result["devices"]] == [KEY]
    assert {row["device_key"] for row in result["counters"]} == {KEY, other}
    result = play(lines, "-s", "nvidia.device=GPU-AE27E33C-3e")
    assert {row["device_key"] for row in result["counters"]} == {KEY}
    assert warned(play(lines, "-s", "nvidia.device=77"), "no card's UUID starts with '77'")
    listing = gpuprof(*NVIDIA[2:], "list", "devices").stdout
    assert "device = GPU-01234567  NVIDIA L4" in listing


def test_a_failing_nvml_leaves_the_trace():
    result = play(["fail nvmlInit_v2 9"] + tape("work"))
    assert warned(result, "Driver Not Loaded") and device_work(result["tally"]) == WORK


def test_counters_are_joined_with_kernels():
    result = play(tape("read"), *COUNTERS)
    [lack] = result["warnings"]  # the stand-in's chip has only the metrics on the tape
    assert "sm_issue is not known for this chip" in lack
    kernel = named(result["tally"], "read_all")
    assert kernel["dram_read"] * kernel["total_ns"] / 1e9 == pytest.approx(READ_BYTES, rel=0.05)
    assert kernel["sm_active"] > 99 and kernel["tensor_active"] == 0
    assert named(result["tally"], "cudaMalloc")["dram_read"] is None
    assert named(result["counters"], "sm_active")["mean"] < 50


def test_counters_by_name():
    result = play(tape("read"), "-s", "nvidia.counters=sm_active, dram__bytes_read.sum")
    assert named(result["counters"], "dram__bytes_read.sum")["unit"] == "B/s"
    assert "sm_active" in result["tally"][0] and "pcie_read" not in result["tally"][0]


@pytest.mark.parametrize(
    "line, setting, words",
    [
        ("fail cuptiPmSamplingEnable 35", "default", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("fail cuptiPmSamplingSetConfig 26", "default", "holds the counters"),
        ("fail cuptiProfilerHostGetNumOfPasses 2", "default", "needs 3 passes"),
        ("fail cuptiPmSamplingDecodeData 1", "default", "samples were lost"),
        ("fail cuInit 100", "default", "CUDA_ERROR_NO_DEVICE"),
        ("", "dram_raed", "cannot sample 'dram_raed'"),
    ],
)
def test_counters_that_fail_say_why(line, setting, words):
    result = play([line] + tape("read"), "-s", f"nvidia.counters={setting}")
    assert warned(result, words) and counts(result, "kernel") == {"read_all": 10}
    assert ("sm_active" in result["tally"][0]) == ("lost" in words)


def test_metrics_are_listed():
    load(*tape("read"))
    words = [*NVIDIA[2:], "nvidia", "metrics"]
    assert "pcie__read_bytes" in gpuprof(*words).stdout
    assert gpuprof(*words, "dram*").stdout.split() == [
        "dram__bytes_read.sum",
        "dram__bytes_write.sum",
    ]
    assert "no metric matches" in gpuprof(*words, "x", status=1).stderr


def test_a_large_buffer_shows_its_handles_and_place():
    call = "1 2 31 cudaMemcpy_v3020 1 0 0"
    result = play([f"enter {call}", *tape("buffer"), f"leave {call}"], *DRIVER)
    row = large_buffer(result["buffers"])
    assert (row["memory"], row["call"], row["gpudirect"]) == ("video memory", "cudaMemcpy", False)
    assert row["freed_ns"] > row["made_ns"]
    wanted = b"".join(int(row[key], 16).to_bytes(4, "little") for key in ("client", "handle"))
    assert places(
        tape("buffer"), "ioctl c030462b " + wanted[:4].hex(), wanted[4:].hex() + "40000000"
    )
    assert {row["memory"] for row in result["buffers"]} == {"video memory", "system memory"}
    spans = counts(result, "driver")
    assert not any(row["bytes_per_s"] for row in result["tally"])
    assert {"alloc video memory", "free", "map", "control GPU_GET_INFO_V2"} <= spans.keys()
    assert len({event["correlation"] for event in table("events")}) == 1


def test_gpudirect_failures_and_unknown_sizes():
    def words(*values):
        return struct.pack(f"<{len(values)}I", *values).hex()

    lines = [
        f"ioctl c030462b {words(7, 1, 9, 0x40, *[0] * 8)} {words(*[0] * 16, 4096, 0)}",
        f"ioctl c020462a {words(7, 2, 0x503C0104, 0, 0, 0, 4, 0)} {words(9)}",
        # None of these may be followed to their parameters, at address 1.
        f"ioctl c030462b {words(7, 1, 10, 0x40, 1, 0, 0, 0, 0, 0, 0x51, 0)} -",
        f"ioctl c038462b {words(7, 1, 11, 0x40, 1, *[0] * 9)} -",
        f"ioctl c030462b {words(7, 1, 12, 0x40, 1, *[0] * 7)} - 14",
    ]
    result = play(lines, *DRIVER)
    [row] = result["buffers"]
    assert [row[key] for key in ("handle", "bytes", "memory", "gpudirect", "freed_ns")] == [
        "0x00000009",
        4096,
        None,
        True,
        None,
    ]
    assert {error["error"] for error in result["errors"]} == {"NV_ERR_NO_MEMORY", "EFAULT"}
    assert table("events")[3]["attributes"] == "undecoded_size=56"


def test_the_driver_is_not_traced_unasked():
    assert play(tape("buffer"))["buffers"] == []
