check_PROGRAMS += tests/fuzz/printf_decode tests/fuzz/printf_rewrite
tests_fuzz_printf_decode_LDADD = $(FUZZ_MAIN) plugins/printf/libdecode.la
tests_fuzz_printf_rewrite_LDADD = $(FUZZ_MAIN) plugins/printf/librewrite.la
