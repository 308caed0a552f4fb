ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/lib
# Callbacks have fixed signatures, and the members that an ABI struct leaves out mean the default.
WARNINGS = -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wshadow -Wformat=2 -Wvla $(WERROR)
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARNINGS) -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes
SYMBOL_VERSIONS = -Wl,--version-script=$(srcdir)/include/gpuprof.map
MODULE_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs -Wl,--gc-sections $(SYMBOL_VERSIONS)
# What is loaded into programs stays loaded, and binds at once: its first call may come in a
# thread with little stack, or in a forked child.
GUEST_LDFLAGS = $(MODULE_LDFLAGS) -Wl,-z,nodelete -Wl,-z,now

plugindir = $(pkglibdir)/plugins
pkginclude_HEADERS = \
	include/gpuprof/analyser.h \
	include/gpuprof/backend.h \
	include/gpuprof/importer.h \
	include/gpuprof/mark.h \
	include/gpuprof/plugin.h \
	include/gpuprof/record.h \
	include/gpuprof/recorder.h \
	include/gpuprof/sink.h \
	include/gpuprof/vocabulary.h
# Laid out as here, so that the links between them hold.
nobase_dist_doc_DATA = README.md LICENSE examples/Makefile $(call sources,conf/*.ini docs/*.md \
	docs/images/* examples/*.c examples/*.py examples/*/*.c examples/*/*.cpp)
sources = $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,$(1))))

# The head of a .pc file. Outside /usr it is relative, since the installed tree can be moved.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA =
RELATIVE = realpath --canonicalize-missing --no-symlinks --relative-to
IN_PREFIX = printf '$${prefix}/' && $(RELATIVE)="$(prefix)"
PC_PREFIX = $(if $(filter /usr,$(prefix)),/usr,\$${pcfiledir}/$$($(RELATIVE)="$(pkgconfigdir)" "$(prefix)"))
PC_FOLDERS = "prefix=$(PC_PREFIX)" "libdir=$$($(IN_PREFIX) "$(libdir)")" \
	"includedir=$$($(IN_PREFIX) "$(includedir)")"

bin_PROGRAMS = gpuprof
pkglib_LTLIBRARIES = lib/libgpuprof-recorder.la
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
noinst_DATA =
lib_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
# bench/ and tests/ are named by pattern, since build folders of those names would come along.
EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 autogen.sh CONTRIBUTING.md debian \
	include/gpuprof.map plugins/sinks/html/page/.eslintrc.json scripts $(call sources,bench/*.py bench/*.cu bench/*.ini bench/programs/*.py)

include lib/Makefile.inc
include core/Makefile.inc
include completion/Makefile.inc
include man/Makefile.inc
include python/Makefile.inc
include tests/Makefile.inc
include plugins/sinks/Makefile.inc
include plugins/importers/Makefile.inc
include plugins/advice/Makefile.inc
include plugins/opencl/Makefile.inc
include plugins/printf/Makefile.inc
include plugins/nvidia/Makefile.inc
include plugins/i915/Makefile.inc
include plugins/vulkan/Makefile.inc
include plugins/stacks/Makefile.inc

if WITH_OPENCL_PROGRAMS
noinst_PROGRAMS += examples/heat bench/storm
examples_heat_LDADD = $(OPENCL_LIBS)
bench_storm_SOURCES = bench/storm.c tests/programs/rig.c tests/programs/rig.h
bench_storm_LDADD = $(OPENCL_LIBS)
endif

# Plugins are loaded by their .so name, and nothing links against them.
install-data-hook:
	rm -f "$(DESTDIR)$(plugindir)"/*.la
install-exec-hook:
	rm -f "$(DESTDIR)$(pkglibdir)"/*.la
uninstall-local:
	for la in $(plugin_LTLIBRARIES); do \
		rm -f "$(DESTDIR)$(plugindir)/$$(basename $$la .la).so"; done
	rm -f "$(DESTDIR)$(pkglibdir)/libgpuprof-recorder.so"
	rm -rf "$(DESTDIR)$(marksdir)/__pycache__"

# The OpenCL runtime's compiled kernels.
clean-local:
	rm -rf tests/cache
DISTCLEANFILES = cupti-stand-in/string not-built.txt skipped.txt

.PHONY: lint-flags
lint-flags:
	@echo -D_GNU_SOURCE -I$(abs_builddir) -Iinclude -Ilib -Icore -Iplugins/opencl/include \
		$(KISSFFT_CFLAGS) $(DRM_CFLAGS) $(CUPTI_CFLAGS) -I$(abs_builddir)/tests/vulkan
