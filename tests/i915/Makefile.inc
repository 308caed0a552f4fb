EXTRA_DIST += tests/i915/i915_machine.py tests/i915/recordings

if WITH_I915
check_LTLIBRARIES += tests/i915/model.la
check_PROGRAMS += tests/fuzz/i915_fdinfo tests/fuzz/i915_oa
noinst_PROGRAMS += bench/i915_decode

tests_i915_model_la_CPPFLAGS = $(AM_CPPFLAGS) $(DRM_CFLAGS)
tests_i915_model_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_i915_model_la_LIBADD = -lm
tests_i915_model_la_SOURCES = \
	tests/i915/model/clients.c \
	tests/i915/model/counters.c \
	tests/i915/model/counters.h \
	tests/i915/model/drm.c \
	tests/i915/model/libc.c \
	tests/i915/model/model.h \
	tests/i915/model/perf.c \
	tests/i915/model/pmu.c \
	tests/i915/model/state.c \
	tests/i915/model/unit.c

tests_fuzz_i915_fdinfo_LDADD = $(FUZZ_MAIN) plugins/i915/libparsers.la
tests_fuzz_i915_oa_LDADD = $(FUZZ_MAIN) plugins/i915/libparsers.la
bench_i915_decode_LDADD = plugins/i915/libparsers.la

if WITH_OPENCL_PROGRAMS
check_LTLIBRARIES += tests/i915/intel_uuid.la
check_PROGRAMS += tests/i915/two_kernels

tests_i915_intel_uuid_la_SOURCES = tests/i915/intel_uuid.c
tests_i915_intel_uuid_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_i915_two_kernels_SOURCES = tests/i915/two_kernels.c tests/programs/rig.c
tests_i915_two_kernels_LDADD = $(OPENCL_LIBS)
endif
endif
