"""The check that holds the source tree to its layers."""

import sys

import pytest
from harness import SOURCE, execute

CHECK = [sys.executable, SOURCE / "scripts/layout.py"]


@pytest.mark.parametrize(
    "path, text, fault",
    [
        ("core/spool/new.c", '/**/\n#include "cli/cli.h"', "must not include core/cli/cli.h"),
        ("plugins/i915/new.c", '/**/\n#include "base/log.h"', "must not include core/base/log.h"),
        ("core/recorder/new.c", '/**/\n#include "host/map.h"', "must not include lib/host/map.h"),
        ("core/run/new.c", "/* Waits in clFinish. */", "names a vendor's clF"),
        ("include/gpuprof/new.h", "/* As NVML does. */", "names a vendor's NVML"),
        ("lib/host/new.c", "int x;", "does not open with a comment on what it is"),
    ],
)
def test_a_file_out_of_place_is_the_only_fault(path, text, fault):
    for top in ("include", "lib", "core", "plugins"):
        execute("cp", "-r", "--no-preserve=mode", SOURCE / top, top)
    with open(path, "w") as file:
        file.write(text)
    assert execute(*CHECK, ".", status=1).stderr == f"{path}: {fault}\n"
