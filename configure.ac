AC_INIT([gpuprof], [0.1.0])

# After each check, configure removes a possible core dump, and would complain of the folder core/.
rm() {
	for gpuprof_word; do
		shift
		test "$gpuprof_word" = core || set -- "$@" "$gpuprof_word"
	done
	command rm "$@"
}

AC_CONFIG_SRCDIR([core/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT([dlopen disable-static])
AC_SUBST([objdir])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([INIH], [inih], [], [AC_MSG_ERROR([inih is missing: install libinih-dev])])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4], [], [AC_MSG_ERROR([zstd is missing: install libzstd-dev])])
PKG_CHECK_MODULES([KISSFFT], [kissfft-float], [],
	[AC_MSG_ERROR([KISS FFT is missing: install libkissfft-dev])])
AC_CHECK_HEADER([ltdl.h], [], [AC_MSG_ERROR([libltdl is missing: install libltdl-dev])])
AC_CHECK_FUNC([closefrom], [], [AC_MSG_ERROR([gpuprof needs glibc 2.34 or later])])

AC_ARG_ENABLE([everything],
	[AS_HELP_STRING([--disable-everything], [build no backend or optional sink, but those enabled by name])],
	[], [enable_everything=auto])

: >not-built.txt
GPUPROF_PLUGIN([opencl], [the OpenCL backend], [opencl-headers],
	[AC_CHECK_HEADER([CL/cl_layer.h], [found=yes], [], [#define CL_TARGET_OPENCL_VERSION 300])])
GPUPROF_PLUGIN([printf], [the device printf backend], [opencl-headers], [found=yes], [opencl])
GPUPROF_PLUGIN([vulkan], [the Vulkan backend], [libvulkan-dev],
	[PKG_CHECK_MODULES([VULKAN], [vulkan >= 1.3.224], [found=yes], [:])])
GPUPROF_PLUGIN([i915], [the Intel backend], [libdrm-dev],
	[PKG_CHECK_MODULES([DRM], [libdrm], [found=yes], [:])])
GPUPROF_PLUGIN([nvidia], [the NVIDIA backend], [libc6-dev], [found=yes])
GPUPROF_PLUGIN([cupti], [its CUDA trace and PM counters],
	[nvidia-cuda-toolkit 12.6 or later; see CUDA_HOME], [GPUPROF_FIND_CUPTI], [nvidia])
GPUPROF_PLUGIN([pcounter], [its counters of old cards], [libpciaccess-dev],
	[PKG_CHECK_MODULES([PCIACCESS], [pciaccess], [found=yes], [:])], [nvidia])
GPUPROF_PLUGIN([stacks], [call stacks], [libdw-dev and libunwind-dev],
	[PKG_CHECK_MODULES([DW], [libdw],
		[PKG_CHECK_MODULES([UNWIND], [libunwind], [found=yes], [:])], [:])])
GPUPROF_PLUGIN([sqlite], [the SQLite sink], [libsqlite3-dev],
	[PKG_CHECK_MODULES([SQLITE], [sqlite3], [found=yes], [:])])
GPUPROF_PLUGIN([pprof], [the pprof sink], [zlib1g-dev],
	[PKG_CHECK_MODULES([ZLIB], [zlib], [found=yes], [:])])
GPUPROF_PLUGIN([prometheus], [the Prometheus sink], [libmicrohttpd-dev],
	[PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.71], [found=yes], [:])])
GPUPROF_PLUGIN([top], [the screen of gpuprof top], [libncurses-dev],
	[PKG_CHECK_MODULES([NCURSES], [ncursesw], [found=yes], [:])])
GPUPROF_PLUGIN([kineto], [the importer of JSON traces], [libsimdjson-dev and zlib1g-dev],
	[PKG_CHECK_MODULES([SIMDJSON], [simdjson >= 1.0 zlib], [found=yes], [:])])
GPUPROF_PLUGIN([nsys], [the Nsight Systems importer], [libsqlite3-dev],
	[PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.31], [found=yes], [:])])

# The product links no OpenCL library. The example, the benchmarks and the tests do.
PKG_CHECK_MODULES([OPENCL], [OpenCL], [have_loader=$enable_opencl], [have_loader=no])
AM_CONDITIONAL([WITH_OPENCL_PROGRAMS], [test "$have_loader" != no && test -z "$WITH_OPENCL_TRUE"])
AM_COND_IF([WITH_OPENCL_PROGRAMS], [], [GPUPROF_NOT_BUILT([programs],
	[the OpenCL example and tests], [(need opencl, and the package ocl-icd-opencl-dev)])])
AC_PATH_PROG([GLSLANG], [glslangValidator])
AM_CONDITIONAL([WITH_VULKAN_PROGRAMS], [test "$have_vulkan" = yes && test -n "$GLSLANG"])
AM_COND_IF([WITH_VULKAN_PROGRAMS], [], [GPUPROF_NOT_BUILT([programs],
	[the Vulkan tests], [(need vulkan, and the package glslang-tools)])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [:])
AC_ARG_VAR([PYTHON], [a Python 3 with pytest, for make check])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([summary
gpuprof $PACKAGE_VERSION will be installed under $prefix, with:$gpuprof_summary])
