"""A short training run, for recording by gpuprof and, with --trace FILE, by torch.profiler."""

import argparse

import torch  # type: ignore[import]
from torch import nn


def train() -> None:
    model = nn.Sequential(nn.Conv2d(16, 64, 3), nn.ReLU(), nn.Flatten(), nn.Linear(246016, 10))
    model, batch = model.cuda(), torch.randn(256, 16, 64, 64).pin_memory()
    optimiser = torch.optim.SGD(model.parameters(), 1e-4)
    for _ in range(12):
        optimiser.zero_grad()
        loss = model(batch.cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimiser.step()
        loss.item()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trace")
trace = parser.parse_args().trace
if trace:
    torch.optim.SGD([torch.zeros(1)])  # Its imports would fill the trace.
    with torch.profiler.profile(with_stack=True) as profiler:
        train()
    profiler.export_chrome_trace(trace)
else:
    train()
