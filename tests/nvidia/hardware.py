"""Checks the NVIDIA backend on this machine's card. It needs nvcc; PyTorch and JAX add checks."""

import argparse
import csv
import ctypes
import importlib.util
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from known import MEMORY, READ_BYTES, WORK, device_work
from known import large_buffer, occupancy_misses, steps_in_mib

HERE = Path(__file__).resolve().parent
TRAIN = [sys.executable, HERE.parents[1] / "bench/train.py", "--steps", "100"]
ON_THE_CARD = {"OCL_ICD_FILENAMES": "libnvidia-opencl.so.1", "OCL_ICD_VENDORS": "/nonexistent"}


class Skipped(Exception):
    pass


def execute(*words, check=True, **variables):
    result = subprocess.run(
        words, capture_output=True, text=True, timeout=120, env=os.environ | variables
    )
    assert not check or result.returncode == 0, result.stderr
    return result.stdout


def profile(*words, **variables):
    stdout = execute(
        GPUPROF, *SETTINGS, "run", "-o", "run.gpuprof", "-f", "json=run.json", *words, **variables
    )
    return json.loads(Path("run.json").read_text()) | {"stdout": stdout}


def table(name, *words):
    text = execute(GPUPROF, "report", "-f", "csv", "--table", name, *words, "run.gpuprof")
    return list(csv.DictReader(io.StringIO(text)))


def signal(name):
    return [row for row in table("signals", "--signal", name) if row["signal"] == name]


def kernels(result):
    return [row for row in result["tally"] if row["category"] == "kernel"]


def known_work():
    result = profile("./known", "work")
    assert device_work(result["tally"]) == WORK, device_work(result["tally"])
    assert result["lost"]["records"] == 0 and len(result["devices"]) == 1, result
    [marked] = [row for row in result["ranges"] if row["name"] == "adding"]
    assert marked["kernel_ns"] > 0, marked
    return f"counts and bytes are exact on {result['devices'][0]['name']}"


def graph_lines():
    source = (HERE / "programs/known.cu").read_text().splitlines()
    rows = [row for row in profile("./known", "work")["code"] if row["line"] and row["kernel_ns"]]
    found = {source[row["line"] - 1].strip(): row["launches"] for row in rows}
    assert found.get("in_graph<<<1, 32, 0, stream>>>(values);") == 15, found
    return f"a graph's kernels are on the line that was captured: {found}"


def every_call():
    result = profile("-s", "nvidia.api=all", "./known", "work")
    assert device_work(result["tally"]) == WORK, device_work(result["tally"])
    names = {row["name"] for row in result["tally"] if row["category"] == "api"}
    assert "cudaStreamBeginCapture" in names, names
    return f"{len(names)} different calls"


def storms():
    """The first direct launch is taken for the runtime's, which shows that there was a storm."""
    for words, direct in (([], 0), (["direct"], 2)):
        result = profile("-s", "core.stacks=no", "./known", "storms", *words)
        calls = {row["name"]: row["count"] for row in result["tally"]}
        assert calls.get("cuLaunchKernel", 0) == direct, calls
        assert calls["cudaLaunchKernel"] + direct == 60005, calls
        assert sorted(row["count"] for row in kernels(result)) == [1, 3, 60000], calls
        marked = [row for row in table("events") if row["range"] and row["category"] == "kernel"]
        assert len({row["correlation"] for row in marked}) == 60000, len(marked)
        [error] = [row["status"] for row in table("events") if row["status"]]
        assert error == result["stdout"].strip(), (error, result["stdout"])
    return f"calls, kernels and ranges are exact; the failure is {error}"


def reset():
    result = profile("./known", "reset")
    [allocated] = [row["max"] for row in result["counters"] if row["name"] == "memory_allocated"]
    assert device_work(result["tally"]) == {("in_graph", "kernel"): (10, 0)}, result["tally"]
    return f"work before cudaDeviceReset is kept; at most {allocated:.0f} bytes were allocated"


def doctor():
    said = execute(GPUPROF, *SETTINGS, "doctor", check=False).splitlines()
    ours = [" ".join(line.split()) for line in said if "CUDA trace:" in line or "counters:" in line]
    assert "CUPTI with API version" in ours[0], ours
    return "; ".join(ours)


def memory():
    profile("./known", "memory")
    found = {name: steps_in_mib(signal(name)) for name in MEMORY}
    assert found == MEMORY, found
    tracks = [row["track"] for row in table("events") if row["category"] == "kernel"]
    assert ["context" in track for track in tracks] == [False, True], tracks
    return f"pools, mappings, managed memory and a second context are counted once; {tracks}"


def paused_start():
    execute("nvcc", "-arch=native", "-o=early", HERE / "programs/early.cu", "-ldl")
    for detach in ("auto", "no"):
        flags = ["-s", f"nvidia.detach={detach}", "--paused"]
        assert device_work(profile(*flags, "./early")["tally"]) == {("nothing", "kernel"): (1, 0)}
        amounts = steps_in_mib(signal("memory_allocated"))
        assert amounts == [31, 30, 28, 24, 16, 0], (detach, amounts)
    assert [row["count"] for row in kernels(profile("--paused", "./known", "work"))] == [15]
    return "work after cudaProfilerStart, and memory from before it, are exact without CUPTI too"


def delay():
    execute("nvcc", "-arch=native", "-o=launches", HERE.parents[1] / "bench/launches.cu")
    flags = ["--delay", "2s", "--duration", "200ms"]
    result = profile(*flags, "./launches", "graph-wait", "12000")
    [row] = kernels(result)
    assert row["count"] % 500 == 0 and not result["lost"]["records"], (row, result["lost"])
    return f"CUPTI was attached while a graph was replayed, and gave {row['count']} kernels"


def telemetry():
    def interval(row):
        return int(row["start_ns"]), int(row["start_ns"]) + int(row["duration_ns"])

    profile("./known", "burst")
    [(start, end)] = [interval(row) for row in table("events") if row["category"] == "kernel"]
    errors = []
    for row in signal("gpu_utilisation"):
        first, last = interval(row)
        busy = max(min(last, end) - max(first, start), 0) / (last - first)
        errors += [abs(float(row["value"]) - 100 * busy)] if last > start else []
    assert len(errors) > 4 and max(errors) < 10, errors
    power = [(interval(row)[0], float(row["value"])) for row in signal("power")]
    idle = [watts for time, watts in power if time < start][-1]
    half = (idle + max(watts for _, watts in power)) / 2
    high = [time for time, watts in power if watts > half and time > start]
    delays = [(high[0] - start) / 1e6, (high[-1] - end) / 1e6]
    assert max(delays) < 250, delays
    hidden = profile("true", CUDA_VISIBLE_DEVICES="")
    assert not hidden["counters"], hidden["counters"]
    return (
        f"utilisation is within {max(errors):.1f} points of a kernel's share of each interval; "
        f"power rises after {delays[0]:.0f} ms and falls after {delays[1]:.0f} ms"
    )


def framework(module, program):
    if not importlib.util.find_spec(module):
        raise Skipped(f"no {module}")
    result = profile(sys.executable, HERE / "programs/frameworks.py", program)
    assert not any("left open" in text for text in result["warnings"]), result["warnings"]
    return {row["name"]: row["count"] for row in result["tally"] if row["category"] == "host"}


def operators():
    names = framework("torch", "operators")
    assert names["aten::sin"] == 20 and not any(" = " in name for name in names), names
    [*_, last] = [row["attributes"] for row in table("events") if row["name"] == "aten::sin"]
    assert last.startswith("seq="), last
    return f"{len(names)} names; the last aten::sin has {last}"


def nccl():
    names = framework("torch", "nccl")
    [after] = [row for row in table("events") if "cos" in row["name"]]
    assert any("CommInit" in name for name in names) and not after["range"], (names, after)
    return f"its ranges close: {sorted(names)}"


def xla():
    names = framework("jax", "xla")
    assert names["TSL:XlaModule:jit_double"] == 20 and not any("#" in name for name in names), names
    return f"{len(names)} names for {sum(names.values())} ranges"


def counters():
    result = profile("-s", "nvidia.counters=default", "./known", "read")
    [kernel] = kernels(result)
    if "dram_read_share" in kernel:
        assert kernel["dram_read_share"] > 50 > kernel["dram_write_share"], kernel
        return f"DRAM reads at {kernel['dram_read_share']:.1f}% of their peak"
    assert not result["warnings"], result["warnings"]
    rows = signal("dram_read")
    ratio = sum(float(row["value"]) * int(row["duration_ns"]) for row in rows) / 1e9 / READ_BYTES
    joined = kernel["dram_read"] * kernel["total_ns"] / 1e9 / READ_BYTES
    assert abs(ratio - 1) < 0.05 and abs(joined - 1) < 0.05, (ratio, joined)
    return (
        f"DRAM bytes are {ratio:.4f} of those read, and {joined:.4f} by the kernel's row: "
        f"{kernel['dram_read'] / 1e12:.2f} TB/s, SMs {kernel['sm_active']:.1f}% active"
    )


def quality(*words):
    if not Path("quality").exists():
        source = HERE / "programs/quality.cu"
        execute("nvcc", "-arch=native", "-O2", "-g", "-o=quality", source, "-lcublas")
    return profile(*words)


def occupancy():
    result = quality("./quality", "occupancy")
    theirs = [tuple(map(int, line.split())) for line in result["stdout"].splitlines()]
    wrong = occupancy_misses(theirs, result["kernels"])
    assert len(theirs) > 1000 and not wrong, (len(wrong), wrong[:8])
    return f"equals cudaOccupancyMaxActiveBlocksPerMultiprocessor for {len(theirs)} launches"


def bounds():
    rows = quality("-s", "nvidia.counters=default", "./quality", "bounds")["kernels"]
    seen = {
        row["name"][:40]: (row["bound"], row["busiest"], round(row["share_of_peak"] or 0, 2))
        for row in rows
    }
    # The two that are not named are cuBLAS's products, in FP32 and in BF16.
    waiting = {"reduce<0>": "memory", "reduce<1>": "memory", "chase": "latency"}
    assert len(seen) >= 7 and waiting.keys() <= seen.keys(), seen
    assert all(found[0] == waiting.get(name, "compute") for name, found in seen.items()), seen
    [row] = [row for row in rows if row["name"] == "reduce<0>"]
    [peak] = [row["value"] for row in table("device_properties") if "per_s" in row["property"]]
    true = row["count"] * (1 << 30) / row["total_ns"] * 1e9 / int(peak)
    assert abs(row["share_of_peak"] - true) < 0.05, (true, seen)
    return f"{seen}; by its bytes, reduce<0> has {true:.2f}"


def kernel_findings():
    said = []
    for mode, name in {"starved": "low-occupancy", "product": "no-tensor-cores"}.items():
        slow, fixed = quality("./quality", mode), quality("./quality", mode, "fixed")
        [found] = [row for row in slow["findings"] if row["id"] == name]
        assert found["line"] and name not in [row["id"] for row in fixed["findings"]], fixed
        periods = slow["iterations"]["period_ns"], fixed["iterations"]["period_ns"]
        said += [f"{name}: {periods} ns a step, predicted {found['predicted_period_ns']}"]
    return "; ".join(said)


def migrations():
    said = []
    for words in ([], ["fixed"]):
        result = quality("./quality", "managed", *words)
        rows = [row for row in result["tally"] if row["name"] == "page migration"]
        moved = {row["category"]: row["bytes"] for row in rows}
        assert moved == {"h2d": 40 << 20, "d2h": 40 << 20}, (rows, result["warnings"])
        found = [row["text"] for row in result["findings"] if row["id"] == "page-migration"]
        assert len(found) == (not words) and not result["warnings"], (found, result["warnings"])
        said += [f"exact bytes in {sum(row['count'] for row in rows)} spans", *found]
    return "; ".join(said)


def build_buffer():
    execute("cc", "-o", "buffer", HERE / "programs/buffer.c", *OPENCL_FLAGS)


def driver():
    build_buffer()
    row = large_buffer(profile("-s", "nvidia.driver=yes", "./buffer", **ON_THE_CARD)["buffers"])
    assert row["memory"] == "video memory" and row["client"] and row["handle"], row
    return f"64 MiB is {row['client']}:{row['handle']}, {row['memory']}, from {row['call']}"


def crashes():
    missing = {}
    for how in ("_exit", "synced", "queued", "before-long", "beside-long"):
        result = profile("./known", "crash", how, check=False)
        missing[how] = int(result["stdout"]) - sum(row["timed"] for row in kernels(result))
    bounds = {"_exit": 1, "synced": 100, "queued": 400, "before-long": 100}
    assert all(missing[how] <= bound for how, bound in bounds.items()), missing
    return f"finished kernels of 1 ms that are missing after 1.2 s: {missing}"


def hangs():
    for how in ("_exit", "kill"):
        result = profile("./known", "stall", how, check=False)
        found = {(row["name"], bool(row["duration_ns"])) for row in result["unfinished"]}
        assert len(result["unfinished"]) == 3, result["unfinished"]
        expected = {("spin", True), ("in_graph", False), ("cudaDeviceSynchronize", True)}
        assert found == expected, found
        [hang] = [row["text"] for row in result["findings"] if row["id"] == "hang"]
    return hang


def capture_size():
    if not importlib.util.find_spec("torch"):
        raise Skipped("no torch")
    launches = sum(row["count"] for row in kernels(profile(*TRAIN, "--steps", "1000")))
    each = Path("run.gpuprof").stat().st_size / launches
    assert each <= 14, each
    return f"{each:.1f} bytes for each of {launches} launches, with stacks, samples and telemetry"


def pytorch():
    if not importlib.util.find_spec("torch"):
        raise Skipped("no torch")
    theirs = json.loads(execute(*TRAIN, "--profiler"))
    ours = kernels(profile(*TRAIN))
    ratio = sum(row["total_ns"] for row in ours) / theirs["kernel_ns"]
    count = sum(row["count"] for row in ours)
    assert abs(ratio - 1) < 0.03, ratio
    return f"kernel time is {ratio:.4f} of torch.profiler's; {count} kernels to {theirs['kernels']}"


def switching(program, *flags):
    if not importlib.util.find_spec("torch"):
        raise Skipped("no torch")
    return profile(*flags, sys.executable, HERE / "programs/switching.py", program)


def launches_of(result, word):
    [row] = [row for row in kernels(result) if word in row["name"]]
    return row


def own_profiler():
    result = switching("own_profiler")
    sines = launches_of(result, "sin_kernel")
    for count, mean_ns, delay_ns in json.loads(result["stdout"]):
        assert count == 10 and abs(mean_ns / sines["mean_ns"] - 1) < 0.1, result["stdout"]
        assert delay_ns < 200e6, result["stdout"]
    assert (sines["count"], launches_of(result, "add")["count"]) == (10, 30), kernels(result)
    assert [gap["cause"] for gap in result["unrecorded"]] == 2 * ["own profiler"], result["gaps"]
    return f"it saw {result['stdout'].strip()}; gpuprof's mean is {sines['mean_ns']} ns"


def pauses():
    assert switching("vacancy", "--paused")["stdout"] == "0\n", "a paused start attached CUPTI"
    result = switching("paused", "--paused")
    assert launches_of(result, "add")["count"] == 100, kernels(result)
    result = switching("marked_pauses")
    assert launches_of(result, "add")["count"] == 100, kernels(result)
    assert any("detached" in text for text in result["warnings"]), result["warnings"]
    result = switching("mixed_pauses")
    assert launches_of(result, "add")["count"] == 100, kernels(result)
    assert any("detached" in text for text in result["warnings"]), result["warnings"]
    return "the 100 kernels between pauses are there, also after CUPTI was detached"


def waiting_kernels():
    execute("nvcc", "-arch=native", "-o=gated", HERE / "programs/gated.cu")
    result = profile("--budget", "2%", "./gated")
    assert result["stdout"] == "done\n" and result["unrecorded"], result["warnings"]
    assert not any("detach" in text for text in result["warnings"]), result["warnings"]
    for _ in range(5):
        result = profile("--budget", "2%", "./gated", "unannounced")
        if result["stdout"] != "done\n":
            break
    assert any("held the program up" in text for text in result["warnings"]), result["warnings"]
    return "CUPTI stays attached for a kernel that waits for the host, or the report says why not"


def late_graph():
    result = switching("late_graph", "--budget", "2%")
    row = launches_of(result, "cos_kernel")
    assert any("detached" in text for text in result["warnings"]), result["warnings"]
    assert row["count_low"] <= 3e6 <= row["count_high"] and row["count"] < 4e6, row
    return f"of 3,000,000 kernels, {row['timed']} were traced, and {row['count']} estimated"


def budget():
    if not importlib.util.find_spec("torch"):
        raise Skipped("no torch")
    largest = kernels(profile(*TRAIN, "--steps", "2400"))[:10]
    result = profile("--budget", "2%", *TRAIN, "--steps", "2400")
    rows = [(row, next(r for r in kernels(result) if r["name"] == row["name"])) for row in largest]
    figures = [
        [round(row[f"total{end}_ns"] / true["total_ns"], 3) for end in ("_low", "", "_high")]
        for true, row in rows
    ]
    assert all(0.5 < low <= 1 <= high < 1.5 for low, _, high in figures), figures
    assert all(abs(middle - 1) < 0.15 for _, middle, _ in figures), figures
    return f"ten kernels' totals with their bounds, over a full trace's: {figures}"


def record_tapes(folder):
    def taper(name, *flags):
        source = HERE / f"taping/{name}.c"
        execute("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", f"{name}.so", source, *flags)
        return os.path.abspath(f"{name}.so")

    Path("string").touch()
    libraries = f"{TOOLKIT}/lib64:{TOOLKIT}/extras/CUPTI/lib64"
    links = [f"-L{folder}" for folder in libraries.split(":")] + [f"-Wl,-rpath,{libraries}"]
    cupti = [
        "-s",
        "nvidia.cupti=" + taper("cupti", "-I.", f"-I{TOOLKIT}/include", *links, "-lcupti"),
    ]
    ctypes.CDLL("libnvidia-ml.so.1")
    [real] = {word for word in Path("/proc/self/maps").read_text().split() if "nvidia-ml" in word}
    nvml = ["-s", "nvidia.nvml=" + taper("nvml", "-Wl,--no-as-needed", real)]
    tapes = {name: folder / f"{name}.tape" for name in ("work", "memory", "read", "buffer")}
    for tape in tapes.values():
        tape.unlink(missing_ok=True)
    profile(*cupti, "./known", "work", TAPE=tapes["work"])
    profile(*cupti, "./known", "memory", TAPE=tapes["memory"])
    profile(*cupti, *nvml, "-s", "nvidia.counters=default", "./known", "read", TAPE=tapes["read"])
    build_buffer()
    variables = ON_THE_CARD | {"TAPE": tapes["buffer"], "LD_PRELOAD": taper("driver")}
    profile("-s", "nvidia.driver=yes", "-s", "nvidia.telemetry=no", "./buffer", **variables)


CHECKS = [doctor, known_work, graph_lines, every_call, reset, memory, telemetry, counters, driver]
CHECKS += [crashes, hangs, pytorch, capture_size, operators, nccl, xla]
CHECKS += [occupancy, bounds, kernel_findings, migrations]
CHECKS += [own_profiler, paused_start, delay, pauses, waiting_kernels, late_graph, budget, storms]
BY_NAME = {check.__name__: check for check in CHECKS}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--gpuprof", type=os.path.abspath, default=str(HERE.parents[1] / "build/gpuprof")
)
parser.add_argument("--tapes", type=os.path.abspath, help="also record the tests' tapes, here")
parser.add_argument("--cupti", type=os.path.abspath, help="the CUPTI library to check with")
parser.add_argument("--only", nargs="+", choices=BY_NAME, default=BY_NAME)
options = parser.parse_args()
GPUPROF = options.gpuprof
SETTINGS = ["-s", f"nvidia.cupti={options.cupti}"] if options.cupti else []
TOOLKIT = os.environ.get("CUDA_HOME", "/usr/local/cuda")
OPENCL_FLAGS = [f"-I{TOOLKIT}/include", f"-L{TOOLKIT}/lib64", "-l:libOpenCL.so.1"]
failures = 0

with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    print(execute("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"), end="")
    execute("nvcc", "-arch=native", "-O2", "-g", "-o=known", HERE / "programs/known.cu", "-lcuda")
    for check in map(BY_NAME.get, options.only):
        try:
            print(f"ok      {check.__name__}: {check()}", flush=True)
        except Skipped as cause:
            print(f"skipped {check.__name__}: {cause}", flush=True)
        except (AssertionError, LookupError, TypeError, ValueError) as error:
            failures += 1
            print(f"FAILED  {check.__name__}: {error!r}", flush=True)
    if options.tapes:
        record_tapes(Path(options.tapes))
sys.exit(failures > 0)
