"""Programs whose libraries make NVTX ranges: frameworks.py operators | nccl | xla"""

import sys


def operators():
    import torch

    weight = torch.ones(64, device="cuda", requires_grad=True)
    with torch.autograd.profiler.emit_nvtx(record_shapes=True):
        for _ in range(20):
            weight.sin().sum().backward()
    torch.cuda.synchronize()


def nccl():
    import torch

    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    values = torch.ones(64, device="cuda")
    torch.distributed.all_reduce(values)
    values.cos()
    torch.cuda.synchronize()
    torch.distributed.destroy_process_group()


def xla():
    import jax

    def double(values):
        return 2 * values

    step, values = jax.jit(double), jax.numpy.ones(64)
    for _ in range(20):
        step(values).block_until_ready()


globals()[sys.argv[1]]()
