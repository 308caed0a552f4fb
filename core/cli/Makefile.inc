gpuprof_CPPFLAGS = $(CORE_CPPFLAGS)
gpuprof_LDADD = $(CORE_LIBS)
gpuprof_SOURCES = \
	core/cli/arguments.c \
	core/cli/check_plugin.c \
	core/cli/cli.h \
	core/cli/complete.c \
	core/cli/context.c \
	core/cli/ctl.c \
	core/cli/diff.c \
	core/cli/doctor.c \
	core/cli/help.c \
	core/cli/import.c \
	core/cli/list.c \
	core/cli/main.c \
	core/cli/new_plugin.c \
	core/cli/pack.c \
	core/cli/record.c \
	core/cli/report.c \
	core/cli/run.c \
	core/cli/top.c
