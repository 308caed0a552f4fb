"""PyOpenCL programs, each with a planted fault. bench/answers.ini has the truth."""

import json
import tempfile
from typing import Any

import choose
import numpy
import pyopencl  # type: ignore[import]
from pyopencl import array, clmath

QUEUE = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
RANDOM = numpy.random.default_rng(0)


def waves(x: Any) -> Any:
    return clmath.sin(x) * clmath.exp(-x * x) + x / 2


def noise(fixed: bool) -> None:
    """NumPy draws each block while the device waits. The fix draws them beforehand."""
    ready = RANDOM.gamma(2, size=1 << 19).astype("f")
    for _ in range(40):
        block = ready if fixed else RANDOM.gamma(2, size=(8, 1 << 19)).mean(0, "f")
        waves(array.to_device(QUEUE, block))
    QUEUE.finish()


def watched(fixed: bool) -> None:
    """A sum is read back before the host's own work, which could have run beside the device's."""
    x = array.to_device(QUEUE, RANDOM.random(1 << 19, "f"))
    state, sums = [[i / 7] * 10 for i in range(3000)], []
    for _ in range(50):
        x = waves(x)
        total = array.sum(x)
        sums.append(total if fixed else total.get())
        json.dumps(state)
    QUEUE.finish()


def saved(fixed: bool) -> None:
    """Every 10th step saves the field, compressed."""
    x = array.to_device(QUEUE, RANDOM.random(1 << 19, "f"))
    with tempfile.TemporaryDirectory() as folder:
        for step in range(80):
            x = waves(x)
            QUEUE.finish()
            if step % 10 == 9 and not fixed:
                numpy.savez_compressed(f"{folder}/field", x.get(), RANDOM.random(1 << 18))


def small(fixed: bool) -> None:
    """The arrays are too small to hide Python."""
    x = array.to_device(QUEUE, RANDOM.random(256, "f"))
    for _ in range(300):
        x = waves(x)
    QUEUE.finish()


choose.run(noise, watched, saved, small)
