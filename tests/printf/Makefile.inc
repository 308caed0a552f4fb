check_PROGRAMS += tests/fuzz/printf_decode tests/fuzz/printf_rewrite
tests_fuzz_printf_decode_LDADD = $(FUZZ_MAIN) plugins/printf/libdecode.la $(GUEST_LIBS)
tests_fuzz_printf_rewrite_LDADD = $(FUZZ_MAIN) plugins/printf/librewrite.la $(GUEST_LIBS)

check_PROGRAMS += tests/printf/units
tests_printf_units_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_printf_units_LDADD = plugins/printf/librewrite.la $(GUEST_LIBS) $(CMOCKA_LIBS)

EXTRA_DIST += \
	tests/printf/constructs.cl \
	tests/printf/constructs.h \
	tests/printf/constructs.txt \
	tests/printf/formats.cl \
	tests/printf/formats.txt \
	tests/printf/kernels.cl

# The benchmark runs it too.
if WITH_OPENCL_PROGRAMS
noinst_PROGRAMS += tests/printf/printer
tests_printf_printer_LDADD = $(OPENCL_LIBS)
tests_printf_printer_SOURCES = \
	tests/printf/objects.c \
	tests/printf/printer.c \
	tests/printf/printer.h \
	tests/printf/waits.c \
	tests/programs/rig.c
endif
