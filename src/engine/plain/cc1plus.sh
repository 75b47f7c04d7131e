#!/bin/sh
# g++ finds this on COMPILER_PATH in place of its compiler proper, which then runs without warnings.
unset COMPILER_PATH
exec "$("$COLLECT_GCC" -print-prog-name=cc1plus)" "$@" -w
