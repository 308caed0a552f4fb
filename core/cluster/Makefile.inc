core_libcore_a_SOURCES += \
	core/analysis/ranks.c \
	core/analysis/ranks.h \
	core/cluster/job.c \
	core/cluster/job.h

gpuprof_SOURCES += core/cluster/share.c core/cluster/share.h
