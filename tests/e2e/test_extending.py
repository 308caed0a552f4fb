"""What a vendor can add without touching the core: analysers, roles and several samplers."""

import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CAPTURE,
    MARKER,
    SOURCE,
    WORKLOAD,
    compile_c,
    execute,
    gpuprof,
    profile,
    report,
    table,
    warned,
)

FOLDER = BUILD / "tests/plugins/vendor/.libs"
VENDOR = ["-s", f"core.plugin_path={FOLDER}"]
MARKUP = "<b>\033[31m"


def vendor(**settings):
    return [*VENDOR, *(f"-svendor.{key}={value}" for key, value in settings.items())]


def sampled(result):
    return {row["name"]: row["max"] for row in result["counters"]}


def test_an_analysers_table_and_finding_reach_every_sink():
    result = profile(*VENDOR, "-b", "none", MARKER, "ranges", 3)
    row = {"what": MARKUP, "records": 6, "tallied": 2, "ratio": None, "words": [MARKUP, "b"]}
    assert result["gaps"] == [row]
    [found] = result["findings"]
    assert {key: value for key, value in found.items() if value is not None} == {
        "id": MARKUP,
        "text": "It is so.",
    }
    assert table("gaps", *VENDOR)[0]["records"] == 6
    text = gpuprof(*VENDOR, "report", CAPTURE).stdout
    assert "1. <b>?[31m\n  It is so.\n" in text and "The vendor's" in text and "\033" not in text
    assert "gaps" in gpuprof(*VENDOR, "complete", "report", "--table", "").stdout.split()
    if "sqlite" in gpuprof("list").stdout:
        gpuprof(*VENDOR, "report", "-f", "run.db", CAPTURE)
        assert list(sqlite3.connect("run.db").execute("SELECT records FROM report_gaps")) == [(6,)]


def test_cuts_apply_to_an_analyser():
    result = profile(*VENDOR, "-b", "none", "--match", "a", MARKER, "ranges", 3)
    assert result["gaps"][0]["records"] == 3 and result["warnings"] == ["vendor: much is left out"]


@pytest.mark.parametrize(
    "mode, cause",
    [
        ("chokes", "too much"),
        ("fails", "no idea"),
        ("strays", "not in its list"),
        ("mumbles", "no size, id or text"),
    ],
)
def test_an_analyser_that_fails_costs_only_its_own_results(mode, cause):
    result = profile(*vendor(analyser=mode), "-b", "none", MARKER, "ranges", 3)
    assert "gaps" not in result and not result["findings"] and len(result["tally"]) == 2
    [warning] = result["warnings"]
    assert warning.startswith("the vendor analyser failed") and cause in warning
    checked = gpuprof(*vendor(analyser=mode), "check-plugin", FOLDER / "vendor.so", status=1)
    assert cause in checked.stdout


def test_check_plugin_tries_an_analyser():
    checked = gpuprof("check-plugin", FOLDER / "vendor.so", MARKER, "ranges", 1).stdout
    assert "analysis of your program: 1 rows, 1 findings" in checked
    checked = gpuprof(*vendor(analyser="remembers"), "check-plugin", FOLDER / "vendor.so", status=1)
    assert "a second report of the same run differs" in checked.stdout


def test_analysers_can_be_chosen():
    assert "gaps" not in profile(*VENDOR, "-s", "core.analysers=none", "true")
    assert "gaps" in report(*VENDOR, "-s", "core.analysers=vendor")
    wrong = gpuprof(*VENDOR, "-s", "core.analysers=vender", "report", CAPTURE, status=2)
    assert "no analyser named 'vender' is installed; did you mean 'vendor'" in wrong.stderr


def test_a_capture_says_which_analyser_it_needs():
    assert not warned(profile(*VENDOR, "-b", "vendor", "true"), "analyser")
    assert warned(report(), "records for the analyser 'vendor', which is not installed")
    profile(*VENDOR, "-b", "none", MARKER, "ranges", 1)
    assert not report()["warnings"]


@pytest.mark.parametrize(
    "name, needs", [("driver", "nvidia"), ("printf", "printf"), ("cuda", None)]
)
def test_so_does_one_from_before_analysers_were_plugins(name, needs):
    os.makedirs("core/plugins/.libs", 0o755)
    shutil.copy(BUILD / "gpuprof", "core")
    shutil.copy(BUILD / "plugins/.libs/json.so", "core/plugins/.libs")
    shutil.copytree(BUILD / "lib/.libs", "core/lib/.libs")
    capture = SOURCE / f"tests/frozen/format-1-{name}/{name}.gpuprof"
    said = execute("core/gpuprof", "report", "-f", "json", capture).stdout
    assert '"tally"' in said and '"buffers"' not in said and '"sites"' not in said
    assert f"the analyser '{needs}'" in said if needs else "analyser" not in said


def analyser_with(name, table_name, columns='{"a", GPUPROF_TYPE_TEXT}', flags="0"):
    source = f"""
        #include <gpuprof/analyser.h>
        static const struct gpuprof_column columns[] = {{{columns}}};
        static const struct gpuprof_table table = {{
            sizeof(table), {flags}, "{table_name}", 0, columns,
            sizeof(columns) / sizeof(*columns)}};
        static int finish(const struct gpuprof_host *host, void *state,
                          const struct gpuprof_analysis *analysis) {{ return 0; }}
        static const struct gpuprof_analyser analyser = {{
            sizeof(analyser), 0, (const struct gpuprof_table *const[]){{&table, 0}},
            .finish = finish}};
        const struct gpuprof_plugin gpuprof_plugin_entry = {{
            GPUPROF_PLUGIN_HEAD, .name = "{name}", .analyser = &analyser}};"""
    compile_c(f"mine/{name}.so", source, "-shared", "-fPIC")
    Path("mine").chmod(0o755)
    return gpuprof("-s", "core.plugin_path=mine", "list").stdout


def test_a_table_that_would_confuse_a_sink_is_refused():
    assert "its table 'tally' has a name that is taken" in analyser_with("a", "tally")
    assert "not made of a-z" in analyser_with("a", "A b")
    assert "without a name of its own" in analyser_with("a", "t", '{"x", 0}, {"x", 0}')
    assert "an unknown type" in analyser_with("a", "t", '{"x", 77}')
    ratio = '{"x", GPUPROF_TYPE_REAL}'
    assert "is additive, and has" in analyser_with("a", "t", ratio, "GPUPROF_TABLE_ADDITIVE")
    assert "a            analyser ready" in analyser_with("a", "t")
    assert "the plugin 'a' has a table 't' too" in analyser_with("b", "t")


def test_each_sampler_has_a_process_of_its_own():
    pids = sampled(profile(*VENDOR, "-b", "vendor", "true"))
    assert pids.keys() == {"power", "fan"} and pids["power"] != pids["fan"]
    assert sampled(profile(*vendor(power="off"), "-b", "vendor", "true")).keys() == {"fan"}
    result = profile(*vendor(power="dies"), "-b", "vendor", "true")
    assert sampled(result).keys() == {"fan"}
    assert result["warnings"] == ["the vendor power sampler exited with status 3"]


def test_a_backend_fails_only_if_no_sampler_runs_and_one_was_needed():
    result = profile(*vendor(power="refuses"), "-b", "vendor", "true")
    assert result["warnings"] == ["the vendor power sampler cannot run: no power here"]
    result = profile(*vendor(power="off", fan="refuses"), "-b", "vendor", "true")
    assert warned(result, "the vendor fan sampler cannot run: no fan here")
    both = vendor(power="refuses", fan="refuses")
    failed = gpuprof(*both, "run", "-b", "vendor", "true", status=125)
    assert "the backend 'vendor' cannot run: no power here" in failed.stderr


# Its calls have names that the core has never heard of, and one that sounds like a wait.
UNHEARD_OF = """
#include <gpuprof/recorder.h>
#include <time.h>
#include <unistd.h>

static const struct gpuprof_recorder *recorder;
static int64_t now;

static void call(const char *name, uint32_t role, int64_t ns, uint64_t id) {
    recorder->write(&(struct gpuprof_entry){sizeof(struct gpuprof_entry), GPUPROF_SPAN,
        .label = recorder->call_label("vk", "api", name, role), .start_ns = now,
        .duration_ns = ns, .correlation = id});
    now += ns;
}

int main(void) {
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    now = start.tv_sec * 1000000000 + start.tv_nsec;
    recorder = gpuprof_recorder_attach();
    call("vkCreateComputePipelines", GPUPROF_ROLE_BUILD, 3000000, 0);
    for (int i = 0; i < 100; i++) {
        const uint64_t id = recorder->new_correlation();
        recorder->write(&(struct gpuprof_entry){sizeof(struct gpuprof_entry), GPUPROF_SPAN,
            .label = recorder->label("vk", "kernel", "k"), .correlation = id,
            .track = recorder->track(recorder->device("0", "Card"), "queue"),
            .start_ns = now + 10000, .duration_ns = 20000});
        call("vkQueueSubmit", GPUPROF_ROLE_CALL, 2000, id);
        call("vkSetSynchronizeMode", GPUPROF_ROLE_CALL, 1000, 0);
        call("vkQueueWaitIdle", GPUPROF_ROLE_WAIT, 30000, 0);
    }
    return usleep(10000);
}
"""


def test_roles_give_a_stranger_waits_builds_and_findings():
    compile_c("./vk", UNHEARD_OF)
    result = profile("-b", "none", "./vk")
    assert {(row["call"], row["waited_for"]): row["wait_ns"] for row in result["waits"]} == {
        ("vkQueueWaitIdle", "k"): 100 * 20000,
        ("vkQueueWaitIdle", None): 100 * 10000,
    }
    assert result["idle"][0]["build_ns"] == 3000000
    assert [row["id"] for row in result["findings"]] == ["sync-every-launch"]


def test_our_own_backends_state_their_roles():
    source = """
        #include <gpuprof/sink.h>
        static int put(void *out, const struct gpuprof_record *const *records, size_t count) {
            for (size_t i = 0; i < count; i++)
                if (!records[i]->track->device)
                    fprintf(out, "%s %u\\n", records[i]->label->name, records[i]->label->role);
            return 0;
        }
        static int list(const struct gpuprof_host *host, const struct gpuprof_report *report) {
            return report->records(report, 0, INT64_MAX, put, report->out);
        }
        static const struct gpuprof_sink sink = {sizeof(sink), list};
        const struct gpuprof_plugin gpuprof_plugin_entry = {
            GPUPROF_PLUGIN_HEAD, .name = "roles", .sink = &sink};"""
    compile_c("mine/roles.so", source, "-shared", "-fPIC")
    Path("mine").chmod(0o755)
    gpuprof("-s", "core.plugin_path=mine", "run", "-f", "roles=roles", WORKLOAD, "marks")
    roles = dict(line.rsplit(" ", 1) for line in Path("roles").read_text().splitlines())
    special = {name: role for name, role in roles.items() if name[:2] == "cl" and role != "1"}
    assert special == {"clFinish": "2", "clBuildProgram": "3"}
