"""A faked sysfs for umockdev, with cards on its PCI bus, and the wiring of model.c."""

import ctypes
import mmap
import os
import random
import struct
from pathlib import Path

CHIPSETS = {"NV40": (0x40, 5), "NV44": (0x44, 4), "G80": (0x50, 5), "G84": (0x84, 8)}
CHIPSETS |= {"G86": (0x86, 8), "G92": (0x92, 8), "G94": (0x94, 8), "G96": (0x96, 8)}
CHIPSETS |= {"G98": (0x98, 8), "G200": (0xA0, 8), "MCP77": (0xAA, 7), "MCP79": (0xAC, 7)}
CHIPSETS |= {"GT215": (0xA3, 8), "GT216": (0xA5, 8), "GT218": (0xA8, 8), "MCP89": (0xAF, 8)}
# Where each domain's trailer begins, with the signal ZERO. As in envytools, a row is a clock.
WITH_ZERO = "G84 G86 G92 G94 G96 G98 G200 MCP77 MCP79 GT215 GT216 GT218 MCP89".split()
TRAILERS = {
    "host": "4c 4c 4c 4c 4c 4c 6c 8c 8c ec ec ec 8c",
    "core A": "ec ec ec ec ec ec ec ec ec ec ec ec ec",
    "core B": "8c 8c 8c 8c 8c 8c ec ec ec cc cc cc cc",
    "shader": "2c 2c 2c 2c 2c 2c 2c 2c 2c 2c 2c 2c 2c",
    "memory": "4c 4c 4c 4c 4c 4c 6c -- -- 6c 6c 6c ec",
    "core C": "4c 4c 4c 4c 4c 6c 6c 0c 0c 6c 6c 6c 6c",
    "vdec": "ac ac ac ac ac ac ac ac ac cc cc cc ec",
    "core D": "ec cc ec ec ec ac 8c ac ac ec ec cc ec",
}
REGISTERS, MEMORY = 16 << 20, 1 << 16
U32, U64 = ctypes.c_uint32, ctypes.c_uint64

# What each adds for a register read, a register write, a memory read and a memory write.
PLANTED = {
    "MMIO_RD": (1, 0, 0, 0),
    "MMIO_WR": (0, 1, 0, 0),
    "MMIO_TRANS": (1, 1, 1, 1),
    "MMIO_3_RD": (3, 0, 0, 0),
    "MMIO_UNKNOWN": (0, 2, 0, 0),
    "HOST_MEM_RD": (0, 0, 1, 0),
    "HOST_MEM_WR": (0, 0, 0, 1),
    "HOST_MEM_TRANS": (0, 0, 1, 1),
    "HOST_MEM_3_RD": (0, 0, 3, 0),
}


def zeros_of(chipset):
    """The places of the signals that are never set."""
    if chipset not in WITH_ZERO:
        return []
    column = [row.split()[WITH_ZERO.index(chipset)] for row in TRAILERS.values()]
    return list(enumerate(int(number, 16) for number in column if number != "--"))


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class Wire(ctypes.Structure):
    _fields_ = [("per_access", U32 * 4)]
    _fields_ += fields(U32, "percent pulse_every burst burst_percent uneven mirror")


class Shared(ctypes.Structure):
    _fields_ = (
        fields(U64, "reads writes memory_reads memory_writes")
        + fields(U64 * 8, "swaps period_cycles")
        + fields(U64, "signal_at_write dead_at_write")
        + fields(U32, "signal seed domains stopped_clocks foreign_swaps offences last_offence")
        + [("wires", Wire * 256 * 8)]
    )


def mapped(path, size):
    with open(path, "w+b") as file:
        file.truncate(size)
        return mmap.mmap(file.fileno(), size)


class Card:
    def __init__(self, folder, chipset, seed):
        self.folder, self.address = folder, folder.name
        self.registers = mapped(folder / "resource0", REGISTERS)
        self.memory = mapped(folder / "resource1", MEMORY)
        self.model = Shared.from_buffer(mapped(folder / "model", ctypes.sizeof(Shared)))
        self.random = random.Random(f"{chipset} {seed}")
        self.model.seed = seed
        self.zeros = zeros_of(chipset)
        number, self.model.domains = CHIPSETS.get(chipset, (chipset, 0))
        self.memory[:8] = b"liveVRAM"
        self.set(0, number << 20 | 0xA1)
        self.set(0x200, 0x11111)
        self.set(0x400084, self.random.getrandbits(32) & ~0x20)
        # An earlier user's settings, so that restoring is not the same as clearing.
        for domain in range(self.model.domains):
            self.set(0xA7C0 + 4 * domain, self.random.choice([0, 0x100, 0x811]))
            for offset in range(0xA400, 0xA540, 0x20):
                self.set(offset + 4 * domain, self.random.getrandbits(16))
            if self.zeros:
                self.set(0xA560 + 4 * domain, self.random.getrandbits(8) << 8)

    def set(self, offset, value):
        struct.pack_into("=I", self.registers, offset, value)

    def state(self):
        """The pages that hold anything. The model counts a write elsewhere as an offence."""
        return self.registers[:0xB000], self.registers[0x400000:0x401000], self.memory[:]

    def plant(self):
        """Places signals and noise by the seed. Returns each signal's name and place."""
        wires, others = self.model.wires, range(1, self.model.domains)
        names = self.random.sample(list(PLANTED), len(PLANTED))
        # One is the last of all, one the first, and one falls into the EVENT slot.
        event = self.random.randrange(1, 63) * 4 + 2
        fixed = [(0, 0xFF), (0, 0), (0, event)]
        mirror = (self.random.choice(others), event + 1)
        free = [(0, number) for number in range(256)] * len(others)
        free += [(domain, number) for domain in others for number in range(256)]
        self.random.shuffle(free)
        taken = [mirror, *self.zeros]
        places = [place for place in dict.fromkeys(fixed + free) if place not in taken]

        first_free = len(names)
        wires[mirror[0]][mirror[1]].mirror = 1
        for name, (domain, number) in zip(names, places):
            wires[domain][number].per_access[:] = PLANTED[name]
        for domain, number in self.random.sample(places[first_free:], 60):
            wires[domain][number] = self.noise()
        return dict(zip(names, places))

    def noise(self):
        return self.random.choice(
            [
                Wire(percent=100),
                Wire(percent=self.random.randrange(1, 100)),
                Wire(pulse_every=self.random.randrange(100, 5000000)),
                Wire(burst=self.random.choice([200, 1000, 1200, 3000]), burst_percent=40),
                Wire(burst=1000, burst_percent=self.random.randrange(5, 95)),
                Wire(per_access=(1, 0, 0, 0), pulse_every=self.random.randrange(100, 100000)),
            ]
        )


class Machine:
    def __init__(self, root, build):
        self.root = Path(root).resolve()
        (self.root / "sys/bus/pci/devices").mkdir(parents=True)
        self.environment = os.environ | {
            "UMOCKDEV_DIR": str(self.root),
            "LD_PRELOAD": f"{build}/tests/pcounter/.libs/scandir.so:libumockdev-preload.so.0",
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def add(self, address, chipset, seed=0, driver=None, vendor=0x10DE, kind=0x030000, on=True):
        """The model is of the first card. Any other is plain files."""
        folder = self.root / "sys/bus/pci/devices" / address
        folder.mkdir()
        config = struct.pack("<HHHHI", vendor, 0x0402, 2 * on, 0, kind << 8)
        (folder / "config").write_bytes(config.ljust(256, b"\0"))
        regions = [(0xE0000000, REGISTERS), (0xD0000000, MEMORY)] + [(0, 1)] * 5
        (folder / "resource").write_text(
            "".join(f"{base:#018x} {base + size - 1:#018x} {0:#018x}\n" for base, size in regions)
        )
        if driver:
            (self.root / "sys/bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
            (folder / "driver").symlink_to(f"../../drivers/{driver}")
        self.environment.setdefault("PCOUNTER_MODEL", str(folder / "model"))
        return Card(folder, chipset, seed)

    def lock_down(self, levels):
        (self.root / "sys/kernel/security").mkdir(parents=True, exist_ok=True)
        (self.root / "sys/kernel/security/lockdown").write_text(levels + "\n")
