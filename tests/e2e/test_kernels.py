"""The table `kernels`, and the findings about kernels, on made-up runs of a card like an H100."""

import os
import random
import re
import sys
from pathlib import Path
from unittest import mock

import pytest
from harness import BUILD, SOURCE, compile_c, execute, gpuprof, named
from model import COUNTER, MIB, MS, STATE, US, Program

sys.path.append(str(SOURCE / "tests/nvidia"))
from known import occupancy_misses  # noqa: E402

pytestmark = pytest.mark.skipif(
    not (BUILD / "plugins/nvidia.la").exists(), reason="built without the NVIDIA backend"
)

JOINED, PEAK = 32, 3 * 10**12
OURS = ("no-tensor-cores", "low-occupancy", "page-migration")
# Names of real kernels.
FP32 = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_ffma_kernel__5x_cublas"
TF32 = "sm90_xmma_gemm_f32f32_tf32f32_f32_nt_n_tilesize128x256x32_kernel__5x_cublas"
BF16 = "nvjet_sm90_tst_256x8_64x6_2x1_v_bz_TNT"
FP32_CONVOLUTION = "sm80_xmma_fprop_implicit_gemm_f32f32_f32f32_f32_nchwkcrs_nchw_kernel__5x_cudnn"
TF32_CONVOLUTION = "sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_nhwckrsc_nhwc_kernel__5x_cudnn"
TORCH = "_ZN2at6native29vectorized_elementwise_kernel"


class Card(Program):
    def __init__(self, major=9, minor=0, threads=2048, shared_kib=228):
        super().__init__()
        self.loads = []
        self.properties = (
            f"compute_capability_major={major} compute_capability_minor={minor} compute_units=132"
            f" threads_per_unit={threads} registers_per_unit=65536"
            f" shared_bytes_per_unit={shared_kib << 10} memory_bytes_per_s={PEAK}"
        )

    def run(self, name, duration, grid=8448, block=256, registers=32, shared=0, **more):
        """`load` gives the kernel's share of the peak of some counters."""
        load, carveout = more.pop("load", {}), more.pop("carveout", -1)
        shape = f"- - grid_x={grid} block_x={block} registers={registers} shared_bytes={shared}"
        shape += f" shared_carveout={carveout}" * (carveout >= 0)
        self.launch(name, duration, attribute=shape, **more)
        end = self.free["gpu", more.get("queue", "q")]
        self.loads.append((end - int(duration), end, load))

    def count(self, names=("dram_read", "sm_issue", "tensor_active")):
        """Samples every millisecond, with a little noise."""
        rng = random.Random(1)
        for start in range(0, self.loads[-1][1], MS):
            mix = [(min(b, start + MS) - max(a, start), load) for a, b, load in self.loads]
            for name in names:
                share = sum(ns * load.get(name, 0) for ns, load in mix if ns > 0) / MS
                value = int(share * rng.gauss(1, 0.01) * (PEAK if "dram" in name else 100) + 0.5)
                more = {"kind": COUNTER, "flags": JOINED, "value": value}
                self.record("counter", name, start, MS, "s", "gpu", **more)

    def migrate(self, category, start, duration, cause="fault"):
        more = {"flags": STATE, "size": 64 * MIB, "attribute": f"cause {cause}"}
        self.record(category, "page~migration", start, duration, "m", "gpu", **more)

    def report(self, *words):
        with mock.patch.dict(os.environ, PROPERTIES=self.properties):
            return super().report(*words)

    def findings(self, *words):
        return {row["id"]: row for row in self.report(*words)["findings"] if row["id"] in OURS}


def loop(*kernels, card=None, host=0, steps=30):
    """Each kernel is a name, a duration, and perhaps what else Card.run takes."""
    card = card or Card()
    for _ in range(steps):
        for name, duration, *more in kernels:
            card.run(name, duration, **(more[0] if more else {}))
        card.work(host)
        card.finish()
    return card


def test_occupancy_its_limit_and_waves():
    card = Card()
    card.run("full", 4 * MS, grid=2112)
    card.run("by_registers", 3 * MS, grid=132, registers=128)
    card.run("by_shared", 2 * MS, block=128, shared=100 << 10)
    card.run("by_blocks", MS, grid=4224, block=32)
    card.launch("of_no_shape", MS)
    rows = card.report()["kernels"]
    assert [[row[key] for key in ("name", "occupancy", "limited_by", "waves")] for row in rows] == [
        ["full", 1, "warps", 2],
        ["by_registers", 0.25, "registers", 0.5],
        ["by_shared", 0.125, "shared_memory", 32],
        ["by_blocks", 0.5, "blocks", 1],
    ]
    assert {(row["bound"], row["share_of_peak"]) for row in rows} == {(None, None)}
    text = gpuprof("report", "run.gpuprof").stdout
    assert re.search(r"by_registers .* 25% +registers +0.5", text)
    card.properties = "compute_units=132"
    assert card.report()["kernels"] == []


def test_occupancy_equals_the_toolkits_calculator_on_each_architecture():
    flags = re.search(r"^CUPTI_CFLAGS =(.*)", (BUILD / "Makefile").read_text(), re.M)[1].split()
    if not any(Path(BUILD, folder, "cuda_occupancy.h").exists() for folder in flags):
        pytest.skip("built without the CUDA toolkit")
    compile_c("./calculator", (SOURCE / "tests/nvidia/calculator.c").read_text(), *flags)
    cards = [(6, 0, 2048, 64), (6, 1, 2048, 96), (7, 0, 2048, 96), (7, 5, 1024, 64)]
    cards += [(8, 0, 2048, 164), (8, 6, 1536, 100), (8, 9, 1536, 100), (9, 0, 2048, 228)]
    for size in [*cards, (10, 0, 2048, 228), (12, 0, 1536, 100)]:
        lines = execute("./calculator", *size).stdout.splitlines()
        theirs, card = [tuple(map(int, line.split())) for line in lines], Card(*size)
        for threads, registers, shared, carveout, _ in theirs:
            card.run("k", US, 1, threads, registers, shared, carveout=carveout)
        assert len(theirs) > 1000 or size[0] > 9 and not theirs  # an older toolkit
        assert not occupancy_misses(theirs, card.report()["kernels"]), size


def test_short_kernels_get_their_bound_in_a_streak_and_in_turns():
    card = Card()
    for _ in range(100):
        card.run("streak", 346 * US, load={"dram_read": 0.92, "sm_issue": 0.1})
    for _ in range(200):
        card.run("sum", 170 * US, load={"dram_read": 0.8, "sm_issue": 0.2})
        card.run("product", 260 * US, load={"dram_read": 0.1, "tensor_active": 0.75})
        card.run("chase", 130 * US, load={"dram_read": 0.05, "sm_issue": 0.12})
        card.run("tiny", 2 * US, load={"sm_issue": 0.9})
    card.count()
    result = card.report()
    assert {row["name"]: (row["bound"], row["busiest"]) for row in result["kernels"]} == {
        "streak": ("memory", "dram"),
        "sum": ("memory", "dram"),
        "product": ("compute", "tensor"),
        "chase": ("latency", "issue"),
        "tiny": (None, None),
    }
    for name, share in {"streak": 0.92, "sum": 0.8, "product": 0.75, "chase": 0.12}.items():
        assert named(result["kernels"], name)["share_of_peak"] == pytest.approx(share, abs=0.03)
    assert named(result["tally"], "streak")["dram_read"] == pytest.approx(0.92 * PEAK, rel=0.01)
    assert named(result["tally"], "sum")["dram_read"] is None
    assert {row["bound"] for row in card.report("--match", "sum")["kernels"]} == {None}


def test_the_page_gives_a_kernels_occupancy_and_bound(page):
    card = loop(("k", 5 * MS, {"registers": 128, "load": {"dram_read": 0.9}}))
    card.count()
    card.report()
    page.open("report", "run.gpuprof")
    page.click(".tally .fold")
    page.click(".tally .plain", "k")
    for facts in (page.facts(), page.facts(".unfolded")):
        assert facts["occupancy"] == "25%, limited by registers"
        assert facts["bound"] == "memory: dram at about 90% of its peak"


def test_the_first_sample_may_come_many_records_into_a_kernel():
    card = Card()
    card.run("long", 100 * MS)
    for i in range(2000):
        card.record("counter", "power", MS + i * US, 0, "t", "gpu", kind=COUNTER, value=1)
    card.record("counter", "sm_issue", 50 * MS, MS, "s", "gpu", kind=COUNTER, flags=JOINED, value=7)
    assert named(card.report()["tally"], "long")["sm_issue"] == 7


def test_no_bound_where_the_counters_cannot_tell():
    card = Card()
    for _ in range(100):
        card.run("first", 100 * US, load={"dram_read": 0.9})
        card.run("second", 100 * US, load={"sm_issue": 0.9})
        card.work(MS - 4 * US)
    card.count()
    assert {row["bound"] for row in card.report()["kernels"]} == {None}
    card = loop(("k", 5 * MS, {"load": {"dram_read": 0.1}}))
    card.count(["dram_read"])
    assert card.report()["kernels"][0]["bound"] is None


@pytest.mark.parametrize(
    "product, other, major, advice",
    [
        (FP32, TORCH, 9, 'set_float32_matmul_precision("high")'),
        (FP32, "loop_add_fusion_2", 9, "jax_default_matmul_precision"),
        ("ampere_sgemm_128x64_nn", "cupy_add__float32", 8, "CUPY_TF32=1"),
        (FP32, "mine", 9, "CUBLAS_TF32_TENSOR_OP_MATH"),
        (FP32_CONVOLUTION, TORCH, 9, "cudnn.allow_tf32"),
        ("volta_sgemm_64x64_tn", TORCH, 7, "autocast with float16"),
    ],
)
def test_products_in_fp32_get_advice_for_their_framework(product, other, major, advice):
    card = loop((product, 3 * MS, {"registers": 200}), (other, MS), card=Card(major))
    [found] = card.findings().values()
    assert found["id"] == "no-tensor-cores" and found["name"] == product
    assert advice in found["advice"] and "75% of the kernel time" in found["text"]
    assert found["step_cost_ns"] == pytest.approx(2.5 * MS, rel=0.05)
    assert found["predicted_period_ns"] == pytest.approx(1.5 * MS, rel=0.02)


@pytest.mark.parametrize(
    "kernels",
    [
        [(TF32, 3 * MS)],
        [(BF16, 3 * MS)],
        [(TF32, 3 * MS), (FP32, MS)],
        [(TF32_CONVOLUTION, 3 * MS), (FP32_CONVOLUTION, MS)],
        [(BF16, 3 * MS), (FP32, 100 * US)],
        [("my_sgemm", 3 * MS)],
    ],
)
def test_products_that_are_right_or_unknown_get_none(kernels):
    tuned = {"grid": 132, "block": 384, "registers": 168, "shared": 200 << 10}
    assert not loop(*[(*kernel, tuned) for kernel in kernels], (TORCH, MS)).findings()


def test_no_advice_for_a_card_without_tensor_cores_or_for_work_before_the_loop():
    assert not loop((FP32_CONVOLUTION, 3 * MS), (TORCH, MS), card=Card(6, 1)).findings()
    card = Card()
    card.run(FP32, 50 * MS)
    card.run("trial", 50 * MS, grid=1)
    card.finish()
    assert not loop((BF16, 3 * MS), (TORCH, MS), card=card).findings()


@pytest.mark.parametrize(
    "shape, cause, advice",
    [
        ({"grid": 32, "block": 64}, "32 blocks of 64 threads for 132", "270,336"),
        ({"block": 128, "shared": 90 << 10}, "90.0 KiB of shared memory", "so that 8 blocks fit"),
        ({"registers": 255}, "255 registers", "__launch_bounds__"),
        ({"block": 4}, "only 4 threads", "128 or 256"),
        ({"grid": 16, "registers": 200, "shared": 64 << 10}, "16 blocks", "more threads"),
    ],
)
def test_low_occupancy_names_its_cause(shape, cause, advice):
    card = loop(("mine", 3 * MS, shape), ("other", MS))
    [found] = card.findings().values()
    assert found["id"] == "low-occupancy" and found["name"] == "mine"
    assert cause in found["text"] and advice in found["advice"]
    assert not card.findings("--match", "mine")


def test_low_occupancy_that_costs_nothing_or_is_meant():
    low = {"block": 128, "shared": 90 << 10}
    for kernel in (
        ("mine", 8 * US, {"grid": 1}),
        ("mine", 3 * MS, low | {"registers": 200}),
        ("matmul_kernel", 3 * MS, low),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 3 * MS, {"grid": 2}),
    ):
        assert not loop(kernel, ("other", kernel[1])).findings(), kernel
    assert not loop(("mine", 100 * US, low), ("other", 3 * MS)).findings()
    together = [("mine", 3 * MS, {"grid": 16, "queue": f"q{i}"}) for i in range(8)]
    assert not loop(*together).findings()


@pytest.mark.parametrize("share, name", [(0.9, "mine"), (0.2, "matmul_kernel")])
def test_counters_settle_whether_low_occupancy_hurts(share, name):
    card = loop((name, 3 * MS, {"block": 128, "shared": 90 << 10, "load": {"dram_read": share}}))
    card.count()
    assert ("low-occupancy" in card.findings()) == (share < 0.6)


def test_nothing_is_advised_that_a_busy_host_would_hide():
    card = loop((FP32, 3 * MS), ("mine", 3 * MS, {"grid": 4}), host=7 * MS)
    assert not card.findings()


def managed(cause, first=80 * US):
    """As in a real run, the kernel takes 8 ms to fetch its pages, and the host about 20 ms."""
    card, rng = Card(), random.Random(1)
    card.call("cudaMallocManaged")
    for step in range(20):
        pieces = rng.choice([1, 2, 4])
        card.run("cupy_add", 8 * MS if step else first)
        for piece in range(pieces * bool(cause and step)):
            card.migrate("h2d", card.now + 9 * US + piece * 7 * MS / pieces, 7 * MS / pieces, cause)
        card.finish()
        if cause:
            card.migrate("d2h", card.now, 19 * MS, cause)
        card.work(20 * MS)
    return card


def test_migrations_are_found_and_leave_the_loop_alone():
    card = managed("fault")
    result = card.report()
    found = card.findings()["page-migration"]
    assert result["findings"][0] == found and found["name"] == "cupy_add"
    assert found["step_cost_ns"] == pytest.approx(26 * MS, rel=0.01)
    assert "64.0 MiB back in a step" in found["text"] and "cupy.cuda" in found["advice"]
    assert result["iterations"]["count"] == 20 and result["iterations"]["commands"] == 1
    [back] = [row for row in result["totals"] if row["category"] == "d2h"]
    assert back["bytes"] == 20 * 64 * MIB
    assert not managed("prefetch").findings()


def test_migrations_are_inferred_where_they_were_not_recorded():
    found, *others = managed(None).report()["findings"]
    assert found["id"] == "page-migration"
    assert all("Mend page-migration first" in other["advice"] for other in others)
    assert "19 of 20 equal launches" in found["text"] and "probably" in found["text"]
    assert not managed(None, first=8 * MS).findings()
