core_libcore_a_SOURCES += \
	core/report/analyser_host.c \
	core/report/analyser_host.h \
	core/report/builtin.c \
	core/report/builtin.h \
	core/report/every.c \
	core/report/every.h \
	core/report/job_report.c \
	core/report/job_report.h \
	core/report/missing_analysers.c \
	core/report/output.c \
	core/report/output.h \
	core/report/plan.c \
	core/report/plan.h \
	core/report/rank_files.c \
	core/report/rank_files.h \
	core/report/report.c \
	core/report/report.h \
	core/report/series.c \
	core/report/series.h \
	core/report/slow_steps.c \
	core/report/slow_steps.h
