"""The text report never cuts two different rows to the same string."""

import itertools
import re

import pytest
from harness import CAPTURE, gpuprof
from scenes import Scene

PAD = "_tilesize128x128x8_stage3_warpsize2x2x1_ffma_aligna4_alignc4_execute_kernel__5x_cublas"
FAMILIES = {
    "one word": [f"sm80_xmma_gemm_f32f32_f32f32_f32_{way}_n{PAD}" for way in ("nn", "nt")],
    "far apart": [f"{PAD}{a}{PAD}{b}{PAD}" for a, b in itertools.product("xy", "xy")],
    "very long": ["k" * 3000 + letter + "k" * 3000 for letter in "abc"],
    "lengths": ["k" * length for length in (200, 201, 202, 2000)],
    "accents": ["é" * 200 + letter + "é" * 200 for letter in "èêë"],
}


def section(text, heading):
    [block] = [block for block in text.split("\n\n") if block.startswith(heading)]
    assert max(map(len, block.splitlines())) <= 100
    return [re.split("  +", line) for line in block.splitlines()[1:] if line[0] != " "]


@pytest.mark.parametrize("family", FAMILIES)
def test_names_that_differ_read_differently_in_every_section(family):
    names, scene = FAMILIES[family], Scene()
    for number, name in enumerate(names):
        at = number * 10**6
        more = {"range": scene.mark(name, at, at + 9000), "device": name}
        more["stack"] = scene.stack(("f", f"/src/{name}.py", 1, name[:200]))
        scene.launch(name, at, at + 5000, 500_000, f"queue {number}", **more)
    scene.write()
    text = gpuprof("-s", "text.rows=20", "report", "--match", "[!l]*", CAPTURE).stdout
    sections = [section(text, title) for title in ("Top by time", "Range", "Device")]
    sections.append(section(gpuprof("diff", CAPTURE, CAPTURE).stdout, "Name"))
    if family in ("one word", "far apart", "accents"):
        sections.append(section(text, "GPU time by line"))
    for rows in sections:
        assert len({row[0] for row in rows}) == len(rows) == len(names), text
    if family == "one word":
        assert all(any(way in row[0] for row in sections[0]) for way in ("nn_n", "nt_n"))


def test_lines_of_files_with_one_name_get_their_folder():
    scene = Scene()
    frames = [("f", "/a/util.py"), ("f", "/b/util.py"), ("f", "/c/x.py"), ("<lambda>", "/c/x.py")]
    for number, frame in enumerate(frames):
        at = number * 10**6
        scene.launch("k", at, at, 10**6, stack=scene.stack((*frame, 1, "y")))
    rows = section(gpuprof("-s", "text.rows=8", "report", scene.write()).stdout, "GPU time by line")
    places = {row[0] for row in rows}
    assert places == {"a/util.py:1", "b/util.py:1", "x.py:1"}
