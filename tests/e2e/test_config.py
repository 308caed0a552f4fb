"""INI files as people save them, and what is said about wrong ones."""

import os
import re
from pathlib import Path

import pytest
from harness import SOURCE, STRANGER, gpuprof

CLEAN = "[stranger]\ngreeting = hi there\nloud = yes\nbuffer = 2M\n"


def greet(contents, *flags, status=5):
    Path("lab.ini").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return gpuprof(*STRANGER, "-c", "lab.ini", *flags, "stranger", "greet", status=status)


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\n  \t"),
        CLEAN.replace(" = ", "\u00a0=\u00a0"),
        CLEAN.replace("[stranger]", "[ Stranger ]").replace("loud", "LOUD"),
        CLEAN.replace("hi there", '"hi there"').replace("yes", "'On'"),
        CLEAN.replace("hi there", "\u201chi there\u201d").replace("yes", "TRUE"),
        CLEAN.replace("\n", " ; a comment = x\n"),
        CLEAN.replace("hi there", '"hi there" # it is "quoted"'),
        "; " + "long = " * 5000 + "\n" + CLEAN.replace("yes", " " * 999 + "yes # " + "x" * 999),
        "# caf\xe9\n".encode("latin-1") + CLEAN.encode(),
    ],
    ids=lambda contents: ascii(contents)[:50],
)
def test_saved_files_read_like_a_clean_one(contents):
    assert greet(contents).stdout == "greet 1 hi there 1 2097152\n"


@pytest.mark.parametrize(
    "written, meant",
    [
        ('"a ; b # c"', "a ; b # c"),
        ("a#b;c=d:e", "a#b;c=d:e"),
        ("it's", "it's"),
        ('"a", "b" ,"c" ; three', "a,b,c"),
        ("y" * 9000, "y" * 9000),
        ("", "hello"),
    ],
    ids=lambda text: text[:12],
)
def test_values_arrive_whole(written, meant):
    assert greet(f"[stranger]\ngreeting = {written}\n").stdout == f"greet 1 {meant} 0 1024\n"


@pytest.mark.parametrize(
    "contents, message",
    [
        (
            "[core]\n\nbackend = auto\n",
            "lab.ini:3: [core] has no key 'backend'; did you mean 'backends'?",
        ),
        (
            "[stranger]\nmode = crashs\n",
            "lab.ini:2: [stranger] mode: 'crashs' is not valid; did you mean 'crashes'?",
        ),
        (
            "[stranger]\nloud = yse\n",
            "lab.ini:2: [stranger] loud: 'yse' is not valid; did you mean 'yes'?",
        ),
        ("[pipeline]\nfrom = 200\n", "did you mean '200ms'?"),
        (
            "[pipline]\nfrom = 1s\n",
            "lab.ini:2: there is no section [pipline]; did you mean 'pipeline'?",
        ),
        ("sinks = text\n", "lab.ini:1: 'sinks' comes before any section"),
        ("[core]\nsinks text\n", "lab.ini:2: expected [section], key = value"),
        ('[core]\nsinks = "text\n', "lab.ini:2: the value of 'sinks' has no closing quote"),
        ("[core]\0\n", "lab.ini is not a text file"),
    ],
)
def test_mistakes_name_file_line_and_the_nearest_choice(contents, message):
    assert message in greet(contents, status=1).stderr


def test_wrong_plugin_names_point_at_their_line():
    Path("lab.ini").write_text("[core]\nsinks = text, cvs\n")
    assert re.search(
        "lab.ini:2: .*'cvs'.*did you mean 'csv'",
        gpuprof("-c", "lab.ini", "run", "true", status=125).stderr,
    )


def test_a_section_of_a_plugin_that_is_not_installed_is_only_a_warning():
    assert "lab.ini:2: [othervendor] is ignored" in greet("[othervendor]\nkey = 1\n").stderr


def test_later_wins_and_the_current_folder_is_not_read():
    os.makedirs("xdg/gpuprof")
    Path("xdg/gpuprof/gpuprof.ini").write_text(
        "[stranger]\ngreeting = user\nloud = yes\nbuffer = 1\n"
    )
    Path("gpuprof.ini").write_text("not an INI file")
    assert (
        greet("[stranger]\ngreeting = file\nbuffer = 2\n", "-s", "Stranger.Buffer=3").stdout
        == "greet 1 file 1 3\n"
    )
    gpuprof(*STRANGER, "-s", "core.capture=set", "run", "-o", "flag", "true")
    assert os.path.exists("flag") and not os.path.exists("set")


def test_plugin_path_is_relative_to_its_file():
    os.mkdir("conf")
    os.symlink(STRANGER[1].split("=")[1], "conf/plugins")
    Path("conf/lab.ini").write_text((SOURCE / "conf/lab.ini").read_text())
    assert "stranger" in gpuprof("-c", "conf/lab.ini", "list").stdout


def test_listed_options_read_back_and_are_all_documented():
    listing = gpuprof("list", "options").stdout
    Path("lab.ini").write_text(listing)
    again = gpuprof("-c", "lab.ini", "list", "options").stdout
    assert re.sub(r"lab\.ini:\d+", "the default", again) == listing
    manual = "".join(page.read_text() for page in SOURCE.glob("docs/*.md"))
    keys = re.findall(r"^(?:; )?(\w+) =", listing, re.MULTILINE)
    assert len(keys) > 10 and [key for key in keys if f"`{key}`" not in manual] == []
