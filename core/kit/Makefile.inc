core_libcore_a_SOURCES += \
	core/kit/analyser_trials.c \
	core/kit/backend_trials.c \
	core/kit/descriptor.c \
	core/kit/descriptor.h \
	core/kit/importer_trials.c \
	core/kit/sink_trials.c \
	core/kit/trial.c \
	core/kit/trial.h \
	core/kit/trial_runs.c

# What new-plugin writes, as C strings.
KIT_STRINGS = core/kit/Makefile.template.inc core/kit/analyser.c.inc \
	core/kit/backend.c.inc core/kit/importer.c.inc core/kit/sink.c.inc
BUILT_SOURCES += $(KIT_STRINGS)
CLEANFILES += $(KIT_STRINGS) gpuprof.pc gpuprof-uninstalled.pc
EXTRA_DIST += core/kit/templates

$(gpuprof_OBJECTS): | $(KIT_STRINGS)
$(KIT_STRINGS): core/kit/%.inc: $(srcdir)/core/kit/templates/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $< >$@

pkgconfig_DATA += gpuprof.pc
noinst_DATA += gpuprof-uninstalled.pc
PC_FIELDS = "Name: gpuprof" "Description: Headers for gpuprof's plugins and marks" \
	"Version: $(VERSION)"

gpuprof.pc: Makefile
	$(AM_V_GEN)printf '%s\n' $(PC_FOLDERS) "gpuprof=$$($(IN_PREFIX) "$(bindir)")/gpuprof" \
		'plugindir=$${libdir}/gpuprof/plugins' $(PC_FIELDS) 'Cflags: -I$${includedir}' >$@

# pkg-config takes this one when it is pointed at the build folder.
gpuprof-uninstalled.pc: Makefile
	$(AM_V_GEN)printf '%s\n' 'gpuprof=$${pcfiledir}/gpuprof' \
		'plugindir=$${pcfiledir}/plugins/$(objdir)' $(PC_FIELDS) \
		"Cflags: -I$(abs_srcdir)/include -I$(abs_srcdir)/plugins/opencl/include" >$@
