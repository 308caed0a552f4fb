# Without -rpath, libtool would make an archive of a library that is not installed.
TEST_MODULE_LDFLAGS = $(MODULE_LDFLAGS) -rpath $(abs_builddir)
# What a fuzz target links for its main(). scripts/fuzz puts libFuzzer here.
FUZZ_MAIN = tests/fuzz/libreplay.a
check_LIBRARIES = tests/fuzz/libreplay.a
tests_fuzz_libreplay_a_SOURCES = tests/fuzz/replay.c tests/fuzz/fuzz.h

check_PROGRAMS += tests/unit/run
check_LTLIBRARIES += tests/plugins/stranger/stranger.la tests/plugins/vendor/vendor.la

tests_unit_run_CPPFLAGS = $(CORE_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_unit_run_LDADD = plugins/sinks/libcommon.la $(CORE_LIBS) $(CMOCKA_LIBS) -lm
tests_unit_run_SOURCES = \
	tests/unit/clocks.c \
	tests/unit/codec.c \
	tests/unit/hashes.c \
	tests/unit/histogram.c \
	tests/unit/kernel_names.c \
	tests/unit/lanes.c \
	tests/unit/main.c \
	tests/unit/merge.c \
	tests/unit/origins.c \
	tests/unit/relay.c \
	tests/unit/unit.h \
	tests/unit/values.c

tests_plugins_stranger_stranger_la_SOURCES = tests/plugins/stranger.c
tests_plugins_stranger_stranger_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_plugins_vendor_vendor_la_SOURCES = tests/plugins/vendor.c
tests_plugins_vendor_vendor_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

include tests/programs/Makefile.inc
include tests/fuzz/Makefile.inc

EXTRA_DIST += tests/conda-packages.txt tests/e2e tests/fuzz/corpus tests/stacks tests/traces

.PHONY: test-programs
test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_LIBRARIES)
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES)

check-local:
	tests/unit/run
	GPUPROF_BUILD="$(abs_builddir)" CC="$(CC)" CXX="$(CXX)" PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -p no:cacheprovider -n auto $(PYTEST_FLAGS) "$(abs_srcdir)/tests/e2e"; \
		status=$$?; $(srcdir)/scripts/skipped .; exit $$status
