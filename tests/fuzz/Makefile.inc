check_PROGRAMS += tests/fuzz/capture tests/fuzz/config tests/fuzz/spool tests/fuzz/summary \
	tests/fuzz/values
EXTRA_DIST += tests/fuzz/memory_file.h

tests_fuzz_config_CPPFLAGS = $(CORE_CPPFLAGS)
tests_fuzz_config_LDADD = $(FUZZ_MAIN) $(CORE_LIBS)
tests_fuzz_values_CPPFLAGS = $(CORE_CPPFLAGS)
tests_fuzz_values_LDADD = $(FUZZ_MAIN) $(CORE_LIBS)
tests_fuzz_capture_CPPFLAGS = $(CORE_CPPFLAGS)
tests_fuzz_capture_LDADD = $(FUZZ_MAIN) $(CORE_LIBS)
tests_fuzz_spool_CPPFLAGS = $(CORE_CPPFLAGS)
tests_fuzz_spool_LDADD = $(FUZZ_MAIN) $(CORE_LIBS)
tests_fuzz_summary_CPPFLAGS = $(CORE_CPPFLAGS)
tests_fuzz_summary_LDADD = $(FUZZ_MAIN) $(CORE_LIBS)
