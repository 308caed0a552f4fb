check_PROGRAMS += tests/programs/marker

# The recorder as it is after four billion ranges.
check_LTLIBRARIES += tests/programs/late-recorder.la
tests_programs_late_recorder_la_LIBADD = $(GUEST_LIBS)
tests_programs_late_recorder_la_SOURCES = $(lib_libgpuprof_recorder_la_SOURCES)
tests_programs_late_recorder_la_LDFLAGS = $(GUEST_LDFLAGS) -rpath $(abs_builddir)
tests_programs_late_recorder_la_CPPFLAGS = $(lib_libgpuprof_recorder_la_CPPFLAGS) \
	-DRANGES_BEFORE_FIRST='(UINT32_MAX - 1)'

EXTRA_DIST += tests/models/plain_loader.map tests/programs/saxpy.py

if WITH_OPENCL_PROGRAMS
check_PROGRAMS += tests/programs/workload tests/programs/opener tests/programs/pacer
check_LTLIBRARIES += tests/programs/module.la tests/models/libOpenCL.la tests/plugins/hook/hook.la
check_LTLIBRARIES += tests/models/paced/libpaced.la tests/models/amd.la
check_LTLIBRARIES += tests/models/khronos/libOpenCL.la

check_PROGRAMS += tests/programs/service
tests_programs_service_LDADD = $(OPENCL_LIBS)
tests_programs_service_SOURCES = tests/programs/rig.c tests/programs/service.c

tests_programs_workload_LDADD = $(OPENCL_LIBS)
tests_programs_workload_SOURCES = \
	tests/programs/awkward.c \
	tests/programs/commands.c \
	tests/programs/crash.c \
	tests/programs/extensions.c \
	tests/programs/rig.c \
	tests/programs/scenarios.h \
	tests/programs/stuck.c \
	tests/programs/unseen.c \
	tests/programs/workload.c

tests_programs_module_la_SOURCES = $(tests_programs_workload_SOURCES)
tests_programs_module_la_CPPFLAGS = $(AM_CPPFLAGS)
tests_programs_module_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_programs_module_la_LIBADD = $(OPENCL_LIBS)

tests_models_libOpenCL_la_SOURCES = tests/models/plain_loader.c
tests_models_libOpenCL_la_LDFLAGS = -shared -version-number 1 -rpath $(abs_builddir) \
	-Wl,--version-script=$(srcdir)/tests/models/plain_loader.map

tests_models_khronos_libOpenCL_la_SOURCES = $(tests_models_libOpenCL_la_SOURCES)
tests_models_khronos_libOpenCL_la_CPPFLAGS = $(AM_CPPFLAGS) -DWITH_LAYER
tests_models_khronos_libOpenCL_la_LDFLAGS = $(tests_models_libOpenCL_la_LDFLAGS)

tests_models_amd_la_SOURCES = tests/models/amd.c
tests_models_amd_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

tests_models_paced_libpaced_la_SOURCES = tests/models/paced.c
tests_models_paced_libpaced_la_LDFLAGS = -shared -avoid-version -rpath $(abs_builddir)
tests_programs_pacer_LDADD = tests/models/paced/libpaced.la -lm
tests_programs_pacer_LDFLAGS = -no-install

tests_plugins_hook_hook_la_SOURCES = tests/plugins/hook.c
tests_plugins_hook_hook_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_HOOK_CPPFLAGS)
tests_plugins_hook_hook_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
endif
