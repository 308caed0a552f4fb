"""CuPy programs, each with a planted fault. bench/answers.ini has the truth."""

import choose
import cupy  # type: ignore[import]
import cupyx  # type: ignore[import]
import numpy
from cupyx.scipy import sparse  # type: ignore[import]
from cupyx.scipy.sparse import linalg  # type: ignore[import]

ITERATE = """
extern "C" __global__ void iterate(float *x, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float value = x[i];
        for (int j = 0; j < 200; j++)
            value = 3.7f * value * (1 - value);
        x[i] = value;
    }
}"""


def sweeps(fixed: bool) -> None:
    """No fault. Jacobi sweeps, with a look at the residual after every 25th."""
    old, new = cupy.zeros((8192, 8192), "f"), cupy.zeros((8192, 8192), "f")
    old[0] = new[0] = 1
    for sweep in range(300):
        new[1:-1, 1:-1] = (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]) / 4
        old, new = new, old
        if sweep % 25 == 24:
            float(abs(old - new).max())


def gradients(fixed: bool) -> None:
    """CuPy's own conjugate gradients, on a system too small to hide the host."""
    size = 100000
    matrix = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (size, size), format="csr")
    linalg.cg(matrix, cupy.ones(size), maxiter=250, atol=0)


def narrow(fixed: bool) -> None:
    """A kernel is launched with too few threads to fill the card."""
    iterate, x = cupy.RawKernel(ITERATE, "iterate"), cupy.full(1 << 22, 0.3, "f")
    for _ in range(80):
        iterate((4096 if fixed else 32,), (256 if fixed else 64,), (x, numpy.int32(x.size)))
        x *= 0.99
    cupy.cuda.Device().synchronize()


def rows(fixed: bool) -> None:
    """Each frame is uploaded row by row. The fix uploads it whole."""
    frame, there = numpy.ones((256, 2048), "f"), cupy.empty((256, 2048), "f")
    for _ in range(60):
        if fixed:
            there.set(frame)
        else:
            for index, row in enumerate(frame):
                there[index].set(row)
        float(abs(cupy.fft.rfft2(there, (4096, 4096))).sum())


def streamed(fixed: bool) -> None:
    """Blocks of a signal are uploaded from pageable memory, and their spectra summed."""
    shape = (2048, 8192)
    block = cupyx.empty_pinned(shape, "f") if fixed else numpy.empty(shape, "f")
    block[:] = 1
    there, power = cupy.empty(shape, "f"), cupy.zeros(4097, "f")
    for _ in range(55):
        there.set(block)
        power += (abs(cupy.fft.rfft(there)) ** 2).sum(0)
    print(float(power[0]))


choose.run(sweeps, gradients, narrow, rows, streamed)
