"""Checks that includes point down only, and that each source file opens by saying what it is."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include its own headers, and those of the folders before it.
LAYERS = """
    include lib/guest lib/host lib/signal
    core/base core/capture/format core/capture/write core/spool core/recorder core/capture/read
    core/pipeline core/analysis core/analysis/stats core/analysis/collectives
    core/analysis/tables core/analysis/signals core/analysis/iterations core/analysis/step
    core/analysis/findings core/analysis/code core/analysis/diff
    core/summary core/config core/loader core/import core/run core/report core/kit core/cli
""".split()
# These are loaded into programs, and so must not use what ends the process without memory.
GUESTS = re.compile(r"core/recorder/|plugins/\w+/probe/")
# Only the rules for old captures may name a vendor's backend, API or call.
VENDORS = re.compile(
    r"(?i:nvidia|cuda|cupti|nvtx|nvml|nccl|opencl|i915|\brocm|vulkan|torch(?!run))"
    r"|\b(cl|cu|vk|hip)[A-Z]"
)
LEGACY = "core/analysis/legacy.c"


def layer_of(path: str) -> str:
    """The innermost layer that holds the file; a plugin's folder counts as one."""
    if path.startswith("plugins/"):
        return "/".join(path.split("/")[:2])
    return max((name for name in LAYERS if path.startswith(f"{name}/")), key=len, default="")


def included(path: Path, text: str) -> Iterator[str]:
    for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
        places = [os.path.normpath(folder / name) for folder in (path.parent, *ROOTS)]
        yield from [place for place in places if os.path.exists(place)][:1]


def may_include(source: str, header: str) -> bool:
    own, other = layer_of(source), layer_of(header)
    if GUESTS.match(source) and other == "lib/host":
        return False
    if own.startswith("plugins/"):
        return other == own or other.startswith("lib/")
    return other in LAYERS[: LAYERS.index(own) + 1]


def faults(path: Path) -> Iterator[str]:
    source, text = str(path), path.read_text()
    if not text.startswith("/*"):
        yield "does not open with a comment on what it is"
    if not layer_of(source):
        yield "is in no layer; add its folder to this script"
        return
    for header in included(path, text):
        if not may_include(source, header):
            yield f"must not include {header}"
    vendor = VENDORS.search(text)
    if vendor and source.startswith(("core/", "include/")) and source != LEGACY:
        yield f"names a vendor's {vendor[0]}"


os.chdir(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1])
ROOTS = (Path("core"), Path("lib"))
found = [
    f"{path}: {fault}"
    for top in ("include", "lib", "core", "plugins")
    for path in sorted(Path(top).rglob("*.[ch]"))
    for fault in faults(path)
]
sys.exit("\n".join(found) or None)
