"""Writes traces in the layout of torch.profiler's. Times are microseconds."""

import gzip
import json
import re
from pathlib import Path

PID, BACKWARD = 40, 41
H100 = {
    "id": 0,
    "name": "NVIDIA H100",
    "numSms": 132,
    "warpSize": 32,
    "computeMajor": 9,
    "computeMinor": 0,
}
SCALE = "void (anonymous namespace)::scale<float>(float*, int)"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def span(category, name, start, length, args=None, tid=PID, pid=PID):
    event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
    return event | {"ts": start, "dur": length, "args": args or {}}


def frame(name, start, length):
    return span("python_function", name, start, length)


def command(category, name, start, length, number, args=None, stream=7):
    args = {"device": 0, "stream": stream, "correlation": number} | (args or {})
    return span(category, name, start, length, args, stream, 0)


def launch(name, start, length, number, args=None, tid=PID):
    """A call, and 5 us later its kernel."""
    return [
        span("cuda_runtime", "cudaLaunchKernel", start, 3, {"correlation": number}, tid),
        {"ph": "s", "id": number, "pid": PID, "tid": tid, "ts": start, "cat": "ac2g"},
        command("kernel", name, start + 5, length, number, args),
    ]


def step(index):
    """1,000 us: 600 in a data loader, a copy, a forward and a backward kernel, and a wait."""
    at, number = 1000 * index, 10 * index
    node = {"Sequence number": index, "Fwd thread id": 1}
    shape = {"grid": [4, 2, 1], "block": [128, 1, 1], "registers per thread": 40}
    engine = "autograd::engine::evaluate_function: MmBackward0"
    return [
        span("user_annotation", f"ProfilerStep#{index + 5}", at, 1000),
        span("user_annotation", LOADER, at, 600),
        frame("torch/utils/data/dataloader.py(700): __next__", at, 600),
        frame("data.py(12): decode", at + 10, 580),
        frame("train.py(20): forward", at + 600, 100),
        frame(f"<built-in method to of Tensor object at 0x{index:x}0>", at + 600, 20),
        span("cuda_runtime", "cudaMemcpyAsync", at + 601, 10, {"correlation": number + 1}),
        command(
            "gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", at + 605, 8, number + 1, {"bytes": 64}
        ),
        span("cpu_op", "aten::matmul", at + 620, 40, {"Input Dims": [[2, 3], [3]]}),
        span("cpu_op", "aten::mm", at + 625, 30, {"Sequence number": index, "Fwd thread id": 0}),
        *launch(SCALE, at + 630, 100, number + 2, shape),
        frame("train.py(30): backward", at + 700, 100),
        span("cpu_op", engine, at + 720, 60, node, BACKWARD),
        span("cpu_op", "MmBackward0", at + 721, 58, node, BACKWARD),
        span("cpu_op", "aten::mm", at + 722, 50, tid=BACKWARD),
        *launch("gradient", at + 740, 200, number + 3, tid=BACKWARD),
        span("cuda_runtime", "cudaDeviceSynchronize", at + 800, 150, {"correlation": number + 4}),
    ]


def training(steps=8):
    events = [frame("train.py(1): <module>", 0, 1000 * steps)]
    events += [event for index in range(steps) for event in step(index)]
    events += [{"ph": "M", "name": "process_name", "pid": PID, "args": {"name": "python3"}}]
    return sorted(events, key=lambda event: event.get("cat", "~"))


def attributes_of(event):
    """Of a row of the table events."""
    pairs = re.findall(r"(\w+)=(.*?)(?= \w+=|$)", event["attributes"])
    return {key: int(value) if value.isdigit() else value for key, value in pairs}


def text_of(events, **members):
    return json.dumps({"deviceProperties": [H100], "traceEvents": events} | members)


def write(events, name="trace.json", **members):
    data = text_of(events, **members).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name
