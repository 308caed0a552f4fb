"""The sink for Prometheus, judged by promtool and by Prometheus itself, all on loopback."""

import functools
import json
import os
import re
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CAPTURE,
    LATE,
    MARKER,
    SERVICE,
    SOURCE,
    USERS_ENVIRONMENT,
    execute,
    gpuprof,
    named,
    report,
    start,
    wait_until,
)

if not (BUILD / "plugins/.libs/prometheus.so").exists():
    pytest.skip("the Prometheus sink is not built", allow_module_level=True)

LABEL = r'(\w+)="((?:[^"\\]|\\.)*)"'


@functools.cache
def program(name):
    found = execute(
        SOURCE / "scripts/unpack-prometheus", "--find", status=None, env=USERS_ENVIRONMENT
    )
    if found.returncode:
        pytest.skip(found.stderr.strip())
    return Path(found.stdout.strip()) / name


def checked(text):
    """It must parse, and follow the rules for names."""
    result = execute(program("promtool"), "check", "metrics", input=text)
    assert not result.stdout + result.stderr
    series = [line.rsplit(" ", 1)[0] for line in text.split("\n") if line.startswith("gpuprof")]
    assert len(series) == len(set(series))
    return text


def values(text, name, label="program"):
    """The series of one metric, by the value of one label."""
    return {
        json.loads('"' + dict(re.findall(LABEL, labels)).get(label, "") + '"'): float(value)
        for labels, value in re.findall(rf"^gpuprof_{name}{{(.*)}} (\S+)$", text, re.M)
    }


def metrics(*words, capture=CAPTURE):
    return checked(gpuprof(*words, "report", "-f", "prometheus", capture).stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def get(port, path="/metrics", **options):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(f"http://127.0.0.1:{port}{path}", **options)) as reply:
        return reply.read().decode()


def serve(port, *words):
    words = ["--every", "100ms", "-f", "prometheus", "-s", f"prometheus.listen={port}", *words]
    return start(*words, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def query(port, expression, label):
    try:
        reply = get(port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
    except (urllib.error.URLError, ConnectionError):
        return {}
    rows = json.loads(reply)["data"]["result"]
    return {row["metric"][label]: float(row["value"][1]) for row in rows}


@pytest.mark.skipif(not SERVICE.exists(), reason="the OpenCL programs are not built")
def test_prometheus_scrapes_a_run_and_returns_its_counts():
    binary, port, name = program("prometheus"), free_port(), 'a "step"\\\n日本'
    job = {"job_name": "gpu", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    settings = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}
    Path("prometheus.yml").write_text(json.dumps(settings))
    with serve(port, SERVICE, 100, 2, name) as run:
        web = free_port()
        server = subprocess.Popen(
            [binary, "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
            + [f"--web.listen-address=127.0.0.1:{web}"]
        )
        try:
            for steps in 100, 200:
                launches = {"tick": 4 * steps, "tock": steps}
                wait_until(
                    lambda: query(web, "gpuprof_kernel_launches_total", "kernel") == launches
                )
                wait_until(lambda: query(web, "gpuprof_ranges_total", "range") == {name: steps})
                sizes = query(web, "gpuprof_transfer_bytes_total", "direction")
                assert sizes == {"h2d": 1024 * steps}
                if steps == 100:
                    print(file=run.stdin, flush=True)
            seconds = query(web, "gpuprof_kernel_seconds_total", "kernel")
            resets = query(web, "resets(gpuprof_kernel_seconds_total[1h])", "kernel")
            assert resets == {"tick": 0, "tock": 0}
            checked(get(port))
        finally:
            server.kill()
            server.wait()
        assert run.communicate()[1] == ""
    assert round(seconds["tick"] * 1e9) == named(report()["tally"], "tick")["total_ns"]


def test_it_listens_on_loopback_and_answers_only_for_metrics():
    port = free_port()
    with serve(port, MARKER, "await") as run:
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        ours = [row[1] for row in sockets if row[1].endswith(f":{port:04X}") and row[3] == "0A"]
        assert ours == [f"0100007F:{port:04X}"]
        wait_until(lambda: values(get(port), "running") == {"marker": 1})
        gpuprof("ctl", run.pid, "pause")
        wait_until(lambda: values(get(port), "paused") == {"marker": 1})
        for code, options in (404, {"path": "/"}), (405, {"method": "DELETE"}):
            with pytest.raises(urllib.error.HTTPError, match=str(code)):
                get(port, **options)
        words = ["--every", "1s", "-f", "prometheus", "-s", f"prometheus.listen=127.0.0.1:{port}"]
        said = gpuprof("run", *words, "touch", "started", status=125).stderr
        assert "Address already in use" in said and not Path("started").exists()
        run.communicate("\n")


def test_several_outputs_share_the_server():
    port, files = free_port(), [Path("a.prom"), Path("b.prom")]
    with serve(port, "-f", files[0], "-f", files[1], MARKER, "ranges", 1, "await") as run:
        wait_until(lambda: values(get(port), "running") == {"marker": 1})
        assert run.communicate("\n") == ("", "")
    assert [values(file.read_text(), "running") for file in files] == [{"marker": 0}] * 2


def test_the_counters_in_a_file_only_grow_and_end_with_the_whole_run():
    seen = []

    def has_grown():
        text = Path("run.prom").read_text() if Path("run.prom").exists() else ""
        seen.append(values(text, "kernel_launches_total", "kernel").get("k", 0))
        return seen[-1] > 0

    words = ["--every", "100ms", "-f", "run.prom", LATE, 200, 400, "k"]
    with start(*words, stdin=subprocess.PIPE) as run:
        wait_until(has_grown)
        run.stdin.close()
        wait_until(lambda: has_grown() and run.poll() is not None)
    text = checked(Path("run.prom").read_text())
    assert seen == sorted(seen) and seen[0] < 200
    assert values(text, "kernel_launches_total", "kernel") == {"k": 200}
    assert values(text, "kernel_seconds_total", "kernel") == {"k": 0.6}
    assert values(text, "device_busy_seconds_total", "device") == pytest.approx({"Model": 0.6})
    assert values(text, "running") == {"late": 0}
    assert round(values(text, "observed_seconds_total")["late"] * 1e9) == report()["run"]["wall_ns"]


def test_a_call_that_outlasts_windows_is_not_idle_time(monkeypatch):
    def is_blocked_for_a_window():
        text = Path("run.prom").read_text() if Path("run.prom").exists() else ""
        counted = values(text, "kernel_launches_total", "kernel") == {"k": 1}
        return counted and not values(text, "device_busy_ratio", "device")

    monkeypatch.setenv("BLOCKS", "1")
    with start("--every", "100ms", "-f", "run.prom", LATE, 1, 0, "k", stdin=subprocess.PIPE) as run:
        wait_until(is_blocked_for_a_window)
        run.stdin.close()
    busy = values(Path("run.prom").read_text(), "device_busy_seconds_total", "device")
    assert busy == pytest.approx({"Model": report()["devices"][0]["busy_ns"] / 1e9})


def test_a_window_whose_file_cannot_be_made_still_counts():
    Path("folder").mkdir()
    words = ["--every", "100ms", "-f", "folder/run.prom", "-f", "json=last.json", MARKER, "await"]
    words += ["push", "a", "pop", "await"]
    with start(*words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        Path("folder").rename("away")
        print(file=run.stdin, flush=True)
        assert "cannot write folder/run.prom" in run.stderr.readline()
        gone_ns = report()["run"]["wall_ns"] + 100_000_000
        wait_until(lambda: Path("last.json").exists())
        wait_until(lambda: json.loads(Path("last.json").read_text())["run"]["to_ns"] > gone_ns)
        Path("away").rename("folder")
        assert "cannot write" not in run.communicate("\n")[1]
    assert run.returncode == 125
    assert values(Path("folder/run.prom").read_text(), "ranges_total", "range") == {"a": 1}


def test_labels_are_bounded_and_stay_text():
    long = "x" * 5000
    names = ['"} 1\nforged{a="', "\\", "\x1b[2J", "\udcff", "\udcfe", long + "a", long + "b", ""]
    gpuprof("run", "-o", CAPTURE, LATE, 3, 0, *names, input="\n")
    launches = values(metrics(), "kernel_launches_total", "kernel")
    assert [launches.pop(name) for name in (names[0], "\\", "\ufffd[2J", "")] == [3, 3, 3, 3]
    assert launches.pop("\ufffd") == 6
    assert [len(name) for name in launches] == [211, 211]

    words = ["--every", "100ms", "-f", "run.prom", "-s", "prometheus.max_names=5"]
    gpuprof("run", *words, MARKER, "names", 50, "sleep", 500, "names", 2000)
    ranges = values(checked(Path("run.prom").read_text()), "ranges_total", "range")
    assert len(ranges) == 6 and sum(ranges.values()) == 2050 and ranges["(others)"] == 2040


def test_an_estimate_is_labelled_and_has_its_bounds():
    capture = SOURCE / "tests/frozen/format-1-budget/budget.gpuprof"
    text = metrics(capture=capture)
    row = next(row for row in report(capture=capture)["tally"] if row["total_low_ns"])
    for metric, column in ("", "total_ns"), ("_low", "total_low_ns"), ("_high", "total_high_ns"):
        series = f'kernel="{row["name"]}",estimate="true"}} {row[column] / 1e9}\n'
        assert re.search(f"gpuprof_kernel{metric}_seconds_total.*{re.escape(series)}", text)


def test_the_step_findings_lines_and_telemetry_of_real_runs():
    capture = SOURCE / "tests/analysis/tutorial/slow.gpuprof"
    text, whole = metrics(capture=capture), report(capture=capture)
    assert list(values(text, "step_seconds").values()) == [whole["iterations"]["steady_ns"] / 1e9]
    assert set(values(text, "finding", "id")) == {row["id"] for row in whole["findings"]}
    line = max(whole["code"], key=lambda row: row["idle_ns"])
    assert values(text, "line_idle_seconds_total", "line")[line["place"]] == line["idle_ns"] / 1e9
    assert values(text, "line_device_seconds_total", "line") == {
        row["place"]: (row["kernel_ns"] + row["transfer_ns"]) / 1e9
        for row in whole["code"]
        if row["kernel_ns"] + row["transfer_ns"] + row["idle_ns"]
    }
    capture = SOURCE / "tests/frozen/format-1-cuda/cuda.gpuprof"
    clock = named(report(capture=capture)["counters"], "sm_clock")["mean"]
    assert values(metrics(capture=capture), "signal_hertz", "signal")["sm_clock"] == clock * 1e6


def test_the_user_and_the_rank_add_labels():
    capture = SOURCE / "tests/frozen/format-1-ranks/ranks.1.gpuprof"
    text = metrics("-s", "prometheus.labels=team = vision, program=mine", capture=capture)
    assert 'gpuprof_running{team="vision",program="mine",rank="1"} 0\n' in text


def test_a_rank_has_its_label_before_it_has_recorded_anything():
    job = os.environ | {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}
    gpuprof("run", "--every", "100ms", "-f", "run.prom", "sleep", 0.5, env=job)
    assert values(Path("run.3.prom").read_text(), "running", "rank") == {"3": 0}


@pytest.mark.parametrize(
    "setting, complaint",
    [
        ("listen=70000", "is not a port"),
        ("listen=[:1", "is not a port"),
        ("labels=team", "is not NAME=VALUE"),
        ("labels=a-b=c", "is not a name that Prometheus allows"),
        ("labels=kernel=c", "have already"),
    ],
)
@pytest.mark.parametrize("every", [["--every", "1s"], []])
def test_a_bad_setting_is_refused_before_the_program_starts(setting, complaint, every):
    words = [*every, "-f", "prometheus", "-s", f"prometheus.{setting}"]
    assert complaint in gpuprof("run", *words, "touch", "started", status=125).stderr
    assert not Path("started").exists()


def test_a_flag_for_a_format_that_is_not_written_gets_a_warning():
    words = ["run", "--every", "1s", "-s", "prometheus.listen=9464", "--table", "ranges", "true"]
    [warning] = [line for line in gpuprof(*words).stderr.splitlines() if "no effect" in line]
    assert "prometheus.listen" in warning and "without -f prometheus" in warning
    chosen = gpuprof("run", "-f", "run.prom", "-s", "prometheus.max_names=5", "true")
    assert "no effect" not in chosen.stderr
