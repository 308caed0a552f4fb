"""Takes captures apart, and makes ones that gpuprof would not write."""

import ctypes
import struct
from pathlib import Path

RUN, PROCESS, RECORDS, END, BOUNDS, RANGE_SPANS, RANGE_SCOPES, SCOPE_NAMES = range(1, 9)
STACKS, OPEN_RANGES = 9, 12
HEADER = struct.Struct("<IHHIIIIQqqi")
PREAMBLE = b"\x89GPUPROF" + struct.pack("<II", 1, 0xFFFFFFFE)


def blocks(path):
    """Each block's type, offset and whole length."""
    data, offset = Path(path).read_bytes(), len(PREAMBLE)
    while offset < len(data):
        _, kind, _, size = HEADER.unpack_from(data, offset)[:4]
        yield kind, offset, size + HEADER.size + 4
        offset += size + HEADER.size + 4


def frame(payload, filler):
    """A zstd frame of stored blocks, and then of that many bytes of filler."""
    step = 1 << 17
    parts = [(0, payload[at : at + step]) for at in range(0, len(payload), step)]  # noqa: E203
    parts = [(kind, len(data), data) for kind, data in parts]
    parts += [(1, min(step, filler - at), b"x") for at in range(0, filler, step)]
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (size << 3 | kind << 1 | (index == len(parts))).to_bytes(3, "little") + data
        for index, (kind, size, data) in enumerate(parts, 1)
    )


def block(kind, payload, filler=0, count=0, process=0, flags=0, size=None, last_ns=9):
    packed = frame(payload, filler)
    size = size or len(payload) + filler
    fields = kind, flags, len(packed), size, process, count, 0, 0, last_ns, 1
    header = HEADER.pack(0x4B4C42E7, *fields)
    check = 2166136261
    for byte in header:
        check = (check ^ byte) * 16777619 & 0xFFFFFFFF
    return header + struct.pack("<I", check) + packed


def facts(kind, **values):
    return block(kind, "".join(f"{key}={value}\0" for key, value in values.items()).encode())


def numbers(*values):
    out = bytearray()
    for value in values:
        while value >= 128:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def records(count, name=b"name", kind=1, columns=()):
    """The payload of `count` records of one shape at time 0."""
    track = numbers(1, 1, 7, 0, 0)
    shape = numbers(1, count, kind, 0, 0, 1, 0, 0, 0, 0, *columns, 0)
    return numbers(1) + name + b"\0" + track + shape


def write(path, *middle, **run):
    run = {"id": path, "start_ns": 0, "end_ns": 10, "exit_code": 0} | run
    Path(path).write_bytes(b"".join([PREAMBLE, facts(RUN, **run), *middle, facts(END, **run)]))


def restate(source, path, **run):
    """Copies a capture, with these facts in place of its run's own."""
    data, parts = Path(source).read_bytes(), [PREAMBLE]
    for kind, offset, length in blocks(source):
        whole = data[offset : offset + length]  # noqa: E203
        if kind in (RUN, END):
            packed = whole[HEADER.size + 4 :]  # noqa: E203
            payload = ctypes.create_string_buffer(HEADER.unpack_from(whole)[4])
            sizes = [ctypes.c_size_t(len(buffer)) for buffer in (payload, packed)]
            ctypes.CDLL("libzstd.so.1").ZSTD_decompress(payload, sizes[0], packed, sizes[1])
            items = payload.raw.split(b"\0")[:-1]
            items = [item for item in items if item.partition(b"=")[0].decode() not in run]
            items += [f"{key}={value}".encode() for key, value in run.items()]
            whole = block(kind, b"\0".join([*items, b""]))
        parts.append(whole)
    Path(path).write_bytes(b"".join(parts))
