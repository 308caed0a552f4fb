check_PROGRAMS += tests/analysis/unit
tests_analysis_unit_CPPFLAGS = $(CORE_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_analysis_unit_LDADD = $(CORE_LIBS) $(CMOCKA_LIBS)
tests_analysis_unit_SOURCES = \
	tests/analysis/signal.c \
	tests/unit/main.c

noinst_PROGRAMS += bench/sum
bench_sum_LDADD = $(SIGNAL_LIBS)

check_PROGRAMS += tests/analysis/write_capture
tests_analysis_write_capture_CPPFLAGS = $(CORE_CPPFLAGS)
tests_analysis_write_capture_LDADD = $(CORE_LIBS)
EXTRA_DIST += $(call sources,tests/analysis/*.gpuprof tests/analysis/*/*.gpuprof)

if WITH_OPENCL_PROGRAMS
noinst_PROGRAMS += tests/analysis/habits
tests_analysis_habits_SOURCES = tests/analysis/habits.c tests/programs/rig.c
tests_analysis_habits_LDADD = $(OPENCL_LIBS)
endif
