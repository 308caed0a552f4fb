"""The OpenCL probe gets into programs however they reach a loader, and does not change them."""

import os
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MODULE,
    OPENER,
    PLAIN_LOADER,
    SOURCE,
    WORKLOAD,
    compile_c,
    counts,
    execute,
    gpuprof,
    named,
    profile,
    warned,
)

pytestmark = pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")

KHRONOS_LOADER = BUILD / "tests/models/khronos/.libs"
SHARED = ["-shared", "-fPIC"]
HEAD = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n"
UPLOAD = f"""
    #include "{SOURCE}/tests/programs/rig.c"
    static struct rig rig;
    void upload(void) {{
        static const int value;
        if (!rig.queue)
            rig = rig_open_bare(rig_device(), 0);
        OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, 4, &value, 0, 0, 0));
        OK(clFinish(rig.queue));
    }}"""
AT_LOAD = "__attribute__((constructor)) static void at_load(void) { %s }"


def unchanged(*command):
    result = profile(*command)
    assert result["stdout"] == execute(*command).stdout
    return result


def open_module(flags, first="", then='((void (*)(void))dlsym(module, "upload"))();'):
    body = f'{first} void *module = dlopen("./module.so", {flags}); {then} return !module;'
    compile_c("./program", HEAD + "int main(void) { %s }" % body)
    return unchanged("./program")


@pytest.fixture
def without_layers(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(PLAIN_LOADER))


@pytest.mark.parametrize("preload", ["yes", "no"])
def test_khronos_loader_takes_the_layer(preload, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(KHRONOS_LOADER))
    result = profile(f"-sopencl.preload={preload}", WORKLOAD, "launches", 9)
    assert named(result["tally"], "tick")["timed"] == 9 and not result["warnings"]
    assert counts(result, "api")["clGetPlatformIDs"] == 1


def test_the_runtime_is_left_alone_once_the_loader_has_ended_the_layer(monkeypatch):
    """Exit handlers from before main run with the destructors, and ours after the loader's."""
    gated = """upload();
        cl_event gate = clCreateUserEvent(rig.context, 0);
        OK(clEnqueueFillBuffer(rig.queue, rig.buffer, "abc", 4, 0, 4, 1, &gate, 0));"""
    compile_c("./module.so", UPLOAD + AT_LOAD % gated, *SHARED, "-lOpenCL")
    compile_c("./program", "int main(void) {}", "-Wl,--no-as-needed", "./module.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(KHRONOS_LOADER))
    result = profile("-sopencl.preload=no", "./program")
    assert counts(result, "fill") == {"clEnqueueFillBuffer": 1} and not result["errors"]


def test_doctor_tries_the_layer(monkeypatch):
    assert "the loader takes gpuprof's layer" in gpuprof("doctor").stdout
    monkeypatch.setenv("LD_LIBRARY_PATH", str(KHRONOS_LOADER))
    assert "the loader takes gpuprof's layer" in gpuprof("doctor").stdout
    monkeypatch.setenv("LD_LIBRARY_PATH", str(PLAIN_LOADER))
    assert "the loader ignores layers" in gpuprof("doctor").stdout
    assert "nothing is recorded" in gpuprof("-sopencl.preload=no", "doctor", status=1).stdout
    only_opens = AT_LOAD % 'dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW);'
    plain = f'#include "{SOURCE}/tests/models/plain_loader.c"\n'
    compile_c("picky/libOpenCL.so.1", HEAD + plain + only_opens, *SHARED)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.path.abspath("picky"))
    assert "the loader refuses gpuprof's layer" in gpuprof("doctor").stdout


def test_variables_with_the_names_of_functions(loader):
    variable = "int (*clGetPlatformIDs)(unsigned, void *, unsigned *);"
    load = """if (!clGetPlatformIDs)
        clGetPlatformIDs = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clGetPlatformIDs");"""
    use = 'unsigned count = 0; clGetPlatformIDs(0, 0, &count); printf("%u\\n", count);'
    source = HEAD + variable + AT_LOAD % load + "void upload(void) { %s }" % use
    compile_c("./module.so", source, *SHARED)
    opened = open_module("RTLD_NOW")
    compile_c("./linked", f"{HEAD} extern {variable} int main(void) {{ {use} }}", "./module.so")
    for result in (opened, unchanged("./linked")):
        assert (result["stdout"], counts(result, "api")) == ("1\n", {"clGetPlatformIDs": 1})


LOOKUPS = HEAD + """
    int clFinish(void *queue) __attribute__((weak));
    int main(void) {
        void *scopes[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(0, RTLD_NOW)};
        printf("%d", !!clFinish);
        for (int i = 0; i < 3; i++) {
            int (*list)(unsigned, void *, unsigned *) = dlsym(scopes[i], "clGetPlatformIDs");
            unsigned count = 0;
            printf(" %s", dlerror() ? "absent" : list(0, 0, &count) ? "failed" : "works");
        }
    }"""


def test_a_program_without_a_loader_finds_none():
    compile_c("./program", LOOKUPS, "-fPIE", "-pie")
    assert unchanged("./program")["stdout"] == "0 absent absent absent"


def test_lookups_that_find_a_loader_are_recorded(without_layers):
    compile_c("./program", LOOKUPS, "-fPIE", "-pie", "-Wl,--no-as-needed", "-lOpenCL")
    result = unchanged("./program")
    assert result["stdout"] == "1 works works works"
    assert counts(result, "api") == {"clGetPlatformIDs": 3}


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt", "-no-pie"])
def test_a_program_linked_to_a_loader_without_symbol_versions(without_layers, flags):
    source = UPLOAD + "int main(void) { upload(); }"
    compile_c("./program", source, flags, PLAIN_LOADER / "libOpenCL.so")
    assert "@OPENCL" not in execute("nm", "-D", "program").stdout
    result = unchanged("./program")
    assert len(counts(result, "api")) == 7 and set(counts(result, "api").values()) == {1}
    assert named(result["tally"], "clEnqueueWriteBuffer", "h2d")["timed"] == 1


def test_a_deep_bound_workload(loader):
    result = profile(OPENER, "deep", MODULE, "launches", 9)
    assert counts(result, "kernel") == {"tick": 9} and not result["warnings"]


@pytest.mark.parametrize("flags", ["RTLD_LAZY", "RTLD_LAZY|RTLD_DEEPBIND", "RTLD_NOW|RTLD_GLOBAL"])
def test_a_module_linked_to_a_loader_without_symbol_versions(without_layers, flags):
    compile_c("./module.so", UPLOAD, *SHARED, PLAIN_LOADER / "libOpenCL.so")
    assert counts(open_module(flags), "h2d") == {"clEnqueueWriteBuffer": 1}


def test_a_deep_bound_module_that_opens_the_loader(without_layers):
    source = """void upload(void) {
        void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
        int (*list)(unsigned, void *, unsigned *) = dlsym(loader, "clGetPlatformIDs");
        list(0, 0, &(unsigned){0});
    }"""
    compile_c("./module.so", HEAD + source, *SHARED)
    assert counts(open_module("RTLD_NOW | RTLD_DEEPBIND"), "api") == {"clGetPlatformIDs": 1}


def test_a_deep_bound_constructor_gets_a_warning(without_layers):
    compile_c("./module.so", UPLOAD + AT_LOAD % "upload();", *SHARED, "-lOpenCL")
    flags = "RTLD_NOW | RTLD_DEEPBIND"
    # A runtime that starts calls dlsym, which would bind the module in time.
    shutil.copy("module.so", "first.so")
    first = 'dlopen("./first.so", RTLD_NOW);'
    assert warned(open_module(flags, first), "RTLD_DEEPBIND")
    assert warned(open_module(flags, first, then=""), "calls of module.so may be missing")


@pytest.mark.parametrize("binding", ["RTLD_NOW", "RTLD_LAZY"])
def test_a_deep_bound_module_keeps_a_loader_of_its_own(without_layers, binding):
    listing = "int clGetPlatformIDs(unsigned n, void *all, unsigned *count)"
    compile_c("./libOpenCL-own.so", listing + "{ *count = 7; return 0; }", *SHARED)
    source = '; void upload(void) { unsigned n; clGetPlatformIDs(0, 0, &n); printf("%u", n); }'
    compile_c("./module.so", HEAD + listing + source, *SHARED, Path("libOpenCL-own.so").resolve())
    first = 'dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);'
    result = open_module(f"{binding} | RTLD_DEEPBIND", first)
    assert result["stdout"] == "7" and warned(result, "RTLD_DEEPBIND")


def test_a_child_can_use_the_linker_though_another_thread_was_in_dlsym():
    source = """#include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static void *look(void *handle) { for (;;) dlsym(handle, "cos"); }
        int main(void) {
            void *maths = dlopen("libm.so.6", RTLD_NOW);
            int status = 0;
            pthread_create(&(pthread_t){0}, NULL, look, maths);
            for (int i = 0; i < 200 && !status; i++) {
                if (!fork()) {
                    alarm(10);
                    _exit(!dlsym(maths, "sin") || !dlopen("./empty.so", RTLD_NOW));
                }
                wait(&status);
            }
            printf("%d", status);
        }"""
    compile_c("./empty.so", "int nothing;", *SHARED)
    compile_c("./forker", HEAD + source, "-pthread", "-ldl")
    assert profile("./forker")["stdout"] == "0"
