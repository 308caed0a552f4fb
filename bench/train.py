"""Trains a small transformer, whose steps are bound by launches. Prints a line of JSON."""

import argparse
import contextlib
import json
import os
import socket
import time
from pathlib import Path

import torch  # type: ignore[import]

WARM_UP = 20


def pin_busy_threads() -> None:
    """Processors differ in speed, so every copy runs its two busy threads on the same ones."""
    last = max(os.sched_getaffinity(0))
    for task in Path("/proc/self/task").iterdir():
        if (task / "comm").read_text().startswith("pt_autograd"):
            os.sched_setaffinity(int(task.name), {max(last - 2, 0)})
    os.sched_setaffinity(0, {last})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--marks", action="store_true", help="put NVTX ranges in each step")
    parser.add_argument("--profiler", action="store_true", help="run under torch.profiler")
    parser.add_argument("--paced", metavar="SOCKET", help="repeat for each byte that comes there")
    options = parser.parse_args()
    mark = torch.cuda.nvtx.range if options.marks else lambda name: contextlib.nullcontext()

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    batch = torch.randn(options.batch, 64, 256).cuda()

    def train(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            with mark("forward"):
                loss = model(batch).square().mean()
            with mark("backward"):
                optimiser.zero_grad()
                loss.backward()
            with mark("update"):
                optimiser.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    activities = [torch.profiler.ProfilerActivity.CUDA]
    profiler = torch.profiler.profile(activities=activities) if options.profiler else None
    with profiler or contextlib.nullcontext():
        train(WARM_UP)
        if options.paced:
            pin_busy_threads()
            with socket.socket(socket.AF_UNIX) as turns:
                turns.connect(options.paced)
                while turns.recv(1):
                    turns.send(str(train(options.steps)).encode())
            return
        result = {"device": torch.cuda.get_device_name(), "step_s": train(options.steps)}
    if profiler:
        kernels = [
            event.duration_ns()
            for event in profiler.profiler.kineto_results.events()
            if event.device_type() == torch.autograd.DeviceType.CUDA
            and not event.name().startswith(("Memcpy", "Memset"))
        ]
        result.update(kernels=len(kernels), kernel_ns=sum(kernels))
    print(json.dumps(result))


if __name__ == "__main__":
    main()
