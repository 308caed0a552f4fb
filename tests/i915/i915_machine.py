"""Builds the folder that the model runs from. model/model.h says how the two meet.

As a command, it takes FOLDER BUILD GPU and prints the environment that loads the model.
"""

import os
import sys
from pathlib import Path

# A GPU's settings. The model's sources name the others, which script losses and faults.
GPUS = {
    "haswell": dict(chip=0x0D26, version=750, eus=40, engine_hz=12_500_000),
    "broadwell": dict(chip=0x1616, version=800, eus=24, engine_hz=12_500_000),
    "cherryview": dict(chip=0x22B0, version=800, eus=16, engine_hz=12_500_000),
    "skylake": dict(chip=0x1912, version=900, eus=24, engine_hz=12_000_000),
    "broxton": dict(chip=0x5A84, version=900, eus=18, engine_hz=19_200_000, threads=6),
    "cannon lake": dict(chip=0x5A52, version=1000, eus=40, engine_hz=24_000_000),
    "ice lake": dict(chip=0x8A52, version=1100, eus=64, engine_hz=19_200_000),
    "elkhart lake": dict(chip=0x4571, version=1100, eus=32, engine_hz=19_200_000),
    "tiger lake": dict(chip=0x9A49, version=1200, eus=96, engine_hz=19_200_000),
    "dg2": dict(chip=0x56A0, version=1255, eus=512, engine_hz=19_200_000, threads=8),
    "meteor lake": dict(chip=0x7D55, version=1270, eus=128, engine_hz=19_200_000, threads=8),
    "xe": dict(chip=0xE20B, driver="xe"),
    "amdgpu": dict(chip=0x744C, vendor=0x1002, driver="amdgpu"),
    "other": dict(chip=0x2330, vendor=0x10DE, driver="nouveau"),
}
LOAD = {"gpu_busy": 83, "eu_active": 61, "eu_stall": 17, "eu_occupancy": 44, "gpu_clock": 1150}
# Each has its config, and its growth in a second. The frequencies, 1100 and 1300 MHz, count only
# while the GPU is awake.
EVENTS = {
    "rcs0-busy": (0x0, 700_000_000),
    "rcs0-wait": (0x1, 0),
    "bcs0-busy": (0x1000, 50_000_000),
    "actual-frequency": (0x100000, 880),
    "requested-frequency": (0x100001, 1040),
    "interrupts": (0x100002, 2500),
    "rc6-residency": (0x100003, 200_000_000),
    "software-gt-awake-time": (0x100004, 800_000_000),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}")


def as_settings(values):
    return "".join(f"{key}={value}\n" for key, value in values.items())


class Machine:
    """It starts with no GPU, and with the sysctls open."""

    def __init__(self, root, build):
        self.root = Path(root).resolve()
        self.cards = 0
        model = Path(build).resolve() / "tests/i915/.libs/model.so"
        self.environment = {
            "I915_MODEL": str(self.root),
            "LD_PRELOAD": ":".join(filter(None, [os.environ.get("LD_PRELOAD"), str(model)])),
        }
        write(self.root / "journal", "")
        self.script(LOAD)
        self.sysctl("dev.i915.perf_stream_paranoid", 0)
        self.sysctl("dev.i915.oa_max_sample_rate", 100_000)
        self.sysctl("kernel.perf_event_paranoid", 0)

    def sysctl(self, name, value):
        write(self.root / "proc/sys" / name.replace(".", "/"), f"{value}\n")

    def grant(self, capability):
        write(self.root / capability, "")

    def hide_descriptors(self, pid):
        write(self.root / "hidden", f"/proc/{pid}/fd")

    def script(self, load):
        write(self.root / "load", " ".join(map(str, [0, *load.values()])) + "\n")

    def journal(self, start=""):
        lines = (self.root / "journal").read_text().splitlines()
        return [line for line in lines if line.startswith(start)]

    def metrics(self):
        return next(self.root.glob("sys/devices/model/*/drm/card*/metrics"))

    def configs(self):
        return [path.name for path in self.metrics().iterdir()]

    def add(self, kind, address="0000:00:02.0", fdinfo="", pmu=None, nodes=(0, 1), **changes):
        """`nodes` are the primary and the render node. `pmu` changes the PMU's settings."""
        gpu = dict(vendor=0x8086, driver="i915", address=address, card=self.cards, perf_revision=5)
        gpu |= GPUS[kind] | changes
        gpu["oa_hz"] = gpu.get("engine_hz", 0) * (2 if gpu.get("version", 0) >= 1255 else 1)
        folder = self.root / "sys/devices/model" / address
        self._describe(folder, gpu)
        head = f"drm-driver:\t{gpu['driver']}\ndrm-client-id:\t{{id}}\ndrm-pdev:\t{address}\n"
        write(folder / "fdinfo", head + fdinfo)
        for node in nodes:
            minor = self.cards + 128 * node
            write(self.root / f"dev/dri/{'renderD' if node else 'card'}{minor}", as_settings(gpu))
            link = self.root / f"sys/dev/char/226:{minor}/device"
            link.parent.mkdir(parents=True)
            link.symlink_to(folder)
        if gpu["driver"] == "i915" and pmu is not False:
            self._add_pmu(address, pmu or {})
        self.cards += 1

    def _describe(self, folder, gpu):
        ids = dict(vendor=gpu["vendor"], device=gpu["chip"], revision=1)
        for name, value in (ids | dict(subsystem_vendor=0, subsystem_device=0)).items():
            write(folder / name, f"{value:#06x}\n")
        write(folder / "uevent", f"DRIVER={gpu['driver']}\nPCI_SLOT_NAME={gpu['address']}\n")
        (folder / "subsystem").symlink_to("../../../bus/pci")
        (folder / "driver").symlink_to(f"../../../bus/pci/drivers/{gpu['driver']}")
        (folder / f"drm/renderD{128 + self.cards}").mkdir(parents=True)
        (folder / f"drm/card{self.cards}/metrics").mkdir(parents=True)

    def _add_pmu(self, address, changes):
        name = "i915" if address == "0000:00:02.0" else "i915_" + address.replace(":", "_")
        folder = self.root / "sys/bus/event_source/devices" / name
        events = changes.get("events", EVENTS)
        write(folder / "type", f"{20 + self.cards}\n")
        write(folder / "cpumask", "3\n")
        for event, (config, _) in events.items():
            write(folder / "events" / event, f"config={config:#x}\n")
            write(folder / "events" / f"{event}.unit", "ns\n")
        rates = {f"{config:#x}": rate for config, rate in events.values()}
        write(self.root / f"pmu{20 + self.cards}", as_settings(dict(cpu=3) | changes | rates))


if __name__ == "__main__":
    machine = Machine(*sys.argv[1:3])
    machine.add(sys.argv[3])
    print(as_settings(machine.environment), end="")
