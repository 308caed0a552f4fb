"""Traces of torch.profiler, and other Chrome traces, as report, diff and import read them."""

import gzip
import json
import random
import re
from pathlib import Path

import pytest
from harness import BUILD, CAPTURE, MARKER, counts, gpuprof, named, report, table, warned
from kineto import BACKWARD, LOADER, PID, attributes_of, command, frame, launch, span
from kineto import text_of, training, write

if not (BUILD / "plugins/.libs/kineto.so").exists():
    pytest.skip("the importer kineto is not built", allow_module_level=True)
needs_stacks = pytest.mark.skipif(
    not (BUILD / "plugins/.libs/stacks.so").exists(), reason="the plugin stacks is not built"
)


def events(path, name):
    rows = [row for row in table("events", capture=path) if row["name"] == name]
    return [row | {"attributes": attributes_of(row)} for row in rows]


def figures(path):
    result = report(capture=path)
    return {key: result[key] for key in ("tally", "ranges", "devices", "code", "warnings")}


def refusal(data, *words):
    Path("bad").write_bytes(data.encode() if isinstance(data, str) else data)
    return gpuprof(*(words or ["report"]), "bad", status=1).stderr


def test_calls_kernels_copies_and_steps():
    result = report(capture=write(training()))
    assert counts(result, "kernel") == {"scale<float>": 8, "gradient": 8}
    assert counts(result, "h2d") == {"cudaMemcpyAsync": 8}
    assert counts(result, "host") == {"ProfilerStep": 8, LOADER: 8}
    [device] = result["devices"]
    assert (device["name"], device["busy_ns"]) == ("NVIDIA H100", 8 * 308_000)
    assert named(result["ranges"], "ProfilerStep")["kernel_ns"] == 8 * 300_000
    assert [row["attributes"]["step"] for row in events("trace.json", "ProfilerStep")[::2]] == [
        *range(5, 13)
    ]
    assert result["iterations"]["period_ns"] == 1_000_000
    assert result["processes"] == [{"pid": PID, "host": "", "rank": None, "command": ["python3"]}]
    assert result["run"]["exit_code"] is None and result["overhead"]["estimated_ns"] is None
    assert result["run"]["complete"] and not result["warnings"]
    properties = {row["property"]: row["value"] for row in result["device_properties"]}
    assert properties["compute_units"] == 132 and properties["compute_capability_major"] == 9
    kernel = events("trace.json", "scale<float>")[0]["attributes"]
    assert (kernel["grid_y"], kernel["block_x"], kernel["registers"]) == (2, 128, 40)
    assert events("trace.json", "aten::matmul")[0]["attributes"] == {"sizes": "[[2,3],[3]]"}
    copy = named(events("trace.json", "cudaMemcpyAsync")[:2], "cudaMemcpyAsync", "h2d")
    assert (copy["bytes"], copy["attributes"]) == (64, {"host_memory": "pageable"})


@needs_stacks
def test_stacks_operators_and_the_link_from_backward_to_forward():
    result = report(capture=write(training()))
    assert [tuple(row.values())[:4] for row in result["operators"]] == [
        ("mm", "backward", 8, 1_600_000),
        ("matmul", "forward", 8, 800_000),
    ]
    lines = {(row["file"], row["line"]): row for row in result["code"]}
    assert lines["train.py", 20]["kernel_ns"] == 800_000
    assert lines["train.py", 30]["kernel_ns"] == 1_600_000
    assert lines["train.py", 30]["wait_ns"] == 0 and lines["train.py", 1]["wait_ns"] == 1_200_000
    assert max(lines, key=lambda line: lines[line]["idle_ns"]) == ("data.py", 12)
    assert events("trace.json", "MmBackward0")[3]["attributes"] == {
        "seq": 3,
        "origin": "aten::mm",
        "origin_line": "train.py:20",
    }


def test_a_slow_loader_is_the_first_finding_with_stacks_or_without():
    plain = [event for event in training() if event.get("cat") != "python_function"]
    for trace in (training(), plain):
        assert report(capture=write(trace))["findings"][0]["id"] == "starved-input"


def test_a_forward_pass_that_is_run_again_stays_with_the_thread_that_waits():
    again = span("cpu_op", "aten::relu", 723, 1, {"Sequence number": 99}, BACKWARD)
    later = span("cpu_op", "autograd::engine::evaluate_function: X", 785, 10, tid=BACKWARD)
    write([*training(1), again, later, *launch("late", 786, 1, 77, tid=BACKWARD)])
    assert (events("trace.json", "late")[0]["line"]) == 30


@needs_stacks
def test_ranges_that_begin_and_end_inside_frames():
    """profiler.step() ends one step and begins the next, as `advance` does here."""
    trace = [frame("train.py(1): <module>", 0, 20_000)]
    for at in range(0, 15_000, 10):
        trace += [
            frame("train.py(9): advance", at, 2),
            span("user_annotation", f"ProfilerStep#{at}", at + 1, 9.5),
            *launch("k", at + 3, 1, at + 1),
        ]
    steps = named(report(capture=write(trace))["ranges"], "ProfilerStep")
    assert (steps["count"], steps["host_ns"]) == (1500, 1500 * 9500)
    folded = gpuprof("report", "-f", "folded", "trace.json").stdout
    assert folded == "<module> (train.py:1);k 1500000\n"


def test_a_hook_between_backward_nodes_belongs_to_the_thread_that_waits():
    hook = span("cpu_op", "reducer::copy_bucket_to_grad", 785, 10, tid=BACKWARD)
    result = report(capture=write([*training(1), hook, *launch("late", 786, 1, 77, tid=BACKWARD)]))
    assert events("trace.json", "late")[0]["line"] == 30
    assert named(result["ranges"], "ProfilerStep")["kernel_ns"] == 301_000


@needs_stacks
def test_the_older_schema():
    stack = {"Call stack": "/usr/lib/python3/site-packages/torch/nn/linear.py(9): f;a.py(4): main"}
    epoch = 1_623_142_623_460_000
    write(
        [
            span("Operator", "ProfilerStep#3", epoch, 100),
            span("Operator", "aten::linear", epoch + 1, 20, stack),
            span("Operator", "aten::addmm", epoch + 2, 10, stack | {"Sequence number": 1}),
            span("Runtime", "cudaLaunchKernel", epoch + 2, 3, {"correlation": 1}),
            command("Kernel", "gemm", epoch + 9, 7, 1) | {"tid": "stream 7"},
            span("Operator", "AddmmBackward", epoch + 30, 9, tid=str(BACKWARD))
            | {"args": {"Sequence number": 1, "Fwd thread id": 1}},
            span("Runtime", "cudaLaunchKernel", epoch + 31, 3, {"correlation": 2}, BACKWARD),
            command("Kernel", "gemm", epoch + 40, 11, 2),
            command("Memset", "Memset (Device)", epoch + 60, 1, 3, {"bytes": 8}),
        ]
    )
    result = report(capture="trace.json")
    assert [tuple(row.values())[:2] for row in result["operators"]] == [
        ("addmm", "backward"),
        ("linear", "forward"),
    ]
    assert [(row["file"], row["line"], row["kernel_ns"]) for row in result["code"]][0] == (
        "a.py",
        4,
        18_000,
    )
    assert named(result["ranges"], "ProfilerStep")["kernel_ns"] == 18_000
    assert counts(result, "fill") == {"memset": 1}


def test_rocm_has_its_bytes_on_the_call_and_its_collectives_on_the_operator():
    reduce = {"Collective name": "allreduce", "In msg nelems": 500, "Out msg nelems": 500}
    reduce |= {"dtype": "BFloat16", "Group size": 8, "Process Group Name": "0"}
    card = {"id": 0, "name": "AMD Instinct", "warpSize": 64, "computeMajor": 9, "computeMinor": 4}
    write(
        [
            span("cuda_runtime", "hipMemcpyAsync", 0, 5, {"correlation": 1, "size": 2560}),
            command("gpu_memcpy", "Memcpy DtoH (Device -> Host)", 1, 2, 1, stream=0),
            span("cpu_op", "record_param_comms", 10, 20, reduce),
            *launch("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", 12, 9, 2),
        ],
        deviceProperties=[card],
    )
    result = report(capture="trace.json")
    assert named(result["tally"], "hipMemcpyAsync", "d2h")["bytes"] == 2560
    assert not named(result["tally"], "hipMemcpyAsync", "api")["bytes"]
    assert [row["property"] for row in result["device_properties"]] == ["warp_size"]
    [kernel] = events("trace.json", "ncclDevKernel_Generic")
    assert kernel["bytes"] == 1000
    assert result["totals"][0]["category"] == "kernel" and not result["totals"][0]["bytes_per_s"]
    assert kernel["attributes"].items() > {"operation": "AllReduce", "ranks": 8}.items()


def test_rocm_numbers_a_gpu_in_two_ways_and_hides_the_direction_of_copies():
    memory = {"Device Type": 6, "Device Id": 0, "Total Allocated": 512, "Total Reserved": 4096}
    trace = [span("cpu_instant_event", "[memory]", 0, 0, memory) | {"ph": "i"}]
    for kind in (1, 2, 3):
        call, copy = {"correlation": kind, "kind": str(kind)}, {"device": 9, "bytes": kind}
        trace += [
            span("cuda_runtime", "hipMemcpyAsync", 10 * kind, 2, call),
            command("gpu_memcpy", "Memcpy DtoD (Device -> Device)", 10 * kind, 5, kind, copy),
        ]
    cards = [{"id": id, "name": "AMD Instinct", "numSms": 304} for id in range(2)]
    result = report(capture=write(trace, deviceProperties=cards))
    assert [(row["name"], row["key"]) for row in result["devices"]] == [("AMD Instinct", "GPU 9")]
    assert [row["value"] for row in result["device_properties"]] == [304]
    copies = [named(result["tally"], "hipMemcpyAsync", way) for way in ("h2d", "d2h", "d2d")]
    assert [row["bytes"] for row in copies] == [1, 2, 3]
    used = named(result["counters"], "memory_in_tensors")
    assert (used["max"], used["device"]) == (512, "AMD Instinct")

    cards[1]["name"] = "AMD Radeon"
    assert report(capture=write(trace, deviceProperties=cards))["devices"][0]["name"] == "GPU 9"


@pytest.mark.parametrize(
    "first, second, apart_ns",
    [
        ("1735632360123456.001", "1735632360123456.004", 3),
        ("4458676983543.183", "4458676983544", 817),
        ("1.5e3", "15001E-1", 100),
        ("0.2499999999999999999999999", '"0.251"', 1),
        ("-2.5", "1", 3500),
    ],
)
def test_the_nanoseconds_are_kept(first, second, apart_ns):
    text = text_of([command("kernel", "k", "A", 0.001, 1), command("kernel", "k", "B", 0.007, 2)])
    Path("t").write_text(text.replace('"A"', first).replace('"B"', second))
    rows = [(row["start_ns"], row["duration_ns"]) for row in events("t", "k")]
    assert rows == [(0, 1), (apart_ns, 7)]


def test_a_kernel_that_seems_to_start_before_its_call_still_has_its_range():
    call, _, kernel = launch("early", 500, 1, 1)
    write([kernel | {"ts": 10}, span("user_annotation", "around", 499, 9), call])
    assert named(report(capture="trace.json")["ranges"], "around")["kernel_ns"] == 1000


def test_layout_order_and_compression_change_nothing():
    trace = training(120)  # several windows of the reader
    trace.append(span("user_annotation", 'a "}, {" \\ é', 5, 1, {"list": [{"a": 1}, {"b": "}"}]}))
    trace += [span("other", "}, {" * 50, 6, 1, {"list": [{}] * 50})] * 900
    expected = figures(write(trace))
    assert named(expected["ranges"], 'a "}, {" \\ é')["count"] == 1
    random.Random(1).shuffle(trace)
    whole = json.loads(text_of(trace))
    forms = [
        gzip.compress(text_of(trace).encode()),
        b"\xef\xbb\xbf" + json.dumps(whole, indent="\t").replace("\n", "\r\n").encode(),
        json.dumps(dict(reversed(whole.items())), separators=",:", ensure_ascii=False).encode(),
        json.dumps({"log": ["x" * 9999] * 500, "more": [{"a": 1}, {}]} | whole).encode(),
    ]
    for form in forms:
        Path("any.name").write_bytes(form)
        assert figures("any.name") == expected


def test_numbers_may_be_in_quotes():
    text = text_of(training(1))
    Path("t").write_text(json.dumps(json.loads(text, parse_int=str)))
    assert table("events", capture="t") == table("events", capture=write(training(1)))


def test_more_events_than_are_sorted_in_memory():
    """The kernels come first, backwards, and so each is in another run than its call."""
    count, shape = 55_000, {"grid": [1, 1, 1], "block": [1, 1, 1]}
    call, _, kernel = map(json.dumps, launch("k", 1111, 2, 2222, shape))
    kernel = kernel.replace("1116", "%d").replace("2222", "%d")
    call = call.replace("1111", "%d").replace("2222", "%d")
    lines = [kernel % (10 * i + 5, i + 1) for i in reversed(range(count))]
    lines += [call % (10 * i, i + 1) for i in range(count)]
    lines += [json.dumps(span("user_annotation", "half", 0, 5 * count))]
    Path("t").write_text("[" + ",".join(lines) + "]")
    result = report(capture="t")
    assert result["devices"][0]["busy_ns"] == 2000 * count
    assert named(result["ranges"], "half")["kernel_ns"] == 1000 * count


def test_other_chrome_traces_are_ranges_and_counters():
    place = {"pid": "browser", "tid": "main"}
    trace = [
        {"ph": "B", "name": "frame#1", "ts": 0, "args": {"url": "x"}},
        {"ph": "X", "name": "layout", "cat": "kernel", "ts": 1, "dur": 2, "args": {"n": -1.5}},
        {"ph": "E", "ts": 10, "args": {"nodes": 7}},
        {"ph": "E", "ts": 11},
        {"ph": "b", "name": "fetch", "cat": "net", "id": "0x1", "ts": 3},
        {"ph": "e", "name": "fetch", "cat": "net", "id": "0x1", "ts": 15},
        {"ph": "C", "name": "heap", "ts": 4, "args": {"used": 3, "free": 9}},
        {"ph": "i", "name": "click", "ts": 5},
        {"ph": "B", "name": "idle", "ts": 12},
        {"ph": "P", "name": "sample", "ts": 5},
        {"ph": "X", "name": "no duration", "ts": 5},
        {"ph": "X", "name": "backwards", "ts": 5, "dur": -1},
    ]
    # The format lets an array go without its end.
    Path("t").write_text(json.dumps([event | place for event in trace])[:-1] + ",\n")
    result = report(capture="t")
    assert {row["name"]: row["host_ns"] for row in result["ranges"] if row["name"]} == {
        "frame": 10_000,
        "layout": 2000,
        "idle": 3000,
    }
    assert events("t", "frame")[0]["attributes"] == {"number": 1, "url": "x", "nodes": 7}
    assert named(result["tally"], "fetch", "async")["total_ns"] == 12_000
    assert {row["name"]: row["max"] for row in result["counters"]} == {
        "heap used": 3,
        "heap free": 9,
    }
    assert counts(result, "mark") == {"click": 1} and not result["devices"]
    assert {row["kind"]: row["count"] for row in result["skipped"]} == {
        "end of a span that has not begun": 1,
        "event of phase P": 1,
        "event without a time": 1,
        "event with an impossible time": 1,
    }
    assert warned(result, "event of phase P (1)") and result["run"]["complete"]


def write_rank(rank):
    info = {"rank": rank, "world_size": 2}
    base_ns = 1_700_000_000_000_000_000 + 7000 * rank
    return write(training(), f"{rank}.json.gz", distributedInfo=info, baseTimeNanoseconds=base_ns)


def test_one_file_a_rank_directly_and_as_one_capture():
    paths = [write_rank(0), write_rank(1)]
    direct = report(paths[0], capture=paths[1])
    assert [row["rank"] for row in direct["processes"]] == [0, 1]
    assert [row["busy_ns"] for row in direct["devices"]] == [8 * 308_000] * 2
    assert direct["run"]["wall_ns"] == 8_007_000 and direct["run"]["captures"] == paths
    gpuprof("import", "-o", CAPTURE, *paths)
    for key in ("processes", "devices", "tally", "ranks"):
        assert direct[key] and report()[key] == direct[key]


def test_collectives_are_matched_across_the_files_of_ranks():
    """Rank 1 comes 300 us late to each, and rank 0 waits for it."""
    reduce = {"Collective name": "allreduce", "In msg nelems": 1000, "dtype": "Float"}
    reduce |= {"Group size": 2, "Process Group Name": "0"}
    for rank in range(2):
        late = 300 * rank
        trace = [
            event
            for i in range(10)
            for event in launch("ncclDevKernel_Generic", 1000 * i + late, 400 - late, i + 1, reduce)
        ]
        write(trace, f"{rank}.json", distributedInfo={"rank": rank, "world_size": 2})
    [row] = report("0.json", capture="1.json")["collectives"]
    assert (row["operation"], row["count"], row["late_rank"]) == ("AllReduce", 10, 1)


def test_files_of_different_times_get_a_warning():
    paths = [write(training(), f"{i}.json", baseTimeNanoseconds=i * 3 * 10**9) for i in (1, 2)]
    gpuprof("import", "-o", CAPTURE, *paths)
    for result in (report(), report(paths[0], capture=paths[1])):
        assert warned(result, "2.json: it lies 2.99 s apart") and not warned(result, "of  is")
    assert not warned(report(write_rank(0), capture=write_rank(1)), "apart")
    assert "apart" not in gpuprof("diff", *paths).stdout


def test_diff_splits_a_slower_step_of_a_recording_that_ends_in_the_middle_of_one():
    def run(steps, gap, reduce):
        trace = []
        for i in range(steps):
            at = i * (500 + reduce + gap)
            trace += [span("user_annotation", f"ProfilerStep#{i}", at, 500 + reduce + gap)]
            trace += launch("work", at, 500, 2 * i + 1)
            trace += launch("ncclDevKernel_AllReduce", at + 500, reduce, 2 * i + 2)
        return trace

    old = write(run(20, 100, 100), "old.json")
    early = command("kernel", "work", -900, 500, 0)
    new = write([early, *run(16, 300, 200)], "new.json")
    result = json.loads(gpuprof("diff", "-f", "json", old, new).stdout)
    both = result["comparison"]
    assert (both["old_step_busy_ns"], both["new_step_busy_ns"]) == (600_000, 700_000)
    assert (both["old_step_idle_ns"], both["new_step_idle_ns"]) == (100_000, 300_000)
    assert (both["old_exposed_ns"], both["new_exposed_ns"]) == (2_000_000, 3_200_000)
    assert both["per_step"] and named(result["diff"], "work")["step_total_change"] == 0
    assert re.search(r"GPU idle +100 us -> +300 us", gpuprof("diff", old, new).stdout)


def test_an_annotation_gives_the_size_of_a_collective_in_older_traces():
    shape = {"Input Dims": [[30, 5]], "Input type": ["c10::Half"]}
    trace = [
        span("user_annotation", "nccl:all_reduce", 0, 9, shape),
        *launch("ncclKernel_AllReduce_RING_LL_Sum_half", 1, 5, 1),
        span("user_annotation", "gloo:broadcast", 20, 9, shape | {"Input type": ["long int"]}),
        span("user_annotation", "gloo:all_gather", 40, 9, shape),
    ]
    sizes = {row["operation"]: row["bytes"] for row in report(capture=write(trace))["collectives"]}
    assert sizes == {"AllReduce": 300, "Broadcast": 1200, "AllGather": None}


@pytest.mark.parametrize(
    "file, own", [("datasets.py", True), ("datasets/load.py", False), ("random.py", False)]
)
def test_which_file_is_the_users_own(file, own):
    write([frame("main.py(1): f", 0, 20), frame(f"{file}(2): g", 1, 9), *launch("k", 2, 1, 1)])
    assert events("trace.json", "k")[0]["file"] == (file if own else "main.py")


def test_a_trace_of_fewer_steps_passes_the_gate_unless_it_is_cut_short():
    words = ["diff", "--gate", "kernels,step", write(training(20), "old.json"), write(training(8))]
    assert "changes below are per step" in gpuprof(*words).stdout
    Path("trace.json").write_text(text_of(training(20))[:-1])
    words[3] = write(training(21), "old.json")
    assert "the new run's trace is cut short" in gpuprof(*words, status=1).stderr


def test_a_trace_goes_with_captures_in_report_and_diff():
    gpuprof("run", "-b", "none", "-o", CAPTURE, MARKER, "push", "mine", "pop")
    assert counts(report(write_rank(0)), "host") == {"mine": 1, "ProfilerStep": 8, LOADER: 8}
    gpuprof("import", write(training(), "old.json.gz"))
    slower = [e | {"dur": 250} if e.get("name") == "gradient" else e for e in training()]
    said = gpuprof("diff", "--fail-above", "10%", "old.gpuprof", write(slower), status=1).stderr
    assert "gradient regressed" in said
    assert "the same run" in gpuprof("report", "old.json.gz", "old.gpuprof", status=1).stderr


@pytest.mark.parametrize("name", ["trace.json", "trace.json.gz"])
def test_a_file_that_is_cut_short_gives_what_it_has(name):
    data = Path(write([e for i in range(400) for e in launch("k", 9 * i, 1, i + 1)], name))
    whole = data.read_bytes()
    for size in (len(whole) // 3, len(whole) // 2, len(whole) - 1):
        data.write_bytes(whole[:size])
        result = report(capture=name)
        assert warned(result, f"{name} is cut short") and not result["run"]["complete"]
        if name.endswith(".json"):
            kernels = len(re.findall(rb'"stream": 7, "correlation": \d+}}', whole[:size]))
            assert counts(result, "kernel") == {"k": kernels}
        else:
            assert 50 < counts(result, "kernel")["k"] <= 400


GOOD = json.dumps(command("kernel", "k", 1, 1, 1))


@pytest.mark.parametrize(
    "data, cause",
    [
        ('{"schema": 1}', "it is JSON, but not a trace: it has no traceEvents"),
        ('{"traceEvents": []}', "it has no events"),
        ('{"traceEvents": 7}', "traceEvents is not an array"),
        ('{"traceEvents": [{"ph": "X"', "cut short before its first event"),
        ('[{"ph": "X", "name": "a"}]', "had to be skipped, such as: event without a time"),
        (f"[{GOOD} {GOOD}]", f"byte {len(GOOD) + 2}: a comma is missing between two events"),
        (f'[{GOOD},{{"ph" "X"}},{GOOD}]', f"byte {len(GOOD) + 2}: a comma, colon, quote"),
        (f"[{GOOD}][{GOOD}]", "more follows the end of the trace"),
        (f"[{GOOD}]".encode("utf-16"), "UTF-16"),
        ('// a comment\n{"traceEvents": []}', "which starts with { or ["),
        (gzip.compress(b"plain text"), "not a JSON trace"),
        (gzip.compress(f"[{GOOD}]".encode())[:-8] + b"12345678", "its gzip data is damaged"),
        (b"PK\3\4" + bytes(40), "it is a zip archive; unpack it first"),
        (gzip.compress(bytes(257) + b"ustar"), "it holds a tar archive"),
        (gzip.compress(b"SQLite format 3\0"), "it holds an SQLite database"),
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\x89PNG" + bytes(40), "nor a trace that an importer recognises"),
    ],
    ids=lambda value: value if isinstance(value, str) and value[0].isalpha() else "",
)
def test_a_wrong_file_is_refused_with_its_cause(data, cause):
    assert cause in refusal(data)


def test_a_refusal_late_in_a_large_file_names_its_place():
    start = "[" + f"{GOOD}," * 9000
    assert f"byte {len(start)}: a comma, colon" in refusal(f'{start}{{"ph" 1}},{start[1:]}{GOOD}]')


def test_the_limits_are_stated():
    assert "over 4 MiB" in refusal('[{"ph": "X", "args": ' + "[" * 5_000_000)
    assert "1,000 items in a row" in refusal(json.dumps(list(range(2000))))
    spaces = gzip.compress(b" " * 10**6)
    assert "250 times its size" in refusal(gzip.compress(b'{"traceEvents": [') + spaces * 999)
    begin = json.dumps({"ph": "B", "ts": 1, "args": {"a": "x" * 10**6}})
    assert "32 MiB" in refusal("[" + ",".join([begin] * 40) + "]")


def test_import_never_replaces_its_input_and_leaves_nothing_when_it_fails():
    before = Path(write(training())).read_bytes()
    said = gpuprof("import", "-o", "./trace.json", "trace.json", status=1).stderr
    assert "would replace trace.json" in said
    gpuprof("report", "-f", "json=trace.json", "trace.json", status=1)
    assert Path("trace.json").read_bytes() == before
    Path(CAPTURE).write_text("earlier")
    assert "no traceEvents" in refusal("{}", "import", "-o", CAPTURE, "trace.json")
    assert Path(CAPTURE).read_text() == "earlier"
    assert sorted(path.name for path in Path().rglob("*")) == ["bad", CAPTURE, "tmp", "trace.json"]


def test_its_text_stays_text():
    name = "=1+1\x1b[2J</script>%s%n"
    text = text_of([*launch(name, 0, 1, 1), *launch("caf@", 9, 1, 2), span(name, name, 0, 1)])
    Path("t").write_bytes(text.encode().replace(b"@", b"\xe9"))
    assert counts(report(capture="t"), "kernel") == {name: 1, "caf?": 1}
    assert "\x1b" not in gpuprof("report", "t").stdout
    assert "'" + name[:4] in gpuprof("report", "-f", "csv", "t").stdout
    assert "</script>%s" not in gpuprof("report", "-f", "html", "t").stdout
