# GPUPROF_NOT_BUILT(NAME, WHAT, WHY)
# Adds a line to not-built.txt, which scripts/skipped shows.
AC_DEFUN([GPUPROF_NOT_BUILT], [echo "  m4_format([%-11s%-36s], [$1], [$2])$3" >>not-built.txt])

# GPUPROF_PLUGIN(NAME, WHAT, PACKAGE, CHECK, [BASE])
# Adds --enable-NAME and the conditional WITH_NAME. CHECK sets found to yes or no, and PACKAGE is
# what provides it. BASE is the NAME that it builds on. By default it is built if it can be.
AC_DEFUN([GPUPROF_PLUGIN], [
AC_ARG_ENABLE([$1], [AS_HELP_STRING([--enable-$1], [build $2 (default: if possible)])],
	[], [enable_$1=$enable_everything])
found=no
lack="the package $3"
m4_ifval([$5], [AS_IF([test "$have_$5" = no], [lack="--enable-$5, and $lack"])])
AS_IF([test "$enable_$1" != no[]m4_ifval([$5], [ && test "$have_$5" = yes])], [$4])
AS_CASE([$enable_$1:$found],
	[*:yes], [state=yes],
	[yes:no], [AC_MSG_ERROR([--enable-$1 needs $lack])],
	[no:*], [state="no (disabled)"],
	[state="no (needs $lack)"])
have_$1=$found
AM_CONDITIONAL([WITH_]m4_toupper([$1]), [test "$found" = yes])
AS_IF([test "$found" = yes], [AC_DEFINE([WITH_]m4_toupper([$1]), [1], [Whether $1 is built])])
gpuprof_summary="$gpuprof_summary
  m4_format([%-11s%-36s], [$1], [$2])$state"
AS_IF([test "$found" = no], [GPUPROF_NOT_BUILT([$1], [$2], [${state@%:@no }])])
])

# GPUPROF_FIND_CUPTI
# Only the headers are needed: the library is opened at run time. Sets found and CUPTI_CFLAGS.
AC_DEFUN([GPUPROF_FIND_CUPTI], [
AC_ARG_VAR([CUDA_HOME], [the CUDA toolkit's folder (default: /usr/local/cuda, then /usr)])
# scripts/install-cuda-headers fills the last of these.
for cuda in ${CUDA_HOME:-/usr/local/cuda /usr} "$(cd "$srcdir" && pwd)/build-cuda"; do
	for cupti in "$cuda/extras/CUPTI" "$cuda"; do
		AS_IF([test "$found" = no && test -f "$cupti/include/cupti_pmsampling.h"], [
			found=yes
			test "$cuda" = /usr || CUPTI_CFLAGS="-isystem $cupti/include -isystem $cuda/include"
			# One of CUPTI's C headers includes C++'s <string>, and uses nothing of it.
			mkdir -p cupti-stand-in && : >cupti-stand-in/string
			CUPTI_CFLAGS="$CUPTI_CFLAGS -idirafter $PWD/cupti-stand-in"
			AC_DEFINE_UNQUOTED([CUPTI_HOME], ["$cupti"], [Where CUPTI was at build time])])
	done
done
AC_SUBST([CUPTI_CFLAGS])
])
