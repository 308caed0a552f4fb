PRINTF_DEVICE_HEADER = plugins/printf/include/gpuprof/printf-device.h

if WITH_PRINTF
noinst_LTLIBRARIES += plugins/printf/libdecode.la plugins/printf/librewrite.la
plugin_LTLIBRARIES += plugins/printf.la plugins/printf-probe.la
pkginclude_HEADERS += $(PRINTF_DEVICE_HEADER)

plugins_printf_libdecode_la_SOURCES = \
	plugins/printf/decode/buffer.c \
	plugins/printf/decode/buffer.h \
	plugins/printf/decode/format.c \
	plugins/printf/decode/format.h \
	plugins/printf/decode/render.c \
	plugins/printf/decode/render.h \
	plugins/printf/decode/table.c \
	plugins/printf/decode/table.h \
	plugins/printf/items.c \
	plugins/printf/items.h \
	plugins/printf/literal.c \
	plugins/printf/literal.h

plugins_printf_librewrite_la_LIBADD = plugins/printf/libdecode.la
plugins_printf_librewrite_la_SOURCES = \
	plugins/printf/rewrite/branches.c \
	plugins/printf/rewrite/expand.c \
	plugins/printf/rewrite/expand.h \
	plugins/printf/rewrite/flatten.c \
	plugins/printf/rewrite/functions.c \
	plugins/printf/rewrite/functions.h \
	plugins/printf/rewrite/headers.c \
	plugins/printf/rewrite/lexer.c \
	plugins/printf/rewrite/lexer.h \
	plugins/printf/rewrite/macro.c \
	plugins/printf/rewrite/macro.h \
	plugins/printf/rewrite/options.c \
	plugins/printf/rewrite/rewrite.c \
	plugins/printf/rewrite/rewrite.h \
	plugins/printf/rewrite/site.c \
	plugins/printf/rewrite/site.h \
	plugins/printf/rewrite/unit.h

plugins_printf_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_HOOK_CPPFLAGS)
plugins_printf_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_printf_la_LIBADD = plugins/printf/libdecode.la $(HOST_LIBS)
plugins_printf_la_SOURCES = \
	plugins/printf/plugin.c \
	plugins/printf/settings.h \
	plugins/printf/sites.c \
	plugins/printf/sites.h \
	plugins/printf/subcommand.c \
	plugins/printf/subcommand.h

plugins_printf_probe_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_HOOK_CPPFLAGS)
plugins_printf_probe_la_LDFLAGS = $(GUEST_LDFLAGS)
plugins_printf_probe_la_LIBADD = plugins/printf/librewrite.la $(GUEST_LIBS)
plugins_printf_probe_la_SOURCES = \
	plugins/printf/probe/build.c \
	plugins/printf/probe/build.h \
	plugins/printf/probe/collector.c \
	plugins/printf/probe/collector.h \
	plugins/printf/probe/deliver.c \
	plugins/printf/probe/hook.c \
	plugins/printf/probe/kernels.c \
	plugins/printf/probe/launches.c \
	plugins/printf/probe/objects.c \
	plugins/printf/probe/objects.h \
	plugins/printf/probe/pool.c \
	plugins/printf/probe/pool.h \
	plugins/printf/probe/probe.h \
	plugins/printf/probe/programs.c \
	plugins/printf/probe/twin.c \
	plugins/printf/probe/waits.c

# The device header as C strings, one for each line, to start rewritten programs with.
BUILT_SOURCES += printf-device.inc
CLEANFILES += printf-device.inc
printf-device.inc: $(PRINTF_DEVICE_HEADER)
	$(AM_V_GEN)sed 's/[\\"]/\\&/g; s/.*/"&\\n",/' "$(srcdir)/$(PRINTF_DEVICE_HEADER)" >$@

include tests/printf/Makefile.inc
endif
