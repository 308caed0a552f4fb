"""Programs that switch CUPTI or have it switched: switching.py FUNCTION"""

import ctypes
import json
import sys
import time
from pathlib import Path

import torch


def adds(count):
    for _ in range(count):
        small.add_(1)
    torch.cuda.synchronize()


def own_profiler():
    """It prints its own kernels' number, mean time, and greatest distance from their launches."""
    seen = []
    for _ in range(2):
        adds(10)
        time.sleep(0.1)  # for Kineto's teardown, if it is on
        torch.cuda.synchronize()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as own:
            for _ in range(10):
                large.sin()
            torch.cuda.synchronize()
        events = own.profiler.kineto_results.events()
        kernels = [event for event in events if "sin_kernel" in event.name()]
        calls = [event for event in events if event.name() == "cudaLaunchKernel"]
        delays = [kernel.start_ns() - call.start_ns() for kernel, call in zip(kernels, calls)]
        mean_ns = sum(kernel.duration_ns() for kernel in kernels) / max(len(kernels), 1)
        seen.append([len(kernels), mean_ns, max(map(abs, delays), default=None)])
    adds(10)
    for _ in range(10):
        large.sin()
    torch.cuda.synchronize()
    print(json.dumps(seen))


def paused(pause=torch.cuda.profiler.stop, resume=torch.cuda.profiler.start):
    for _ in range(2):
        until = time.monotonic() + 1.5
        while time.monotonic() < until:
            adds(100)
        resume()
        adds(50)
        pause()


def marked_pauses(resume=None):
    sys.path.append(str(Path(__file__).parents[3] / "python"))
    import gpuprof

    gpuprof.pause()
    paused(gpuprof.pause, resume or gpuprof.resume)


def mixed_pauses():
    marked_pauses(torch.cuda.profiler.start)


def vacancy():
    """Prints 0 if CUPTI has no subscriber."""
    adds(10)
    [path] = {word for word in Path("/proc/self/maps").read_text().split() if "libcupti" in word}
    callback = ctypes.CDLL(None).getpid
    print(ctypes.CDLL(path).cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), callback, None))


def late_graph():
    """It makes its graph while a budget has CUPTI detached."""
    adds(20000)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(100):
            small.cos_()
    for _ in range(30000):
        graph.replay()
        torch.cuda.synchronize()


small, large = torch.zeros(64, device="cuda"), torch.zeros(1 << 24, device="cuda")
globals()[sys.argv[1]]()
