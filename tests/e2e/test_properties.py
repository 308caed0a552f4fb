"""Devices' properties, from a probe through the capture to the table `device_properties`."""

import os
import re

import forge
from harness import CAPTURE, WORKLOAD, compile_c, profile, report

PROBE = r"""
#include <gpuprof/recorder.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    const struct gpuprof_recorder *recorder = gpuprof_recorder_attach();
    const uint32_t device = recorder->device("a key with spaces", "card");
    struct timespec now;
    char name[16];

    recorder->describe_device(device, "compute_units", 7);
    recorder->describe_device(device, "compute_units", 8);
    recorder->describe_device(device, "two words", 1);
    recorder->describe_device(0, "of_nothing", 1);
    for (int i = 0; i < 40; i++) {
        sprintf(name, "own_%d", i);
        recorder->describe_device(device, name, (uint64_t)i << 40);
    }
    nanosleep(&(struct timespec){0, 20000000}, NULL);
    clock_gettime(CLOCK_MONOTONIC, &now);
    recorder->write(&(struct gpuprof_entry){
        .size = sizeof(struct gpuprof_entry), .kind = GPUPROF_SPAN,
        .label = recorder->label("mine", "kernel", "k"), .track = recorder->track(device, "q"),
        .start_ns = now.tv_sec * 1000000000LL + now.tv_nsec, .duration_ns = 1});
    return raise(SIGKILL);
}
"""


def properties(result):
    return {row["property"]: row["value"] for row in result["device_properties"]}


def test_properties_outlast_a_kill_and_a_cut_and_the_first_value_counts():
    compile_c("./probe", PROBE, "-ldl")
    expected = {"compute_units": 7} | {f"own_{i}": i << 40 for i in range(31)}
    result = profile("./probe", status=None)
    assert properties(result) == expected
    assert {row["key"] for row in result["device_properties"]} == {"a key with spaces"}
    assert properties(report("--from", "15ms")) == expected


def test_opencl_gives_what_it_knows():
    found = properties(profile("-b", "opencl", WORKLOAD, "commands"))
    assert 1 <= found["compute_units"] <= os.cpu_count()
    assert found["memory_bytes"] > 1 << 26 and found["threads_per_block"] >= 64
    assert not any(re.match("compute_capability|warp", name) for name in found)


def test_a_broken_property_is_skipped():
    texts = ["", "5", "5 name", " ", "x y z"]
    facts = "".join(f"property={text}\0" for text in texts).encode()
    forge.write(CAPTURE, forge.block(forge.PROCESS, facts))
    assert report()["device_properties"] == []
