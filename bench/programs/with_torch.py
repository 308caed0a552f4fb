"""PyTorch programs, each with a planted fault. bench/answers.ini has the truth."""

import gc
import json
from typing import Any

import choose
import torch  # type: ignore[import]
from torch import nn


def perceptron(width: int, depth: int) -> Any:
    layers = [m for _ in range(depth) for m in (nn.Linear(width, width), nn.GELU())]
    return nn.Sequential(*layers, nn.Linear(width, 16)).cuda()


def train_step(model: Any, optimiser: Any, batch: Any) -> Any:
    optimiser.zero_grad()
    loss = model(batch).float().square().mean()
    loss.backward()
    optimiser.step()
    return loss


def eager(fixed: bool) -> None:
    """The kernels are too short to hide Python. The fix replays the step as a graph."""
    model, batch = perceptron(1024, 6).bfloat16(), torch.randn(2048, 1024).cuda().bfloat16()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    if fixed:
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with torch.cuda.stream(side):
            train_step(model, optimiser, batch)
        with torch.cuda.graph(graph, stream=side):
            train_step(model, optimiser, batch)
        for _ in range(200):
            graph.replay()
    else:
        for _ in range(200):
            train_step(model, optimiser, batch)
    torch.cuda.synchronize()


def logged(fixed: bool) -> None:
    """The loss is read back before the host's own work, which could have run beside the GPU's."""
    model, batch = perceptron(4096, 6).bfloat16(), torch.randn(16384, 4096).cuda().bfloat16()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    state = {f"metric{i}": [i / 7] * 10 for i in range(1500)}
    losses = []
    for _ in range(60):
        loss = train_step(model, optimiser, batch)
        losses.append(loss.detach() if fixed else loss.item())
        json.dumps(state)
    torch.cuda.synchronize()


def pageable(fixed: bool) -> None:
    """Each batch comes from pageable memory."""
    model, batch = perceptron(4096, 6).bfloat16(), torch.randn(16384, 4096).bfloat16()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    if fixed:
        batch = batch.pin_memory()
    for _ in range(50):
        train_step(model, optimiser, batch.to("cuda", non_blocking=True))
    torch.cuda.synchronize()


def single(fixed: bool) -> None:
    """Matrix products in single precision. The fix allows TF32."""
    torch.backends.cuda.matmul.allow_tf32 = fixed
    model, batch = perceptron(4096, 3), torch.randn(4096, 4096).cuda()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(50):
        train_step(model, optimiser, batch)
    torch.cuda.synchronize()


def collected(fixed: bool) -> None:
    """Every 12th step collects the garbage of a large heap."""
    model, batch = perceptron(4096, 4).bfloat16(), torch.randn(16384, 4096).cuda().bfloat16()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    heap = [[i] for i in range(1000000)]
    for step in range(96):
        train_step(model, optimiser, batch).item()
        if step % 12 == 11 and not fixed:
            gc.collect()
    del heap


def accumulated(fixed: bool) -> None:
    """No fault. The optimiser runs after every 4th batch, and nothing waits."""
    model, batch = perceptron(4096, 4).bfloat16(), torch.randn(8192, 4096).cuda().bfloat16()
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    for step in range(120):
        model(batch).float().square().mean().backward()
        if step % 4 == 3:
            optimiser.step()
            optimiser.zero_grad()
    torch.cuda.synchronize()


def inference(fixed: bool) -> None:
    """No fault. Twelve equal layers make up nearly all of a step, and nothing waits."""
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = nn.TransformerEncoder(layer, 12).cuda().bfloat16().eval()
    embedding = nn.Embedding(1000, 1024).cuda().bfloat16()
    tokens = torch.randint(1000, (32, 512)).cuda()
    with torch.no_grad():
        for _ in range(40):
            model(embedding(tokens)).mean(1).argmax(1)
    torch.cuda.synchronize()


def adversarial(fixed: bool) -> None:
    """A critic and a generator take turns, in single precision. The fix allows TF32."""
    torch.backends.cuda.matmul.allow_tf32 = fixed
    generator = nn.Sequential(nn.Linear(512, 4096), nn.ReLU(), nn.Linear(4096, 3072)).cuda()
    critic, real = perceptron(3072, 2), torch.randn(8192, 3072).cuda()
    optimisers = [torch.optim.Adam(net.parameters(), 1e-4) for net in (critic, generator)]
    for _ in range(45):
        fake = generator(torch.randn(8192, 512, device="cuda"))
        optimisers[0].zero_grad()
        (critic(fake.detach()).sigmoid().mean() - critic(real).sigmoid().mean()).backward()
        optimisers[0].step()
        optimisers[1].zero_grad()
        (-critic(fake).sigmoid().mean()).backward()
        optimisers[1].step()
    torch.cuda.synchronize()


choose.run(eager, logged, pageable, single, collected, accumulated, inference, adversarial)
