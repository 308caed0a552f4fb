core_libcore_a_SOURCES += \
	core/report/output.c \
	core/report/output.h \
	core/report/rank_files.c \
	core/report/rank_files.h \
	core/report/report.c \
	core/report/report.h
