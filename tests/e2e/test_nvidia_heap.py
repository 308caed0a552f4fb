"""The blocks that CUPTI frees stay out of the program's heap."""

from pathlib import Path

import pytest
from harness import SOURCE, compile_c, profile
from test_nvidia import NVIDIA, STANDIN, on_tape  # noqa: F401
from test_nvidia_switching import tape

MIB = 1 << 20
CHURN = "CHURN(3000, standin_malloc(300), standin_free)"
ALL = 3000 * 300
PROGRAM = """
#include "standin.h"
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *blocks[1 << 20];

static long in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

/* Prints how much more the heap has in use afterwards. */
#define CHURN(count, allocation, release) { \\
    const long before = in_use(); \\
    for (int i = 0; i < count; i++) blocks[i] = allocation; \\
    for (int i = 0; i < count; i++) release(blocks[i]); \\
    printf("%ld\\n", in_use() - before); \\
}

static void *check_blocks(void *letter)
{
    for (int i = 0; i < 1000000; i++) {
        char *block = memset(standin_malloc(100), *(char *)letter, 100);
        standin_free(standin_malloc(100));
        assert(block[0] == *(char *)letter && !memcmp(block, block + 1, 99));
        standin_free(block);
    }
    return NULL;
}

int main(void)
{
    setbuf(stdout, NULL);
    standin_inject();
    BODY
}
"""

pytestmark = pytest.mark.skipif(not STANDIN.exists(), reason="built without the CUDA toolkit")


def growths(body, *flags, options=()):
    Path("tape").write_text(tape())
    linking = [STANDIN, f"-Wl,-rpath,{STANDIN.parent}", f"-I{SOURCE}/tests/nvidia/standin"]
    compile_c("./program", PROGRAM.replace("BODY", body), *linking, *flags)
    result = profile(*NVIDIA, "-s", "nvidia.telemetry=no", *options, "./program")
    return [int(line) for line in result["stdout"].split()]


@pytest.mark.parametrize(
    "allocation",
    ["standin_malloc(300)", "standin_calloc(100, 3)", f'standin_strdup("{"x" * 299}")'],
)
def test_cupti_gets_its_own_blocks_again(allocation):
    first, *later = growths(f"CHURN(3000, {allocation}, standin_free)" * 4)
    assert first > ALL and max(map(abs, later)) < ALL / 10


def test_also_where_the_executable_has_a_stub_for_malloc():
    assert growths("void *volatile taken = malloc;" + CHURN, "-no-pie", "-fno-pic")[0] > ALL


def test_also_where_malloc_gives_more_than_was_asked_for():
    holes = """
    for (int i = 0; i < 20000; i++) blocks[i] = malloc(168);
    for (int i = 0; i < 20000; i += 2) free(blocks[i]);
    """
    assert growths(holes + "CHURN(5000, standin_malloc(152), standin_free)")[0] > 5000 * 152


def test_a_block_has_the_size_and_the_contents_that_were_asked_for():
    body = """
    for (size_t size = 0; size < 20 << 20; size += 1 + size / 100) {
        char *block = standin_calloc(size, 1);
        assert(malloc_usable_size(block) >= size && malloc_usable_size(block) < size * 1.2 + 4200);
        assert(!size || (!*block && !memcmp(block, block + 1, size - 1)));
        standin_free(memset(block, 'x', size));
    }
    standin_free(NULL);
    assert(!standin_calloc(1UL << 63, 2) && !standin_malloc(-1));
    assert(!strcmp(standin_strdup("a kernel's name"), "a kernel's name"));
    puts("1");
    """
    assert growths(body) == [1]


def test_what_is_kept_is_limited_and_leaves_room_for_other_small_blocks():
    large, small, other = growths(
        "CHURN(100, standin_malloc(1 << 20), standin_free)"
        "CHURN(100000, standin_malloc(500), standin_free)" + CHURN
    )
    assert 19 * MIB < large < 21 * MIB and 0.9 * MIB < small < 1.2 * MIB and other > ALL


def test_blocks_may_pass_between_cupti_and_the_program_and_do_not_pile_up():
    _, to_cupti, from_cupti = growths(
        "CHURN(100, standin_malloc(300), standin_free)"
        "CHURN(3000, malloc(320), standin_free) CHURN(3000, standin_malloc(300), free)"
    )
    assert max(to_cupti, from_cupti) < ALL / 10


def test_threads_get_blocks_of_their_own_and_a_forked_child_does_not_hang():
    body = """
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, check_blocks, "ab" + i);
    for (int i = 0, status; i < 30; i++) {
        if (!fork()) {
            alarm(10);
            standin_free(standin_malloc(100));
            _exit(0);
        }
        assert(wait(&status) > 0 && !status);
    }
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    puts("1");
    """
    assert growths(body, "-pthread") == [1]


def test_another_allocator_is_left_alone():
    source = """void *__libc_malloc(unsigned long);
    void *malloc(unsigned long size) { return __libc_malloc(size); }"""
    compile_c("./liballocator.so", source, "-shared", "-fPIC")
    assert growths(CHURN, "-Wl,--no-as-needed", "./liballocator.so")[0] < ALL / 10


def test_so_is_a_cupti_that_stays_attached():
    assert growths(CHURN, options=["-s", "nvidia.detach=no"])[0] < ALL / 10
