"""Launches and host work on known lines, which the tests find by their @marks."""

import asyncio
import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pyopencl as cl

context = cl.Context([cl.get_platforms()[0].get_devices()[0]])
queue = cl.CommandQueue(context)
tick = cl.Program(context, "kernel void tick(global int *a) { *a += 1; }").build().tick  # @build
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)


def step():
    tick(queue, (1,), None, buffer)  # @inlined
    queue.finish()


def compute():
    return sum(map(abs, range(500_000)))  # @computing


def seconds_of(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def sleep():
    time.sleep(0.005)  # @sleeping


def planted():
    computed = slept = 0
    for _ in range(20):
        tick(queue, (1,), None, buffer)  # @plain
        queue.finish()  # @wait
        computed += seconds_of(compute)
        step()
        slept += seconds_of(sleep)
        step()
    print(computed, slept)


def one_step():
    import gpuprof

    step()
    gpuprof.resume()
    step()
    time.sleep(0.003)  # @nap0
    time.sleep(0.003)  # @nap1
    time.sleep(0.003)  # @nap2
    time.sleep(0.003)  # @nap3
    time.sleep(0.003)  # @nap4
    step()
    gpuprof.pause()


def wakes_of_helpers():
    parent = os.getppid()
    helpers = set(Path(f"/proc/{parent}/task/{parent}/children").read_text().split())
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in helpers - {str(os.getpid())}]
    return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in texts)


def print_wakes_a_second(work):
    wakes = wakes_of_helpers()
    seconds = seconds_of(work)
    print((wakes_of_helpers() - wakes) / seconds)


def stalls():
    step()
    step()
    print_wakes_a_second(lambda: time.sleep(1))  # @long
    for _ in range(20):
        step()
        time.sleep(0.08)  # @early
        time.sleep(0.04)  # @late
        step()
        time.sleep(0.002)  # @after0
        time.sleep(0.002)  # @after1
    step()


def storm():
    end = time.monotonic() + 4
    while time.monotonic() < end:
        for _ in range(200):
            tick(queue, (1,), None, buffer)
        queue.finish()
        time.sleep(0.002)  # @between_storms


def in_gaps():
    step()
    print_wakes_a_second(storm)


def beside_gaps():
    """Its child spends most of its time in gaps."""
    child = subprocess.Popen([sys.executable, __file__, "storm"])

    def idle():
        while child.poll() is None:
            step()
            time.sleep(0.015)  # @beside

    print_wakes_a_second(idle)


def until_stopped():
    step()
    print("ready", os.getpid(), sep="\n", flush=True)
    while not os.path.exists("stop"):
        compute()
        step()


def slow_augment():
    time.sleep(0.01)  # @augment


def produce(pipe):
    while pipe.recv():
        slow_augment()
        pipe.send(1)


def states():
    """Ten gaps in each state."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=produce, args=[theirs]).start()
    cycles = [[[] for _ in range(300)] for _ in range(1000)]
    with open("data", "wb") as file:
        file.write(bytes(16 << 20))
    data, block = open("data", "rb", buffering=0), bytearray(65536)
    sys.setswitchinterval(0.02)
    for _ in range(10):
        step()
        ours.send(True)
        ours.recv()  # @input
        step()
        gc.collect()  # @garbage
        step()
        for _ in range(10):
            data.seek(0)
            while data.readinto(block):  # @reading
                pass
        step()
        sleeper = threading.Thread(target=time.sleep, args=[0.02])
        sleeper.start()
        sleeper.join()  # @lock
        step()
        go = threading.Event()
        hog = threading.Thread(target=lambda: go.wait() and compute() + compute())
        hog.start()
        go.set()
        time.sleep(0.001)  # @gil
        hog.join()
    ours.send(False)
    step()
    del cycles


def deep(levels):
    return deep(levels - 1) if levels else tick(queue, (1,), None, buffer)  # @deep


def generator():
    while True:
        yield tick(queue, (1,), None, buffer)  # @generator


async def task():
    await asyncio.sleep(0)
    tick(queue, (1,), None, buffer)  # @task


async def tasks():
    await asyncio.gather(*[task() for _ in range(5)])


def in_thread():
    cl.enqueue_nd_range_kernel(queue, tick, (1,), None)  # @thread


def größe():
    tick(queue, (1,), None, buffer)  # @unicode


def awkward():
    deep(800)
    list(zip(range(3), generator()))
    asyncio.run(tasks())
    threads = [threading.Thread(target=in_thread) for _ in range(300)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    größe()
    # Each code object is freed before the next is made, and so takes its address.
    for number in range(20):
        exec(compile("\n" * number + "tick(queue, (1,), None, buffer)", "made.py", "exec"))
    queue.finish()
    if not os.fork():
        os._exit(7)
    print(os.waitstatus_to_exitcode(os.wait()[1]))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
