EXTRA_DIST += plugins/nvidia/pcounter/pcounter.signals

if WITH_PCOUNTER
plugins_nvidia_la_CPPFLAGS += $(PCIACCESS_CFLAGS)
plugins_nvidia_la_LIBADD += $(PCIACCESS_LIBS)
plugins_nvidia_la_SOURCES += \
	plugins/nvidia/pcounter/board.c \
	plugins/nvidia/pcounter/board.h \
	plugins/nvidia/pcounter/bus.c \
	plugins/nvidia/pcounter/bus.h \
	plugins/nvidia/pcounter/chipset.c \
	plugins/nvidia/pcounter/chipset.h \
	plugins/nvidia/pcounter/subcommands.c \
	plugins/nvidia/pcounter/subcommands.h \
	plugins/nvidia/pcounter/discover.c \
	plugins/nvidia/pcounter/names.c \
	plugins/nvidia/pcounter/names.h \
	plugins/nvidia/pcounter/pcounter.c \
	plugins/nvidia/pcounter/pcounter.h \
	plugins/nvidia/pcounter/poll.c \
	plugins/nvidia/pcounter/registers.h \
	plugins/nvidia/pcounter/rescue.c \
	plugins/nvidia/pcounter/rescue.h \
	plugins/nvidia/pcounter/sampler.c \
	plugins/nvidia/pcounter/sampler.h \
	plugins/nvidia/pcounter/sweep.c \
	plugins/nvidia/pcounter/sweep.h \
	plugins/nvidia/pcounter/unit.c \
	plugins/nvidia/pcounter/unit.h

# The known signals lie beside the plugin, in the build tree as when installed.
pcounterdir = $(plugindir)
pcounter_DATA = plugins/$(objdir)/pcounter.signals
CLEANFILES += plugins/$(objdir)/pcounter.signals
plugins/$(objdir)/pcounter.signals: plugins/nvidia/pcounter/pcounter.signals
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@
endif

include tests/pcounter/Makefile.inc
