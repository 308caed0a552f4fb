# Without -rpath, libtool would make an archive of a library that is not installed.
TEST_MODULE_LDFLAGS = $(MODULE_LDFLAGS) -rpath $(abs_builddir)

check_PROGRAMS = tests/unit/run tests/programs/marker
check_LTLIBRARIES = tests/plugins/stranger/stranger.la

tests_unit_run_CPPFLAGS = $(CORE_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_unit_run_LDADD = $(CORE_LIBS) $(CMOCKA_LIBS) -lm
tests_unit_run_SOURCES = \
	tests/unit/clocks.c \
	tests/unit/codec.c \
	tests/unit/histogram.c \
	tests/unit/main.c \
	tests/unit/merge.c \
	tests/unit/unit.h \
	tests/unit/values.c

tests_plugins_stranger_stranger_la_SOURCES = tests/plugins/stranger.c
tests_plugins_stranger_stranger_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

if WITH_OPENCL_PROGRAMS
check_PROGRAMS += tests/programs/workload tests/programs/opener
check_LTLIBRARIES += tests/programs/module.la tests/models/libOpenCL.la tests/plugins/hook/hook.la

tests_programs_workload_LDADD = $(OPENCL_LIBS)
tests_programs_workload_SOURCES = \
	tests/programs/commands.c \
	tests/programs/crash.c \
	tests/programs/rig.c \
	tests/programs/scenarios.h \
	tests/programs/unseen.c \
	tests/programs/workload.c

tests_programs_module_la_SOURCES = $(tests_programs_workload_SOURCES)
tests_programs_module_la_CPPFLAGS = $(AM_CPPFLAGS)
tests_programs_module_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_programs_module_la_LIBADD = $(OPENCL_LIBS)

tests_models_libOpenCL_la_SOURCES = tests/models/plain_loader.c
tests_models_libOpenCL_la_LDFLAGS = -shared -version-number 1 -rpath $(abs_builddir) \
	-Wl,--version-script=$(srcdir)/tests/models/plain_loader.map

tests_plugins_hook_hook_la_SOURCES = tests/plugins/hook.c
tests_plugins_hook_hook_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_HOOK_CPPFLAGS)
tests_plugins_hook_hook_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
endif

EXTRA_DIST += tests/e2e tests/models/plain_loader.map tests/programs/saxpy.py

.PHONY: test-programs
test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES)

check-local:
	tests/unit/run
	GPUPROF_BUILD="$(abs_builddir)" CC="$(CC)" CXX="$(CXX)" PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -p no:cacheprovider $(PYTEST_FLAGS) "$(abs_srcdir)/tests/e2e"
