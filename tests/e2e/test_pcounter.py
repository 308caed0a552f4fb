"""The counter unit of NV40 to GT21x: real libpciaccess on a faked sysfs, and a model behind it."""

import json
import os
import re
import resource
import runpy
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, CAPTURE, GPUPROF, SOURCE, compile_c, execute, named, wait_until, warned

pytestmark = pytest.mark.skipif(
    not (BUILD / "tests/pcounter/plugin/.libs/nvidia.so").exists(), reason="pcounter is not built"
)

MACHINE = runpy.run_path(str(SOURCE / "tests/pcounter/machine.py"))
Machine, WITH_ZERO = MACHINE["Machine"], MACHINE["WITH_ZERO"]
ADDRESS = "0000:41:00.0"
# The other sources must not reach a real card.
SHIPPED = [GPUPROF, "-s", "nvidia.nvml=/nonexistent", "-s", "nvidia.cuda=no"]
MODELLED = [*SHIPPED, "-s", f"core.plugin_path={BUILD}/tests/pcounter/plugin/.libs"]
DISCOVER = ["nvidia", "discover", ADDRESS]
POLL = ["nvidia", "poll", ADDRESS]
both_plugins = pytest.mark.parametrize("plugin", [MODELLED, SHIPPED], ids=["model", "shipped"])
both_swaps = pytest.mark.parametrize("chipset", ["G80", "G84"])


@pytest.fixture
def machine():
    return Machine("machine", BUILD)


def gpuprof(machine, *words, plugin=MODELLED, **options):
    return execute(*plugin, *words, env=machine.environment, **options)


def run_words(**settings):
    settings = {"pcounter": ADDRESS, "pcounter_period": "1ms"} | settings
    words = [word for key in settings for word in ("-s", f"nvidia.{key}={settings[key]}")]
    return [*words, "run", "-b", "nvidia", "-o", CAPTURE, "-f", "json=report.json"]


@contextmanager
def restored(card):
    before = card.state()
    yield
    assert card.state() == before
    assert not card.model.offences, hex(card.model.last_offence)


@contextmanager
def sampling(machine, card, **settings):
    """Profiles a program that lasts as long as the block."""
    words = [*MODELLED, *run_words(**settings), "sh", "-c", "echo ready; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with restored(card), subprocess.Popen(words, env=machine.environment, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
    assert process.returncode == 0


def await_swaps(card, domain, count):
    goal = card.model.swaps[domain] + count
    wait_until(lambda: card.model.swaps[domain] >= goal)


def sample(machine, card, domain, swaps=12, **settings):
    with sampling(machine, card, **settings):
        await_swaps(card, domain, swaps)
    return result()


def result():
    return json.loads(Path("report.json").read_text())


def figures(report, name):
    row = named(report["counters"], name)
    return row["min"], row["mean"], row["max"]


def samples(name):
    """Each sample's value and attribute, as a sink gets them."""
    if not Path("sinks").exists():
        compile_c(
            "sinks/samples.so",
            (SOURCE / "tests/pcounter/samples.c").read_text(),
            "-shared",
            "-fPIC",
        )
    text = execute(
        GPUPROF, "-s", "core.plugin_path=sinks", "report", "-f", "samples", CAPTURE
    ).stdout
    rows = [line.split(",") for line in text.splitlines()]
    return [(float(value), attribute) for label, value, attribute in rows if label == name]


def signals_in(text):
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    return {row[0]: tuple(int(part, 0) for part in row[1].split(":")) for row in rows}


# Discovery


@pytest.mark.parametrize("chipset", ["NV40", "G80", "G84", "GT215"])
def test_discovery_finds_every_planted_signal_and_no_other(chipset):
    def discover(seed):
        machine = Machine(f"machine{seed}", BUILD)
        card = machine.add(ADDRESS, chipset, seed)
        planted = card.plant()
        with restored(card):
            gpuprof(machine, *DISCOVER, "-o", f"{seed}.signals")
        assert (0, 0xFF) in planted.values()
        assert signals_in(Path(f"{seed}.signals").read_text()) == planted, seed

    # A sweep mostly sleeps.
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(discover, range(20)))


def test_sampling_reads_what_discovery_writes(machine):
    card = machine.add(ADDRESS, "NV44")
    card.model.wires[3][0x21].per_access[:] = card.model.wires[0][9].per_access[:] = (1, 0, 0, 0)
    card.model.wires[0][7].percent = 30
    card.model.stopped_clocks = 1 << 2
    Path("NV44.signals").write_text("mine")

    found = gpuprof(machine, "nvidia", "discover", "41:00.0")
    assert "swept 128 of 256 signals" in found.stderr
    assert found.stdout == Path("NV44.signals").read_text()
    assert signals_in(found.stdout) == {"MMIO_RD": (0, 9), "MMIO_RD.2": (3, 0x21)}
    assert "# noisy: 0:0x07\n# domain 2 gave no data for 256 signals\n" in found.stdout
    assert Path("NV44.signals.old").read_text() == "mine"

    card.model.wires[3][0x21].per_access[0], card.model.wires[3][0x21].percent = 0, 20
    report = sample(machine, card, 3, pcounter_files="NV44.signals")
    assert figures(report, "MMIO_RD.2")[1] == pytest.approx(20, abs=0.01)


def test_discovery_without_bar1_or_a_writable_file_still_prints(machine):
    card = machine.add(ADDRESS, "G84")
    card.model.wires[0][5].per_access[0] = 1
    card.model.wires[0][4].per_access[0] = card.model.wires[0][4].uneven = 1
    card.model.wires[0][6].per_access[2] = 1
    found = gpuprof(machine, *DISCOVER, "--no-bar1", "--repeats=2", "-o", "no/folder", status=1)
    assert "cannot write no/folder" in found.stderr
    assert signals_in(found.stdout) == {"MMIO_UNKNOWN": (0, 4), "MMIO_RD": (0, 5)}
    assert found.stdout.count(" or more") == 1
    assert card.model.memory_reads == card.model.memory_writes == 0


@both_plugins
def test_poll_prints_each_domain_and_writes_nothing(machine, plugin):
    card = machine.add(ADDRESS, "MCP79")
    card.model.wires[6][0xFF].percent = card.model.wires[6][0xF1].percent = 100
    card.set(0xA800 + 0x20 * 6 + 4 * 7, 1 << 31 | 1 << 17)
    with restored(card):
        grid = gpuprof(machine, *POLL, plugin=plugin).stdout
    assert re.findall(r"^domain (\d)", grid, re.M) == list("0123456")
    assert len(re.findall(r"^0x.0(?: +\.){16}$", grid, re.M)) == 7 * 16 - 1
    assert grid.splitlines()[-1].split() == ["0xf0", ".", "100", *"." * 13, "100"]
    assert card.model.writes == 0


# Sampling


@both_swaps
def test_a_scripted_load_gives_its_percentages(machine, chipset):
    card = machine.add(ADDRESS, chipset)
    idle = card.model.wires[1][{"G80": 0xC8, "G84": 0xBD}[chipset]]
    card.model.wires[4][0xFF].percent = 12
    script = [90, 25, 0, 100, 60]
    idle.percent = script[0]
    with sampling(machine, card, pcounter_signals="pgraph_idle, 4:255"):
        for idle.percent in script:
            await_swaps(card, 1, 4)

    report = result()
    assert figures(report, "4:0xff") == pytest.approx((12, 12, 12), abs=0.05)
    assert figures(report, "PGRAPH_IDLE")[::2] == (0, 100)
    assert not any(row["estimate"] for row in report["counters"])
    assert not warned(report, "pcounter")
    values = [round(value) for value, _ in samples("PGRAPH_IDLE")]
    assert list(dict.fromkeys(values)) == script
    assert re.search(
        r"4:0xff +NVIDIA G8. +% .* (12|11\.9)", execute(GPUPROF, "report", CAPTURE).stdout
    )


@both_swaps
def test_more_than_four_signals_take_turns_as_estimates(machine, chipset):
    card = machine.add(ADDRESS, chipset)
    for number in range(9):
        card.model.wires[2][number].percent = card.model.wires[3][number].percent = 10 + number
    chosen = [f"2:{number}" for number in range(9)] + [f"3:{number}" for number in range(4)]
    report = sample(machine, card, 3, pcounter_signals=",".join(chosen))
    periods = named(report["counters"], "domain 3 cycles")["samples"]
    for domain, number in (map(int, place.split(":")) for place in chosen):
        row = named(report["counters"], f"{domain}:{number:#04x}")
        assert (row["min"], row["max"]) == pytest.approx((10 + number,) * 2, abs=0.05)
        assert row["estimate"] == (domain == 2)
        assert row["samples"] == (periods if domain == 3 else len(range(number // 4, periods, 3)))


@both_swaps
def test_turns_in_one_domain_lose_no_counts_in_another(machine, chipset):
    card = machine.add(ADDRESS, chipset)
    card.model.wires[0][1].per_access[1] = 1
    sample(machine, card, 0, swaps=80, pcounter_signals="0:1 2:0 2:1 2:2 2:3 2:4")
    counted = sum(value for value, _ in samples("0:0x01 count"))
    # Only the writes that set the card up and restore it fall outside the samples.
    assert 0 < card.model.writes - counted < 90


@pytest.mark.parametrize("chipset", WITH_ZERO)
def test_no_signal_ends_a_period(machine, chipset):
    card = machine.add(ADDRESS, chipset)
    for domain, zero in card.zeros:
        for number in set(range(256)) - {zero}:
            card.model.wires[domain][number].percent = 50
    names = [f"{domain}:0x00" for domain, _ in card.zeros]
    report = sample(machine, card, 0, swaps=4, pcounter_signals=",".join(names))
    assert [figures(report, name)[1] for name in names] == pytest.approx([50] * len(names), abs=0.1)
    assert len(names) == card.model.domains and not warned(report, "domain")


def test_large_saturated_and_empty_periods(machine):
    card = machine.add(ADDRESS, "GT215")
    card.model.period_cycles[:3] = [4_000_000_000, 6_000_000_000, 6_000_000_000]
    card.model.stopped_clocks, card.model.foreign_swaps = 1 << 3, 1 << 4
    for domain, percent in enumerate([75, 75, 10, 75, 75]):
        card.model.wires[domain][0].percent = percent
    report = sample(machine, card, 0, pcounter_signals="0:0 1:0 2:0 3:0 4:0")
    rows = {row["name"]: (row["max"], row["estimate"]) for row in report["counters"]}

    assert (rows["0:0x00"], rows["0:0x00 count"]) == ((75, False), (3e9, False))
    assert rows["domain 0 cycles"] == (4e9, False)
    assert (rows["1:0x00"], rows["1:0x00 count"]) == ((None, True), (0xFFFFFFFF, True))
    assert (rows["2:0x00"], rows["2:0x00 count"]) == ((None, True), (6e8, False))
    assert set(samples("1:0x00 count")) == {(0xFFFFFFFF, "saturated")}
    assert set(samples("2:0x00 count")) == {(6e8, "")}
    assert rows["3:0x00"] == rows["3:0x00 count"] == (None, False)
    assert rows["4:0x00"] == (pytest.approx(75, abs=0.05), True)
    assert warned(report, "domain 1 saturated") and warned(
        report, "domain 3 has samples with no data"
    )
    assert warned(report, "domain 4 has estimates") and not warned(report, "domain 0")


def test_sampling_outlasts_a_driver_that_starts_and_resets_the_card(machine):
    card = machine.add(ADDRESS, "G80")
    card.model.wires[1][0xC8].percent = 40
    card.set(0x200, 0)
    with sampling(machine, card):
        writes = card.model.writes
        wait_until(lambda: card.model.writes > writes + 100)
        assert not any(card.model.swaps) and not card.model.offences
        card.set(0x200, 0x11111)
        await_swaps(card, 1, 3)
        card.set(0xA7C4, 0)
        await_swaps(card, 1, 3)
        card.set(0x200, 0)
        writes = card.model.writes
        wait_until(lambda: card.model.writes > writes + 100)
        # The engine may have gone off between the sampler's look at it and its pulse.
        card.model.offences = 0
    assert warned(result(), "graphics engine off")
    assert figures(result(), "PGRAPH_IDLE")[2] == pytest.approx(40, abs=0.05)


def test_a_signal_file_as_people_save_it_overrides_the_installed_one(machine):
    card = machine.add(ADDRESS, "G84")
    card.model.wires[2][10].percent = 50
    Path("a").write_bytes(b"\xef\xbb\xbf  PGRAPH_IDLE\t2:010  g80, G84 # moved\r\n\r\nX 0:1 G92")
    Path("b").write_text("PGRAPH_ALIAS 2:0XA G84")
    report = sample(machine, card, 2, pcounter_files="a:b", pcounter_signals="PGRAPH_*")
    means = {row["name"]: round(row["mean"]) for row in report["counters"] if row["unit"] == "%"}
    assert means == {"PGRAPH_IDLE": 50, "PGRAPH_ALIAS": 50, "PGRAPH_INTR": 0}


@pytest.mark.parametrize(
    "settings, lines, complaint",
    [
        ({"pcounter": "41:00.1"}, "", "no NVIDIA card at '41:00.1'"),
        ({"pcounter": "1:41:00.0"}, "", "no NVIDIA card"),
        ({"pcounter_period": "0ms"}, "", "at least 100us"),
        ({"pcounter_signals": "IDEL"}, "IDLE 1:2 NV40", "no signal named 'IDEL'.*Known: IDLE"),
        ({"pcounter_signals": "5:0"}, "", "those of NV40 are 0 to 4"),
        ({"pcounter_signals": "0:256"}, "", "'0:256' is not DOMAIN:NUMBER"),
        ({"pcounter_files": "absent"}, "", "absent: No such file"),
        ({"pcounter_files": "."}, "", "Is a directory"),
        ({}, "", "no signal of NV40 is known by name"),
        ({}, "\nA 0:1", "mine:2: expected NAME"),
        ({}, "A 0:-1 NV40", "mine:1: '0:-1' is not DOMAIN:NUMBER"),
        ({}, "A 0:1 G85", "'G85' is not a chipset"),
        ({}, "A\0 ", "mine:1: this is not text"),
    ],
)
def test_a_bad_setting_stops_the_run_before_any_write(machine, settings, lines, complaint):
    card = machine.add(ADDRESS, "NV40")
    Path("mine").write_text(lines)
    words = run_words(**{"pcounter_files": "mine"} | settings)
    assert re.search(complaint, gpuprof(machine, *words, "touch", "ran", status=125).stderr)
    assert card.model.writes == 0 and not Path("ran").exists()


def test_under_auto_an_absent_card_is_a_note(machine):
    card = machine.add(ADDRESS, "NV40")
    result = gpuprof(machine, "-s", "nvidia.pcounter=0000:7f:00.0", "run", "touch", "ran")
    assert "there is no NVIDIA card at" in result.stderr and "error" not in result.stderr
    assert card.model.writes == 0 and Path("ran").exists()


@pytest.mark.parametrize(
    "words", [DISCOVER[:2], DISCOVER + ["--repeats", "1"], DISCOVER + ["-o"], POLL + ["-x"]]
)
def test_wrong_usage(machine, words):
    assert "--help" in gpuprof(machine, *words, status=2).stderr


# Restoring


def no_core_dump():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("chipset", ["NV40", "G80", "G84", "GT215"])
def test_sigint_in_mid_sweep_restores_the_registers(machine, chipset):
    card = machine.add(ADDRESS, chipset)
    words, before = [*MODELLED, *DISCOVER, "--repeats", "1000"], card.state()
    with restored(card):
        process = subprocess.Popen(words, env=machine.environment, preexec_fn=no_core_dump)
        wait_until(lambda: card.model.memory_writes > 1000)
        changed = card.state() != before
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT and changed
    assert not list(Path().glob("*.signals"))


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "PIPE", "ABRT"])
@pytest.mark.parametrize("write", [1, 5, 56, 300])
def test_a_signal_at_any_write_restores_the_registers(machine, name, write):
    card = machine.add(ADDRESS, "NV40")
    card.model.signal, card.model.signal_at_write = signal.Signals["SIG" + name], write
    with restored(card):
        gpuprof(machine, *DISCOVER, status=-card.model.signal, preexec_fn=no_core_dump)


def test_a_sampler_that_crashes_restores_the_registers(machine):
    card = machine.add(ADDRESS, "G84")
    card.model.signal, card.model.signal_at_write = signal.SIGABRT, 20
    with restored(card):
        gpuprof(machine, *run_words(), "true", preexec_fn=no_core_dump)
    assert warned(result(), "sampler died")


def test_the_sampler_restores_the_registers_when_gpuprof_is_killed(machine):
    card = machine.add(ADDRESS, "G84")
    before = card.state()
    gpuprof(machine, *run_words(), "sh", "-c", "kill -KILL $PPID", status=-signal.SIGKILL)
    wait_until(lambda: card.state() == before)
    assert card.model.writes


@both_plugins
def test_a_card_that_does_not_count_is_an_error_and_is_restored(machine, plugin):
    card = machine.add(ADDRESS, "G80")
    card.model.stopped_clocks = 1
    # A plain file keeps what is written to the write-only acknowledgements.
    for domain in range(5):
        card.set(0xA7E0 + 4 * domain, 1)
    with restored(card):
        assert "does not count" in gpuprof(machine, *DISCOVER, plugin=plugin, status=1).stderr


def test_a_card_that_stops_answering_is_an_error(machine):
    card = machine.add(ADDRESS, "G84")
    card.model.dead_at_write = 500
    with restored(card):
        assert "stopped answering" in gpuprof(machine, *DISCOVER, status=1).stderr


# Refusing


def refuse(machine, card, complaint, plugin=MODELLED):
    """Every way in is refused, and neither of the card's files is written to."""
    files = [card.folder / "resource0", card.folder / "resource1", card.folder / "config"]
    for file in files:
        os.utime(file, (1, 1))
    with restored(card):
        for words, status in (DISCOVER, 1), (POLL, 1), (run_words() + ["true"], 125):
            assert complaint in gpuprof(machine, *words, plugin=plugin, status=status).stderr
    assert card.model.writes == 0 and all(file.stat().st_mtime == 1 for file in files)


@both_plugins
def test_a_bound_card_is_refused_before_any_mapping(machine, plugin):
    card = machine.add(ADDRESS, "G84", driver="nouveau")
    refuse(machine, card, "bound to the driver nouveau", plugin)
    assert card.model.reads == 0
    (card.folder / "resource0").unlink()
    assert "nouveau" in gpuprof(machine, *POLL, plugin=plugin, status=1).stderr


@both_plugins
@pytest.mark.parametrize("chipset", [0x180, 0x184, 0xC0, 0x4E, 0x34], ids=hex)
def test_hopper_and_other_chipsets_are_refused_with_no_write(machine, plugin, chipset):
    card = machine.add(ADDRESS, chipset, kind=0x030200)
    refuse(machine, card, f"has chipset {chipset:#x}", plugin)


@pytest.mark.parametrize(
    "offset, value, complaint", [(0, 0xFFFFFFFF, "does not answer"), (4, 0x01000001, "big-endian")]
)
def test_a_card_that_cannot_be_read_is_refused(machine, offset, value, complaint):
    card = machine.add(ADDRESS, "G84")
    card.set(offset, value)
    refuse(machine, card, complaint)


@pytest.mark.parametrize(
    "offset, value, complaint", [(0x200, 0, "engine of"), (0xA7C8, 2, "record mode")]
)
def test_discovery_does_nothing_that_cannot_be_undone(machine, offset, value, complaint):
    card = machine.add(ADDRESS, "G80")
    card.set(offset, value)
    assert complaint in gpuprof(machine, *DISCOVER, status=1).stderr
    assert card.model.writes == 0


def test_a_disabled_card_is_refused(machine):
    refuse(machine, machine.add(ADDRESS, "G84", on=False), f"{ADDRESS}/enable")


def test_lockdown_is_explained(machine):
    card = machine.add(ADDRESS, "G84")
    machine.lock_down("none [integrity] confidentiality")
    refuse(machine, card, "kernel lockdown (integrity)")
    machine.lock_down("[none] integrity confidentiality")
    gpuprof(machine, *POLL)


def test_missing_privilege_is_explained(machine):
    card = machine.add(ADDRESS, "G84")
    (card.folder / "resource0").chmod(0)
    ordinary = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    refuse(machine, card, "only root may", ordinary * (os.getuid() == 0) + SHIPPED)


def test_two_runs_cannot_share_a_card(machine):
    card = machine.add(ADDRESS, "G84")
    with sampling(machine, card):
        assert "another gpuprof" in gpuprof(machine, *DISCOVER, status=1).stderr


def test_no_card_is_mapped_unless_it_is_named(machine):
    unnamed = machine.add("0000:01:00.0", "G84")
    machine.add("0000:01:00.1", "G84", kind=0x040300)
    machine.add("0000:02:00.0", "G84", vendor=0x8086)
    machine.add("10000:03:00.0", 0x180, kind=0x030200, driver="nvidia")

    listed = gpuprof(machine, "list", "devices", status=None).stdout
    assert re.findall(r"pcounter = (\S+) .*10de:0402, (no driver|bound to nvidia)", listed) == [
        ("0000:01:00.0", "no driver"),
        ("10000:03:00.0", "bound to nvidia"),
    ]
    gpuprof(machine, "run", "-o", CAPTURE, "true")
    assert unnamed.model.reads == unnamed.model.writes == 0

    machine.add(ADDRESS, "G84")
    (unnamed.folder / "resource0").unlink()
    gpuprof(machine, "nvidia", "poll", "00000000:41:00.0", plugin=SHIPPED)
