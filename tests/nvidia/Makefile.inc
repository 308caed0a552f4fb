EXTRA_DIST += tests/nvidia/calculator.c tests/nvidia/hardware.py tests/nvidia/known.py tests/nvidia/lines.c \
	tests/nvidia/programs tests/nvidia/tapes tests/nvidia/taping tests/nvidia/torchrun.py

if WITH_CUPTI
check_LTLIBRARIES += tests/nvidia/libcuda.la
tests_nvidia_libcuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CFLAGS)
tests_nvidia_libcuda_la_CFLAGS = $(AM_CFLAGS) -fvisibility=default
tests_nvidia_libcuda_la_LDFLAGS = -shared -version-number 1 -rpath $(abs_builddir)
tests_nvidia_libcuda_la_SOURCES = \
	tests/nvidia/standin/activity.c \
	tests/nvidia/standin/activity.h \
	tests/nvidia/standin/cards.c \
	tests/nvidia/standin/entries.c \
	tests/nvidia/standin/heap.c \
	tests/nvidia/standin/manager.c \
	tests/nvidia/standin/sampling.c \
	tests/nvidia/standin/standin.h \
	tests/nvidia/standin/tape.c

check_PROGRAMS += tests/nvidia/player
tests_nvidia_player_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CFLAGS)
tests_nvidia_player_LDFLAGS = -no-install
tests_nvidia_player_LDADD = tests/nvidia/libcuda.la
tests_nvidia_player_SOURCES = tests/nvidia/standin/nccl.c tests/nvidia/standin/player.c

check_PROGRAMS += tests/nvidia/stepper
tests_nvidia_stepper_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CFLAGS)
tests_nvidia_stepper_LDFLAGS = -no-install
tests_nvidia_stepper_LDADD = tests/nvidia/libcuda.la
tests_nvidia_stepper_SOURCES = tests/nvidia/standin/stepper.c

check_PROGRAMS += tests/nvidia/launcher
tests_nvidia_launcher_CPPFLAGS = $(AM_CPPFLAGS) $(CUPTI_CFLAGS)
tests_nvidia_launcher_LDFLAGS = -no-install
tests_nvidia_launcher_LDADD = tests/nvidia/libcuda.la
tests_nvidia_launcher_SOURCES = tests/nvidia/standin/launcher.c
endif
