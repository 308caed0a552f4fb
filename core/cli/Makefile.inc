gpuprof_CPPFLAGS = $(CORE_CPPFLAGS)
gpuprof_LDADD = $(CORE_LIBS)
gpuprof_SOURCES = \
	core/cli/arguments.c \
	core/cli/cli.h \
	core/cli/complete.c \
	core/cli/context.c \
	core/cli/diff.c \
	core/cli/doctor.c \
	core/cli/help.c \
	core/cli/list.c \
	core/cli/main.c \
	core/report/output.c \
	core/report/output.h \
	core/cli/pack.c \
	core/cli/record.c \
	core/report/report.c \
	core/report/report.h \
	core/cli/run.c \
	core/loader/survey.c
