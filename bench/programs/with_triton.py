"""A Triton kernel that is tuned at its first launch. bench/answers.ini has the truth."""

import choose
import torch  # type: ignore[import]
import triton  # type: ignore[import]
from triton import language as tl

CHOICES = [triton.Config({"BLOCK": 256 << i}, num_warps=w) for i in range(4) for w in (2, 4, 8)]


@triton.autotune(CHOICES, key=["count"])  # type: ignore[misc]
@triton.jit  # type: ignore[misc]
def blend(x: tl.tensor, y: tl.tensor, count: tl.int32, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mean = (tl.load(x + places, places < count) + tl.load(y + places, places < count)) / 2
    tl.store(y + places, mean, places < count)


def tuned(fixed: bool) -> None:
    """The autotuner launches the kernel far more often than the program does."""
    x, y = torch.rand(1 << 27, device="cuda"), torch.rand(1 << 27, device="cuda")
    for _ in range(70):
        blend[lambda choice: (triton.cdiv(x.numel(), choice["BLOCK"]),)](x, y, x.numel())
        x = torch.sin(y)
    torch.cuda.synchronize()


choose.run(tuned)
