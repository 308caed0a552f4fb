"""Captures with exactly the records that a test wants."""

import os
import random
import subprocess

from harness import BUILD, CAPTURE

SPAN, COUNTER, MESSAGE, SAMPLE, RANGE_BEGIN, RANGE_END = 1, 2, 3, 4, 16, 17
UNTIMED, ESTIMATE, STATE = 1, 2, 16
START_NS = 1000 * 10**9  # as in tests/viewers/scene.c
MARKUP = '</script><!--<img src="missing.png" onerror="document.title=1">'
CONTROLS = 'a,"b"\\\n\x1b[2J\u009b\u2028größe'
BROKEN = os.fsdecode(b"bad\xff\xc3")
MENDED = "bad\ufffd\ufffd"
LOSS = "3 records and 4 messages were lost: ring_overflow"


def attribute(key, value):
    kind = 3 if isinstance(value, str) else 2 if isinstance(value, float) else int(value < 0)
    return [key, kind, value]


class Scene:
    def __init__(self, host="here", command="scene"):
        self.records, self.end_ns, self.ranges = [], 0, 0
        self.stacks = []
        self.run = [("id", host), ("host", host), ("boot", host), ("argument", command)]
        self.run.append(("wall_clock_ns", 1_700_000_000 * 10**9))
        self.process = [("argument", command), ("ending", "exit")]

    def add(self, name, category, start, duration, queue=None, tid=100, **more):
        """On a thread, or on a queue of a device. Unknown keywords are attributes."""
        fields = [name, category, more.pop("unit", "")]
        fields += [queue, more.pop("device", "Card"), 0] if queue else [f"thread {tid}", "", tid]
        fields += [more.pop("kind", SPAN), more.pop("flags", 0), start, duration]
        fields += [more.pop(key, 0) for key in ("bytes", "correlation", "range", "stack", "value")]
        fields += [more.pop("status", ""), more.pop("text", ""), len(more)]
        self.records.append(fields + [field for item in more.items() for field in attribute(*item)])
        self.end_ns = max(self.end_ns, start + duration)

    def stack(self, *frames):
        """Each frame is its function, file, line and text; outermost first. Returns a number."""
        numbers = []
        for function, file, line, text in frames:
            numbers.insert(0, f"{len(self.stacks) + 1:x}")
            known = {"function": function, "file": file, "text": text}
            self.stacks.append(("frame", f"{numbers[0]} {3 if text else 1} {line} 0"))
            self.stacks += [item for item in known.items() if item[1]]
        self.stacks.append(("stack", " ".join([f"{len(self.stacks) + 1:x}", *numbers])))
        return len(self.stacks)

    def mark(self, name, start, end):
        self.ranges += 1
        self.add(name, "host", start, 0, kind=RANGE_BEGIN, range=self.ranges)
        self.add(name, "host", end, 0, kind=RANGE_END, range=self.ranges)
        return self.ranges

    def launch(self, name, at, start, duration, queue="queue 0", category="kernel", **more):
        shared = {"correlation": len(self.records) + 1, "range": more.pop("range", 0)}
        shared["stack"] = more.pop("stack", 0)
        self.add("launch", "api", at, 3000, **shared)
        self.add(name, category, start, duration, queue, **shared, **more)
        return shared["correlation"]

    def write(self, path=CAPTURE):
        def counted(items):
            return [len(items), *(field for item in items for field in item)]

        fields = sum(map(counted, [self.run, self.stacks, self.records, self.process]), [])
        script = b"".join(
            os.fsencode(str(field)) + b"\0" for field in [*fields, self.end_ns + 1000]
        )
        subprocess.run([BUILD / "tests/viewers/scene", path], input=script, check=True)
        return path


def awkward(host="here"):
    """Something of everything: overlaps, ties, odd names and numbers, and a loss."""
    scene, chance = Scene(host, MARKUP), random.Random(1)
    for step in range(20):
        at = 10_000 + step * 100_000
        inside = scene.mark("step", at - 1001, at + 60_007)
        for i in range(5):
            start = at + 40_000 + chance.randrange(20_000)
            scene.launch(f"k{i}", at + i * 5003, start, chance.randrange(1, 30_000), range=inside)
    for _ in range(200):
        start, length = chance.randrange(40), chance.randrange(6)
        scene.add("tie", "api", 3_000_000 + start, length, tid=101)
    for i, name in enumerate([MARKUP, CONTROLS, BROKEN, "", "x" * 3000]):
        scene.launch(name, 2_100_000 + i * 10_000, 2_105_000 + i * 10_000, 4001, note=name)
    sizes = {"bytes": 4096, "huge": 2**64 - 1, "below": -5, "share": 0.25, "odd": float("nan")}
    copy = scene.launch("copy", 2_200_000, 2_210_000, 2048, "queue 1", "h2d", **sizes)
    scene.add("within", "api", 2_200_100, 500, correlation=copy)
    scene.launch("picked", 2_250_000, 2_260_000, 500, flags=ESTIMATE, value=2.5)
    scene.launch("failed", 2_300_000, 2_300_000, 0, flags=UNTIMED, status="CL_OUT_OF_RESOURCES")
    scene.add("hot", "throttle", 0, 500_000, "queue 0", flags=STATE)
    scene.add("k0", "message", 2_215_000, 0, kind=MESSAGE, text=MARKUP + BROKEN, correlation=copy)
    for i, value in enumerate([10.5, 1e-3, 250]):
        counter = {"kind": COUNTER, "value": value}
        scene.add("power", "counter", i * 10**6, 10**6, "sensors", unit="W", **counter)
        scene.add("occupancy", "counter", i * 10**6, 0, "sensors", flags=ESTIMATE, **counter)
    scene.process.append(("lost", "3 4 ring_overflow"))
    return scene


def loop(steps=300, gemm_ns=400_000, slow=200):
    """A step waits for each of its three kernels, and one step is slow."""
    scene, now = Scene(), 1_000_000
    for step in range(1, steps + 1):
        for name, ns in (("load", 10_000), ("gemm", gemm_ns + step % 7), ("store", 20_000)):
            ns *= 10 if (step, name) == (slow, "gemm") else 1
            scene.launch(name, now, now + 60_000, ns)
            scene.add("clFinish", "api", now + 4000, ns + 100_000)
            now += ns + 300_000
        scene.add("loss", "counter", now, 0, kind=COUNTER, value=1 / step, flags=ESTIMATE)
    scene.add("gemm", "message", 5_000_000, 0, kind=MESSAGE, text="the needle")
    return scene
