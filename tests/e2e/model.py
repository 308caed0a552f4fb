"""A made-up program on a made-up device, whose capture has exactly the times that a test chose."""

from collections import defaultdict
from contextlib import contextmanager

from harness import BUILD, CAPTURE, execute, report

US, MS, S = 10**3, 10**6, 10**9
MIB = 1 << 20
CALL, LATENCY = 2 * US, 3 * US
ID_BLOCK = 4096
SPAN, COUNTER, GAP, STRETCH, RANGE_BEGIN, RANGE_END = 1, 2, 5, 6, 16, 17
UNTIMED, ESTIMATE, QUEUED, STATE = 1, 2, 4, 16


class Program:
    """Its commands have a queued time, as OpenCL's do, unless `queued` is false."""

    def __init__(self, queued=True):
        self.now = 0
        self.lines = []
        self.free = defaultdict(int)
        self.thread = "main"
        self.ids = {}
        self.id_blocks = 0
        self.queued = queued

    def record(self, category, name, start, duration, track="main", device="-", **more):
        fields = {"kind": SPAN, "flags": 0, "queued": 0, "size": 0, "id": 0, "value": 0} | more
        self.lines.append(
            "{kind} {flags} {} {} {} {} {} {} {queued} {size} {id} {value} {}\n".format(
                category,
                name,
                track,
                device,
                int(start),
                int(duration),
                more.get("attribute", "- -"),
                **fields,
            )
        )

    def new_id(self):
        """As the recorder gives them: each thread takes a block at a time."""
        if self.ids.get(self.thread, 0) % ID_BLOCK == 0:
            self.ids[self.thread] = self.id_blocks * ID_BLOCK
            self.id_blocks += 1
        self.ids[self.thread] += 1
        return self.ids[self.thread]

    def work(self, duration):
        self.now += int(duration)

    def call(self, name, duration=CALL, **more):
        self.record("api", name, self.now, duration, self.thread, **more)
        self.work(duration)

    def command(self, category, name, duration, queue="q", device="gpu", blocking=False, **more):
        start = max(self.now + LATENCY, self.free[device, queue])
        self.free[device, queue] = end = start + int(duration)
        more |= {"id": self.new_id(), "queued": self.now, "flags": QUEUED * self.queued}
        self.record(category, name, start, duration, queue, device, **more)
        call = "launch" if category == "kernel" else name
        self.call(call, end + US - self.now if blocking else CALL, id=more["id"])

    def launch(self, name, duration, **more):
        self.command("kernel", name, duration, **more)

    def write(self, duration, size=MIB, **more):
        self.command("h2d", "write", duration, size=size, **more)

    def read(self, duration, size=MIB, **more):
        self.command("d2h", "read", duration, size=size, **more)

    def finish(self):
        self.call("clFinish", max([self.now, *self.free.values()]) + US - self.now)

    def build(self, duration):
        self.call("clBuildProgram", duration)

    def sample(self, name, value, duration=0, device="gpu"):
        self.record("counter", name, self.now, duration, "s", device, kind=COUNTER, value=value)

    @contextmanager
    def range(self, name):
        start = self.now
        yield
        self.record("host", name, start, self.now - start)

    def save(self, path=CAPTURE, *rank):
        wall = max([self.now, *self.free.values()])
        writer = BUILD / "tests/analysis/write_capture"
        execute(writer, path, wall, *rank, input="".join(self.lines))
        return path

    def report(self, *words):
        return report(*words, capture=self.save())
