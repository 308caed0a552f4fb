"""JAX programs, each with a planted fault. bench/answers.ini has the truth."""

import zlib
from typing import Any

import choose
import jax  # type: ignore[import]
import numpy
from jax import numpy as jnp


def weights(width: int, depth: int) -> list[Any]:
    return [jnp.full((width, width), 1 / width, jnp.bfloat16) for _ in range(depth)]


def loss(layers: list[Any], batch: Any) -> Any:
    for layer in layers:
        batch = jnp.tanh(batch @ layer)
    return jnp.square(batch).mean()


def update(layers: list[Any], batch: Any) -> list[Any]:
    return [w - 0.01 * g for w, g in zip(layers, jax.grad(loss)(layers, batch))]


def unjitted(fixed: bool) -> None:
    """Each operation is dispatched by itself. The fix compiles the step."""
    step = jax.jit(update) if fixed else update
    layers, batch = weights(2048, 4), jnp.ones((4096, 2048), jnp.bfloat16)
    for _ in range(100):
        layers = step(layers, batch)
    jax.block_until_ready(layers)


def drawn(fixed: bool) -> None:
    """NumPy draws each batch while the GPU waits. The fix draws them beforehand."""
    step, random = jax.jit(update), numpy.random.default_rng(0)
    layers = weights(4096, 8)
    ready = jnp.asarray(random.standard_normal((2048, 4096), "float32"), jnp.bfloat16)
    for _ in range(30):
        batch = ready if fixed else random.standard_normal((2048, 4096), "float32")
        layers = step(layers, jnp.asarray(batch, jnp.bfloat16))
    jax.block_until_ready(layers)


def compiled(fixed: bool) -> None:
    """Compiling and autotuning take longer than the steps."""
    step = jax.jit(update)
    sizes = [4096, 3072, 5120, 2048, 4096]
    layers = [jnp.full(shape, 1e-3, jnp.bfloat16) for shape in zip(sizes, sizes[1:])]
    batch = jnp.ones((16384, 4096), jnp.bfloat16)
    for _ in range(25):
        layers = step(layers, batch)
    jax.block_until_ready(layers)


def archived(fixed: bool) -> None:
    """A diffusion takes 105 steps, and every 15th compresses a part of the field."""

    def diffuse(field: Any) -> Any:
        return jnp.fft.irfft2(jnp.fft.rfft2(field) * 0.99) + jnp.sin(field) / 10

    step, field = jax.jit(diffuse), jax.random.uniform(jax.random.key(0), (8192, 8192))
    for number in range(105):
        field = step(field)
        if number % 15 == 14 and not fixed:
            zlib.compress(numpy.asarray(field[:128]).tobytes())
    field.block_until_ready()


choose.run(unjitted, drawn, compiled, archived)
