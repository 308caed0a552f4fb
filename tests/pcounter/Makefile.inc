if WITH_PCOUNTER
check_LTLIBRARIES += tests/pcounter/plugin/nvidia.la tests/pcounter/scandir.la
check_PROGRAMS += tests/fuzz/pcounter_signals

# The plugin's own objects, with the model in the place of bus.c.
PCOUNTER_TESTED = $(filter-out %-bus.lo,$(plugins_nvidia_la_OBJECTS))
tests_pcounter_plugin_nvidia_la_SOURCES = tests/pcounter/model.c
tests_pcounter_plugin_nvidia_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_pcounter_plugin_nvidia_la_LIBADD = $(PCOUNTER_TESTED) $(plugins_nvidia_la_LIBADD)
tests_pcounter_plugin_nvidia_la_DEPENDENCIES = \
	plugins/nvidia.la tests/pcounter/plugin/$(objdir)/pcounter.signals
CLEANFILES += tests/pcounter/plugin/$(objdir)/pcounter.signals
tests/pcounter/plugin/$(objdir)/pcounter.signals: plugins/nvidia/pcounter/pcounter.signals
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@

tests_pcounter_scandir_la_SOURCES = tests/pcounter/scandir.c
tests_pcounter_scandir_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

tests_fuzz_pcounter_signals_LDADD = $(FUZZ_MAIN) $(HOST_LIBS)
tests_fuzz_pcounter_signals_SOURCES = \
	plugins/nvidia/pcounter/chipset.c \
	plugins/nvidia/pcounter/names.c \
	tests/fuzz/pcounter_signals.c
endif

EXTRA_DIST += tests/pcounter/machine.py tests/pcounter/samples.c
