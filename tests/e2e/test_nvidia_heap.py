"""The blocks that CUPTI frees stay out of the program's heap."""

from pathlib import Path

import pytest
from harness import SOURCE, compile_c, profile
from test_nvidia import NVIDIA, STANDIN, on_tape  # noqa: F401
from test_nvidia_switching import tape

MIB = 1 << 20
PROGRAM = """
#include "standin.h"
#include <assert.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *blocks[1 << 20];

static long in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

/* Prints how much more the heap has in use afterwards. */
#define CHURN(count, allocation, release) { \\
    const long before = in_use(); \\
    for (int i = 0; i < count; i++) blocks[i] = allocation; \\
    for (int i = 0; i < count; i++) release(blocks[i]); \\
    printf("%ld\\n", in_use() - before); \\
}

int main(void)
{
    setbuf(stdout, NULL);
    standin_inject();
    BODY
}
"""

pytestmark = pytest.mark.skipif(not STANDIN.exists(), reason="built without the CUDA toolkit")


def growths(body, *flags):
    Path("tape").write_text(tape())
    linking = [STANDIN, f"-Wl,-rpath,{STANDIN.parent}", f"-I{SOURCE}/tests/nvidia/standin"]
    compile_c("./program", PROGRAM.replace("BODY", body), *linking, *flags)
    result = profile(*NVIDIA, "-s", "nvidia.telemetry=no", "./program")
    return [int(line) for line in result["stdout"].split()]


@pytest.mark.parametrize(
    "allocation", ["standin_malloc(56)", "standin_calloc(7, 8)", f'standin_strdup("{"x" * 55}")']
)
def test_cupti_gets_its_own_blocks_again(allocation):
    first, second = growths(f"CHURN(50000, {allocation}, standin_free)" * 2)
    assert first > 50000 * 56 and second < first / 10


def test_also_where_the_executable_has_a_stub_for_malloc():
    body = "void *volatile taken = malloc; CHURN(50000, standin_malloc(56), standin_free)"
    assert growths(body, "-no-pie", "-fno-pic")[0] > 50000 * 56


def test_a_block_has_the_size_and_the_zeros_that_were_asked_for():
    body = """
    for (size_t size = 0; size < 20 << 20; size += 1 + size / 100) {
        char *block = standin_calloc(size, 1);
        assert(malloc_usable_size(block) >= size && malloc_usable_size(block) < size * 1.2 + 4200);
        assert(!size || (!*block && !memcmp(block, block + 1, size - 1)));
        standin_free(memset(block, 'x', size));
    }
    standin_free(NULL);
    assert(!standin_calloc(1UL << 63, 2) && !standin_malloc(-1));
    assert(!strcmp(standin_strdup("kernel"), "kernel"));
    puts("1");
    """
    assert growths(body) == [1]


def test_what_is_kept_is_limited_and_large_blocks_leave_room_for_small_ones():
    large, small = growths(
        "CHURN(100, standin_malloc(1 << 20), standin_free)"
        "CHURN(100000, standin_malloc(1000), standin_free)"
    )
    assert 19 * MIB < large < 21 * MIB and 19 * MIB < small < 21 * MIB


def test_blocks_may_pass_between_cupti_and_the_program_and_do_not_pile_up():
    body = "CHURN(50000, malloc(56), standin_free) CHURN(50000, standin_malloc(56), free)"
    to_cupti, from_cupti = growths(body)
    assert max(to_cupti, from_cupti) < 50000 * 56 / 10


def test_another_allocator_is_left_alone():
    source = """void *__libc_malloc(unsigned long);
    void *malloc(unsigned long size) { return __libc_malloc(size); }"""
    compile_c("./liballocator.so", source, "-shared", "-fPIC")
    body = "CHURN(50000, standin_malloc(56), standin_free)"
    assert growths(body, "-Wl,--no-as-needed", "./liballocator.so")[0] < 50000 * 56 / 10
