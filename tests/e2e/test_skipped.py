"""A run of the tests names what it skipped, and why."""

import os
import re
import sys
from pathlib import Path

from harness import SOURCE, execute


def skipped():
    return execute(SOURCE / "scripts/skipped", ".").stdout


def test_a_build_without_a_part_names_it_and_its_tests():
    assert "did not run to their end" in skipped()
    Path("not-built.txt").write_text("  printf  (disabled)\n")
    tests = SOURCE / "tests/e2e/test_printf_decode.py"
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-n1", tests]
    output = execute(*pytest, env=os.environ | {"GPUPROF_BUILD": os.getcwd()}).stdout
    count = re.search(r"(\d+) skipped", output)[1]
    assert skipped().splitlines()[1:] == [
        "These parts were not built, so nothing tested them:",
        "  printf  (disabled)",
        "These tests were skipped:",
        f"  {count:>3} of test_printf_decode.py: the printf backend is not built",
    ]
