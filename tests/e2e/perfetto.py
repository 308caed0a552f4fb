"""Reads protobuf, and asks Perfetto's own trace processor about a trace."""

import json
import subprocess
from pathlib import Path

from harness import SOURCE, conda


def engine_folder():
    return next(conda("trace-processor").glob("**/trace_processor.wasm")).parent


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def parse(data):
    """A message as {field number: [values]}. It fails on one that is cut short."""
    fields, at = {}, 0

    def number():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        key = number()
        if key & 7 == 0:
            value = number()
        else:
            size = {1: lambda: 8, 2: number, 5: lambda: 4}[key & 7]()
            end = at + size
            value, at = data[at:end], end
            assert at <= len(data)
        fields.setdefault(key >> 3, []).append(value)
    return fields


def ask(path, **queries):
    """Each query is its columns and the rest of a SELECT, and gives a list of lists."""
    requests = [field(2, 1) + field(101, Path(path).read_bytes()), field(2, 2)]
    for columns, rest in queries.values():
        sql = f"SELECT json_array({columns}) FROM {rest}"
        requests.append(field(2, 3) + field(103, field(1, sql.encode())))
    stream = b"".join(field(1, field(1, i + 1) + body) for i, body in enumerate(requests))
    driver = ["node", SOURCE / "tests/viewers/trace_processor.js", engine_folder()]
    output = subprocess.run(driver, input=stream, stdout=subprocess.PIPE, check=True).stdout
    answers, rows = [], []
    for reply in map(parse, parse(output)[1]):
        for result in map(parse, reply.get(201, []) + reply.get(203, [])):
            assert not any(result.get(2, [])), result[2]
            for batch in map(parse, result.get(3, [])):
                rows += map(json.loads, b"".join(batch.get(5, [])).split(b"\0")[:-1])
                if any(batch.get(6, [])):
                    answers, rows = answers + [rows], []
    return dict(zip(queries, answers, strict=True))
