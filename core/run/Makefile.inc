core_libcore_a_SOURCES += \
	core/run/budget.c \
	core/run/budget.h \
	core/run/capture_file.c \
	core/run/capture_file.h \
	core/run/description.c \
	core/run/description.h \
	core/run/descriptors.c \
	core/run/descriptors.h \
	core/run/environment.c \
	core/run/environment.h \
	core/run/job.c \
	core/run/job.h \
	core/run/pause.c \
	core/run/pause.h \
	core/run/program.c \
	core/run/program.h \
	core/run/recording.c \
	core/run/recording.h \
	core/run/running.c \
	core/run/running.h \
	core/run/samplers.c \
	core/run/samplers.h \
	core/run/session.c \
	core/run/session.h \
	core/run/stop_condition.c \
	core/run/stop_condition.h
