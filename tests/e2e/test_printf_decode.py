"""gpuprof printf decode, and the printf backend's settings. No device is needed."""

import struct
from pathlib import Path

import pytest
from harness import BUILD, execute, gpuprof

UNITS = BUILD / "tests/printf/units"
pytestmark = pytest.mark.skipif(not UNITS.exists(), reason="the printf backend is not built")

FORMATS = r"""# id, sizes, format, strings
1 4,8,4 "%d %f %.1f%%\n"
2 8,i8,i "%s|%-7s|%s\n" "unused" "literal"
0xbeef 2 16 8 4 "%v2hhd %v3hlf %v4hf %hhd\n" at 7 "a.cl"
"""
TEXT = (
    "-7 2.500000 0.5%\nliteral|%n%s   |open\n"
    "-1,2 1.000000,2.000000,3.000000 0.500000,1.000000,-2.000000,inf -1\n"
)


def records(order):
    return [
        struct.pack(order + "Iidf", 1, -7, 2.5, 0.5),
        struct.pack(order + "IQ8s8s", 2, len("%s|%-7s|%s\n_unused_"), b"%n%s", b"open"),
        struct.pack(order + "I2b2x4f4eI", 0xBEEF, -1, 2, 1, 2, 3, 9, 0.5, 1, -2, float("inf"), 255),
    ]


def mesa(body, order="<", header=8, end=None):
    end = header + len(body) if end is None else end
    return struct.pack(order + "II", end, 1 << 20)[:header] + body


def decode(buffer, *flags, formats=FORMATS, status=0):
    Path("buffer").write_bytes(buffer)
    Path("formats").write_bytes(formats.encode())
    return gpuprof("printf", "decode", *flags, "buffer", "formats", status=status)


def test_units():
    execute(UNITS)


@pytest.mark.parametrize("header", [4, 8])
@pytest.mark.parametrize("order, name", [("<", "little"), (">", "big")])
def test_mesa_layout_in_either_byte_order(order, name, header):
    buffer = mesa(b"".join(records(order)), order, header) + b"stale heap"
    assert decode(buffer, f"--header={header}").stdout == TEXT
    assert decode(buffer, "--header", header, "--byte-order", name).stdout == TEXT


def test_a_table_as_an_editor_saves_it():
    formats = "\ufeff" + FORMATS.replace("\n", "  \r\n\r\n\t").replace("4,8,4", "4, 8, 4")
    assert decode(mesa(b"".join(records("<"))), formats=formats.rstrip()).stdout == TEXT


@pytest.mark.parametrize("tail", [b"", bytes(12), records("<")[0][:8]])
def test_mesa_overflow_keeps_the_whole_records(tail):
    result = decode(mesa(b"".join(records("<")) + tail, end=0xFFFFFFF0))
    assert result.stdout == TEXT and "overflowed" in result.stderr


def test_own_layout_counts_what_was_lost():
    first = records(">")[0]
    header = struct.pack(">6I48x", 500, 0x31465047, 72 + 48 + 4, 0, 5, 1)
    result = decode(header + first[:4] + bytes(28) + first[4:] + bytes(4))
    assert result.stdout == "-7 2.500000 0.5%\n" and f"{2**32 + 5} calls were lost" in result.stderr


@pytest.mark.parametrize(
    "bad, cause",
    [
        (struct.pack("<I", 3), "id is not in the format table"),
        (struct.pack("<Ii", 1, 1), "goes on past the end"),
        (b"\1\0", "goes on past the end"),
        (struct.pack("<IQ8s4s", 2, 27, b"", b""), "offset is outside"),
        (struct.pack("<IQ8s4s", 2, 0, b"12345678", b""), "has no NUL"),
        (struct.pack("<IQ8s4s", 2, 0, b"", b"1234"), "has no NUL"),
    ],
)
def test_damage_is_named_after_the_good_records(bad, cause):
    result = decode(mesa(records("<")[0] + bad), status=1)
    assert result.stdout == "-7 2.500000 0.5%\n"
    assert "buffer: at byte 28: " in result.stderr and cause in result.stderr


def test_bad_headers():
    assert "shorter than its header" in decode(b"\1", status=1).stderr
    assert "end inside it" in decode(mesa(b"", end=4), status=1).stderr


@pytest.mark.parametrize(
    "line, cause",
    [
        ('1 4 "%n"', "%n is not a conversion"),
        ('1 4 "%v5hld"', "needs 2, 3, 4, 8 or 16 lanes"),
        ('1 4 "%hld"', "only for vectors"),
        ('1 8 "%v2s"', "takes neither lanes nor a length"),
        ('1 4 "%99999999999d"', "above 4096"),
        ('1 4 "%d %d"', "more conversions than there are sizes"),
        ('1 12 "%v3hld"', "argument 1 does not suit"),
        ('1 i "%d"', "argument 1 does not suit"),
        ('0 "x"', "expected an id"),
        ('1 "x', "not closed"),
        ('1 "x" y', "expected the end of the line"),
    ],
)
def test_mistakes_in_a_table_name_their_line(line, cause):
    stderr = decode(mesa(b""), formats=f"\n{line}\n", status=1).stderr
    assert "formats:2: " in stderr and cause in stderr


def test_wrong_usage():
    assert "have the id 1" in decode(mesa(b""), formats='1 "a"\n1 "b"', status=1).stderr
    assert (
        "cannot read nowhere" in gpuprof("printf", "decode", "buffer", "nowhere", status=1).stderr
    )
    assert "usage: gpuprof printf decode" in gpuprof("printf", "decode", "one", status=2).stderr


@pytest.mark.parametrize(
    "setting", ["buffer_size=8", "work_items=9-3", "work_items=1,2,3,4", "formats=nowhere"]
)
def test_bad_settings_stop_the_run_before_it_starts(setting):
    result = gpuprof(f"-sprintf.{setting}", "run", "-b", "opencl,printf", "echo", "ran", status=125)
    assert f"printf.{setting.split('=')[0]}" in result.stderr and not result.stdout
