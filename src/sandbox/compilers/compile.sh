#!/bin/sh
# gcc finds this on COMPILER_PATH in place of its compiler proper, which then gets more flags.
unset COMPILER_PATH
[ -z "$MUTGRADE_GCC_LOG" ] || : >>"$MUTGRADE_GCC_LOG"
exec "$("$COLLECT_GCC" -print-prog-name="${0##*/}")" "$@" $MUTGRADE_GCC_FLAGS
