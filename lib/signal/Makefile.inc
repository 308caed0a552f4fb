# gpuprof has the library built in. Other programs get it as a shared one.
noinst_LTLIBRARIES += lib/signal/libsignal.la
lib_signal_libsignal_la_CPPFLAGS = $(AM_CPPFLAGS) $(KISSFFT_CFLAGS)
lib_signal_libsignal_la_LIBADD = $(KISSFFT_LIBS) -lm
lib_signal_libsignal_la_SOURCES = \
	lib/signal/burst.h \
	lib/signal/signal.c \
	lib/signal/sum.c \
	lib/signal/transform.c
SIGNAL_LIBS = lib/signal/libsignal.la

pkginclude_HEADERS += include/gpuprof/signal.h
lib_LTLIBRARIES += lib/libgpuprof-signal.la
lib_libgpuprof_signal_la_SOURCES =
lib_libgpuprof_signal_la_LIBADD = $(SIGNAL_LIBS)
lib_libgpuprof_signal_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,defs $(SYMBOL_VERSIONS)

pkgconfig_DATA += gpuprof-signal.pc
CLEANFILES += gpuprof-signal.pc

gpuprof-signal.pc: Makefile
	$(AM_V_GEN)printf '%s\n' $(PC_FOLDERS) "Name: gpuprof-signal" "Version: $(VERSION)" \
		"Description: Sums, cuts, resamples and correlates signals" \
		'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lgpuprof-signal' >$@
