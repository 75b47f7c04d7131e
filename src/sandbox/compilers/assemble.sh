#!/bin/sh
# gcc finds this on COMPILER_PATH in place of `as`, and it takes out the flag for debugging records.
unset COMPILER_PATH
for argument do
  shift
  case $argument in
    --gdwarf*) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec "$("${COLLECT_GCC:-gcc}" -print-prog-name=as)" "$@"
