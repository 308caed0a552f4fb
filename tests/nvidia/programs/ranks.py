"""Known work for two ranks under torchrun: ranks.py late|even|stall. It runs on a CPU too."""

import os
import sys
import time
from pathlib import Path

import gpuprof
import torch
import torch.distributed as dist

STEPS = 30
mode, rank = sys.argv[1], int(os.environ["RANK"])
device = "cuda" if torch.cuda.is_available() else "cpu"
wait = torch.cuda.synchronize if device == "cuda" else lambda: None

# NCCL lets two ranks share a card if they seem to be on different hosts.
os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
os.environ.update(GLOO_SOCKET_IFNAME="lo")
dist.init_process_group("nccl" if device == "cuda" else "gloo")
weights = torch.ones(512, 512, device=device)
dist.broadcast(weights, 0)
for _ in range(STEPS):
    with gpuprof.marked(f"step of rank {rank}"):
        time.sleep(0.02 * rank * (mode == "late"))  # @late
        dist.all_reduce(weights @ weights)
        wait()

if device == "cuda":
    half, whole = (torch.ones(n, device=device, dtype=torch.bfloat16) for n in (1000, 2000))
    dist.all_gather_into_tensor(whole, half)
    with dist._coalescing_manager():
        for _ in range(3):
            dist.reduce_scatter_tensor(half, whole)
    (dist.recv if rank else dist.send)(half, 1 - rank)
    wait()
if mode == "stall":
    Path("stalled").touch()
    deadline = time.monotonic() + 8
    while rank and not Path("resume").exists() and time.monotonic() < deadline:
        time.sleep(0.5)  # @stall
    dist.all_reduce(weights)
    wait()
dist.destroy_process_group()
