"""`--last`: the window at the end of a run."""

import subprocess
from pathlib import Path

import forge
import pytest
from harness import (
    CAPTURE,
    MARKER,
    compile_c,
    counts,
    gpuprof,
    named,
    profile,
    report,
    start,
    table,
    wait_until,
    warned,
)

ALONE = ["-b", "none"]


def test_last_is_the_window_at_the_end():
    whole = profile(*ALONE, MARKER, *"push early pop sleep 50 push late sleep 5 pop".split())
    wall = whole["run"]["wall_ns"]
    start = table("events", "--match", "late")[0]["start_ns"] - 1000
    result = report("--last", f"{wall - start}ns")
    assert counts(result, "host") == {"late": 1} and result == report("--from", f"{start}ns")
    assert report("--last", "1h") == report()
    assert report("--last", "2ms", "--to", "30ms") == report("--from", "28ms", "--to", "30ms")


def test_last_refuses_what_makes_no_window():
    def refusal(*words):
        return gpuprof("report", *words, CAPTURE, status=2).stderr

    assert "--from and --last both" in refusal("--last", "1s", "--from", "1s")
    assert "longer than 0" in refusal("--last", "0s")


LAGGING = """
    #include <gpuprof/mark.h>
    #include <gpuprof/recorder.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <time.h>
    #include <unistd.h>
    static void *steps(void *count) {
        gpuprof_range_push("epoch");
        for (long i = 0; i < (long)count; i++) {
            gpuprof_range_push("step");
            gpuprof_range_pop();
        }
        gpuprof_range_pop();
        return NULL;
    }
    int main(int argc, char **argv) {
        const struct gpuprof_recorder *recorder = gpuprof_recorder_attach();
        struct gpuprof_entry kernel = {sizeof(kernel), GPUPROF_SPAN, .duration_ns = 1000};
        struct timespec now;
        pthread_t other;
        kernel.label = recorder->label("test", GPUPROF_CATEGORY_KERNEL, "slow");
        kernel.track = recorder->track(recorder->device("0", "card"), "queue");
        gpuprof_range_push("job");
        steps((void *)100000);
        gpuprof_range_push("asker");
        kernel.range = recorder->current_range();
        gpuprof_range_pop();
        gpuprof_range_push("phase");
        pthread_create(&other, NULL, steps, (void *)100000);
        steps((void *)100000);
        pthread_join(other, NULL);
        usleep(2000);
        gpuprof_range_push("window");
        steps((void *)3);
        clock_gettime(CLOCK_MONOTONIC, &now);
        kernel.start_ns = now.tv_sec * 1000000000L + now.tv_nsec;
        if (argc > 1)
            recorder->write(&kernel);
        gpuprof_range_pop();
        gpuprof_range_pop();
        puts("ready");
        fflush(stdout);
        return getchar() == 0;
    }"""


def kinds():
    return [kind for kind, _, _ in forge.blocks(CAPTURE)]


@pytest.mark.parametrize("lag", [[], ["lag"]])
def test_a_late_window_of_a_running_capture_skips_old_marks(lag):
    compile_c("./lagging", LAGGING, "-pthread")
    with start(*ALONE, "./lagging", *lag, stdin=subprocess.PIPE) as process:
        wait_until(lambda: kinds().count(forge.OPEN_RANGES) >= 4)
        begin = table("events", "--match", "window")[0]["start_ns"] - 1000
        late = ["--from", f"{begin}ns"]
        result = report(*late)
        assert counts(result, "host") == {"job": 1, "phase": 1, "window": 1, "epoch": 1, "step": 3}
        if lag:
            assert named(result["ranges"], "asker")["kernel_ns"] == 1000
        else:
            records = [place for kind, place, _ in forge.blocks(CAPTURE) if kind == forge.RECORDS]
            with open(CAPTURE, "r+b") as file:
                for place in records[1:20]:
                    file.seek(place + 100)
                    file.write(b"damage")
            assert warned(report(), "damaged") and not warned(report(*late), "damaged")
        process.stdin.close()


def test_a_late_window_knows_the_ranges_that_a_trim_carried_over():
    script = "push job ranges 200000 sleep 400 push phase ranges 200000 sleep 2 push window await"
    limit = ["-s", "core.keep_last=300ms"]
    with start(*ALONE, *limit, MARKER, *script.split(), stdin=subprocess.PIPE) as process:
        wait_until(lambda: forge.BOUNDS in kinds())
        open_ones = {"job": 1, "phase": 1, "window": 1}
        wait_until(lambda: counts(report("--last", "1ms"), "host") == open_ones)
        process.stdin.close()
    assert not Path(f"{CAPTURE}.trimming").exists()
