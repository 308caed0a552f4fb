EXTRA_DIST += tests/vulkan/flat.frag tests/vulkan/keep_window.c tests/vulkan/stir.comp \
	tests/vulkan/triangle.vert

if WITH_VULKAN_PROGRAMS
# The benchmark runs it too.
noinst_PROGRAMS += tests/vulkan/workload
tests_vulkan_workload_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS) -Itests/vulkan
tests_vulkan_workload_LDADD = $(VULKAN_LIBS)
tests_vulkan_workload_SOURCES = \
	tests/vulkan/awkward.c \
	tests/vulkan/frames.c \
	tests/vulkan/images.c \
	tests/vulkan/rig.c \
	tests/vulkan/rig.h \
	tests/vulkan/shaders.c \
	tests/vulkan/storm.c \
	tests/vulkan/submits.c \
	tests/vulkan/workload.c

VULKAN_SHADERS = tests/vulkan/flat_frag.h tests/vulkan/stir_comp.h tests/vulkan/stir_stripped.h \
	tests/vulkan/triangle_vert.h
CLEANFILES += $(VULKAN_SHADERS)
$(tests_vulkan_workload_OBJECTS): $(VULKAN_SHADERS)
tests/vulkan/flat_frag.h: tests/vulkan/flat.frag
tests/vulkan/stir_comp.h tests/vulkan/stir_stripped.h: tests/vulkan/stir.comp
tests/vulkan/triangle_vert.h: tests/vulkan/triangle.vert
$(VULKAN_SHADERS):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GLSLANG) --quiet -V $(if $(findstring stripped,$@),,-g) \
		--vn $(basename $(@F)) -o $@ $<

check_LTLIBRARIES += tests/vulkan/card.la
tests_vulkan_card_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
tests_vulkan_card_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
endif
