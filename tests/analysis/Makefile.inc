check_PROGRAMS += tests/analysis/unit
tests_analysis_unit_CPPFLAGS = $(CORE_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_analysis_unit_LDADD = $(CORE_LIBS) $(CMOCKA_LIBS)
tests_analysis_unit_SOURCES = \
	tests/analysis/signal.c \
	tests/unit/main.c

noinst_PROGRAMS += bench/sum
bench_sum_LDADD = $(SIGNAL_LIBS)
