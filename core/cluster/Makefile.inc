core_libcore_a_SOURCES += \
	core/analysis/tables/ranks.c \
	core/analysis/tables/ranks.h \
	core/run/job.c \
	core/run/job.h

gpuprof_SOURCES += core/report/rank_files.c core/report/rank_files.h
