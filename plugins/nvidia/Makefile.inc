plugins_nvidia_la_CPPFLAGS = $(AM_CPPFLAGS)
plugins_nvidia_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_nvidia_la_LIBADD = $(HOST_LIBS)
plugins_nvidia_la_SOURCES = \
	plugins/nvidia/analyser.c \
	plugins/nvidia/analysers.h \
	plugins/nvidia/card.c \
	plugins/nvidia/card.h \
	plugins/nvidia/cuda/namesakes.c \
	plugins/nvidia/driver/buffers.c \
	plugins/nvidia/driver/source.c \
	plugins/nvidia/kernels/findings.h \
	plugins/nvidia/kernels/gain.c \
	plugins/nvidia/kernels/gain.h \
	plugins/nvidia/kernels/kernels.c \
	plugins/nvidia/kernels/kernels.h \
	plugins/nvidia/kernels/loads.c \
	plugins/nvidia/kernels/low_occupancy.c \
	plugins/nvidia/kernels/names.c \
	plugins/nvidia/kernels/names.h \
	plugins/nvidia/kernels/occupancy.c \
	plugins/nvidia/kernels/occupancy.h \
	plugins/nvidia/kernels/page_migration.c \
	plugins/nvidia/kernels/regression.c \
	plugins/nvidia/kernels/regression.h \
	plugins/nvidia/kernels/table.c \
	plugins/nvidia/kernels/tensor_cores.c \
	plugins/nvidia/own_host.c \
	plugins/nvidia/own_host.h \
	plugins/nvidia/plugin.c \
	plugins/nvidia/source.h \
	plugins/nvidia/sources.h \
	plugins/nvidia/telemetry/nvml.c \
	plugins/nvidia/telemetry/nvml.h \
	plugins/nvidia/telemetry/telemetry.c \
	plugins/nvidia/telemetry/utilisation.c \
	plugins/nvidia/telemetry/utilisation.h

plugins_nvidia_driver_probe_la_LDFLAGS = $(GUEST_LDFLAGS)
plugins_nvidia_driver_probe_la_SOURCES = \
	plugins/nvidia/driver/decode.c \
	plugins/nvidia/driver/names.c \
	plugins/nvidia/driver/probe.c \
	plugins/nvidia/driver/rm.h

if WITH_NVIDIA
plugin_LTLIBRARIES += plugins/nvidia.la plugins/nvidia-driver-probe.la
endif

if WITH_CUPTI
plugins_nvidia_la_CPPFLAGS += $(CUPTI_CFLAGS)
plugins_nvidia_la_SOURCES += \
	plugins/nvidia/counters/metrics.c \
	plugins/nvidia/counters/metrics.h \
	plugins/nvidia/counters/profiler.c \
	plugins/nvidia/counters/profiler.h \
	plugins/nvidia/counters/source.c \
	plugins/nvidia/counters/stream.c \
	plugins/nvidia/counters/stream.h \
	plugins/nvidia/cuda/nccl_rival.c \
	plugins/nvidia/cuda/source.c \
	plugins/nvidia/cuda/trace.c \
	plugins/nvidia/cuda/trace.h \
	plugins/nvidia/libraries.c \
	plugins/nvidia/libraries.h \
	plugins/nvidia/properties.c

plugin_LTLIBRARIES += plugins/nvidia-cuda-entrance-probe.la
plugins_nvidia_cuda_entrance_probe_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CFLAGS)
plugins_nvidia_cuda_entrance_probe_la_LDFLAGS = $(GUEST_LDFLAGS)
plugins_nvidia_cuda_entrance_probe_la_LIBADD = $(GUEST_LIBS)
plugins_nvidia_cuda_entrance_probe_la_SOURCES = \
	plugins/nvidia/cuda/entrance.c \
	plugins/nvidia/cuda/entrance.h

plugin_LTLIBRARIES += plugins/nvidia-cuda-probe.la
plugins_nvidia_cuda_probe_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CFLAGS)
plugins_nvidia_cuda_probe_la_LDFLAGS = $(GUEST_LDFLAGS)
plugins_nvidia_cuda_probe_la_LIBADD = $(GUEST_LIBS)
plugins_nvidia_cuda_probe_la_SOURCES = \
	plugins/nvidia/card.c \
	plugins/nvidia/cuda/activity_buffers.c \
	plugins/nvidia/cuda/attachment.c \
	plugins/nvidia/cuda/call_table.c \
	plugins/nvidia/cuda/call_table.h \
	plugins/nvidia/cuda/calls.c \
	plugins/nvidia/cuda/costs.c \
	plugins/nvidia/cuda/cupti_heap.c \
	plugins/nvidia/cuda/dormancy.c \
	plugins/nvidia/cuda/graphs.c \
	plugins/nvidia/cuda/habits.c \
	plugins/nvidia/cuda/inject.c \
	plugins/nvidia/cuda/kernel_cache.c \
	plugins/nvidia/cuda/memory.c \
	plugins/nvidia/cuda/nccl.c \
	plugins/nvidia/cuda/migrations.c \
	plugins/nvidia/cuda/nvtx.c \
	plugins/nvidia/cuda/nvtx.h \
	plugins/nvidia/cuda/nvtx_payloads.c \
	plugins/nvidia/cuda/peers.c \
	plugins/nvidia/cuda/pending.c \
	plugins/nvidia/cuda/probe.h \
	plugins/nvidia/cuda/call_kinds.c \
	plugins/nvidia/cuda/call_kinds.h \
	plugins/nvidia/cuda/range_names.c \
	plugins/nvidia/cuda/range_names.h \
	plugins/nvidia/cuda/replays.c \
	plugins/nvidia/cuda/share.c \
	plugins/nvidia/cuda/storms.c \
	plugins/nvidia/cuda/trace.c \
	plugins/nvidia/cuda/tracks.c \
	plugins/nvidia/cuda/unseen.c \
	plugins/nvidia/cuda/watchdog.c \
	plugins/nvidia/cuda/work.c \
	plugins/nvidia/libraries.c \
	plugins/nvidia/properties.c
endif

include plugins/nvidia/pcounter/Makefile.inc
include tests/nvidia/Makefile.inc
