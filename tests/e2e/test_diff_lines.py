"""Which line's time changed between two runs."""

import csv
import json
import re

from harness import gpuprof
from scenes import Scene

MS = 10**6


def run(path, *lines, file="/src/train.py", pause_ns=3000):
    """Each line is its number, its text and its kernel's time. It runs three times."""
    scene, at = Scene(), 0
    stacks = [scene.stack(("step", file, number, text)) for number, text, _ in lines]
    for stack, (_, _, ns) in list(zip(stacks, lines)) * 3:
        scene.launch("k", at + pause_ns - 3000, at + pause_ns, ns, stack=stack)
        at += pause_ns + ns
    return scene.write(path)


def compared(*captures):
    return json.loads(gpuprof("diff", "-f", "json", *captures).stdout)


def pairs(*captures):
    rows = compared(*captures)["diff_lines"]
    return {(row["old_line"], row["new_line"]): row["status"] for row in rows}


def test_a_line_that_moved_is_matched_by_its_text_in_every_format():
    old = run("old", (10, "a()", MS), (11, "b()", 2 * MS), (12, "gone()", MS))
    lines = (5, "fresh()", 2 * MS), (11, "a()", 9 * MS), (12, "b()", 2 * MS)
    new = run("new", *lines, file="/another/checkout/train.py")
    rows = compared(old, new)["diff_lines"]
    assert [(r["text"], r["status"], r["device_change_ns"], r["notable"]) for r in rows] == [
        ("a()", "moved", 24 * MS, True),
        ("fresh()", "added", 6 * MS, True),
        ("gone()", "removed", -3 * MS, True),
        ("b()", "moved", 0, False),
    ]
    assert (rows[0]["old_line"], rows[0]["new_line"], rows[0]["place"]) == (10, 11, "train.py:11")
    assert (rows[2]["old_launches"], rows[2]["new_launches"]) == (3, 0)
    text = gpuprof("diff", old, new).stdout
    assert re.search(r"^train.py:11 +27.0 ms +\+24.0 ms .* a\(\)$", text, re.M)
    assert re.search(r"^train.py:12 +removed +-3.00 ms .* gone\(\)$", text, re.M)
    assert "b()" not in text
    lines = gpuprof("diff", "-f", "csv", "--table", "diff_lines", old, new).stdout.splitlines()
    assert [row["text"] for row in csv.DictReader(lines)] == [row["text"] for row in rows]


def test_equal_lines_keep_their_order_and_an_edited_one_follows_its_neighbour():
    old = run("old", (1, "f(1)", MS), (2, "go()", MS), (3, "go()", MS), (4, "g(1)", MS))
    new = run("new", (2, "f(2)", MS), (3, "go()", MS), (4, "go()", MS), (5, "g(2)", MS))
    assert pairs(old, new) == {(1, 2): "edited", (2, 3): "moved", (3, 4): "moved", (4, 5): "edited"}
    more = run("more", (1, "go()", MS), (2, "f(1)", MS), (3, "go()", MS), (4, "go()", MS))
    assert pairs(old, more) == {
        (None, 1): "added",
        (1, 2): "moved",
        (2, 3): "moved",
        (3, 4): "moved",
        (4, None): "removed",
    }


def test_without_text_the_number_decides():
    old, new = run("old", (1, "", MS), (2, "", MS)), run("new", (2, "", MS), (3, "", MS))
    assert pairs(old, new) == {(1, None): "removed", (2, 2): "kept", (None, 3): "added"}


def test_a_change_of_idle_time_shows_unless_it_is_not_known():
    old, new = run("old", (1, "a()", MS)), run("new", (1, "a()", MS), pause_ns=MS + 3000)
    [row] = compared(old, new)["diff_lines"]
    assert (row["idle_change_ns"], row["device_change_ns"], row["notable"]) == (2 * MS, 0, True)
    [row] = compared("--match", "k", old, new)["diff_lines"]
    assert (row["idle_change_ns"], row["old_idle_ns"], row["notable"]) == (None, None, False)
    assert "Changed lines" not in gpuprof("diff", old, old).stdout


def test_a_run_without_stacks_gets_no_lines():
    scene = Scene()
    scene.launch("k", 0, 3000, MS)
    bare, lined = scene.write("bare"), run("lined", (1, "a()", MS))
    for captures in [(bare, bare), (bare, lined), (lined, bare)]:
        assert set(compared(*captures)) == {"schema", "comparison", "diff", "warnings"}
        assert "Changed lines" not in gpuprof("diff", *captures).stdout
