# GPUPROF_PLUGIN(NAME, PACKAGE, CHECK)
# Adds --enable-NAME and the conditional WITH_NAME. CHECK sets found to yes or no, and PACKAGE
# is what provides it. By default the plugin is built if it can be.
AC_DEFUN([GPUPROF_PLUGIN], [
AC_ARG_ENABLE([$1],
	[AS_HELP_STRING([--enable-$1], [build the $1 plugin (default: if $2 is installed)])],
	[], [enable_$1=auto])
found=no
AS_IF([test "$enable_$1" != no], [$3])
AS_CASE([$enable_$1:$found],
	[*:yes], [state=yes],
	[yes:no], [AC_MSG_ERROR([--enable-$1 needs the package $2])],
	[no:*], [state="no (disabled)"],
	[state="no (needs $2)"])
AM_CONDITIONAL([WITH_]m4_toupper([$1]), [test "$found" = yes])
gpuprof_summary="$gpuprof_summary
  $1: $state"
])
