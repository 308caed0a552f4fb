EXTRA_DIST += plugins/vulkan/layer.json

if WITH_VULKAN
plugin_LTLIBRARIES += plugins/vulkan.la plugins/vulkan-probe.la

# The loader wants this layout. The build folder gets it too, for a gpuprof that runs from there.
VULKAN_LAYER_FOLDER = vulkan-layer/vulkan/implicit_layer.d
vulkan_layerdir = $(plugindir)/$(VULKAN_LAYER_FOLDER)
vulkan_layer_DATA = plugins/$(objdir)/$(VULKAN_LAYER_FOLDER)/layer.json
CLEANFILES += $(vulkan_layer_DATA)
$(vulkan_layer_DATA): plugins/vulkan/layer.json
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp $< $@

plugins_vulkan_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
plugins_vulkan_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_vulkan_la_SOURCES = \
	plugins/vulkan/backend.h \
	plugins/vulkan/plugin.c \
	plugins/vulkan/survey.c \
	plugins/vulkan/survey.h \
	plugins/vulkan/traits.c

plugins_vulkan_probe_la_CPPFLAGS = $(plugins_vulkan_la_CPPFLAGS)
plugins_vulkan_probe_la_LDFLAGS = $(GUEST_LDFLAGS)
plugins_vulkan_probe_la_LIBADD = $(GUEST_LIBS)
plugins_vulkan_probe_la_SOURCES = \
	plugins/vulkan/probe/additions.c \
	plugins/vulkan/probe/additions.h \
	plugins/vulkan/probe/buffers.c \
	plugins/vulkan/probe/calls.c \
	plugins/vulkan/probe/clocks.c \
	plugins/vulkan/probe/collect.c \
	plugins/vulkan/probe/collect.h \
	plugins/vulkan/probe/commands.c \
	plugins/vulkan/probe/couriers.c \
	plugins/vulkan/probe/couriers.h \
	plugins/vulkan/probe/device.c \
	plugins/vulkan/probe/device.h \
	plugins/vulkan/probe/formats.c \
	plugins/vulkan/probe/formats.h \
	plugins/vulkan/probe/frames.c \
	plugins/vulkan/probe/frames.h \
	plugins/vulkan/probe/functions.def \
	plugins/vulkan/probe/labels.c \
	plugins/vulkan/probe/labels.h \
	plugins/vulkan/probe/layer.c \
	plugins/vulkan/probe/objects.c \
	plugins/vulkan/probe/objects.h \
	plugins/vulkan/probe/pipelines.c \
	plugins/vulkan/probe/probe.h \
	plugins/vulkan/probe/queues.c \
	plugins/vulkan/probe/recording.c \
	plugins/vulkan/probe/recording.h \
	plugins/vulkan/probe/resources.c \
	plugins/vulkan/probe/sampling.c \
	plugins/vulkan/probe/spirv.c \
	plugins/vulkan/probe/spirv.h \
	plugins/vulkan/probe/submit.c \
	plugins/vulkan/probe/timers.c \
	plugins/vulkan/probe/timers.h \
	plugins/vulkan/probe/transfers.c \
	plugins/vulkan/probe/waits.c \
	plugins/vulkan/probe/watcher.c \
	plugins/vulkan/traits.c
endif

include tests/vulkan/Makefile.inc
