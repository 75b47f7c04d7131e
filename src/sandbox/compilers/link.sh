#!/bin/sh
# gcc finds this on COMPILER_PATH in place of collect2, and it adds the sanitizers' libraries.
for library in $MUTGRADE_GCC_LIBRARIES; do
  case " $* " in
    *" -l$library "* | *" -r "*) continue ;;
  esac
  # Those that stand in for functions of the C library must come first.
  case $library in
    ubsan) set -- "$@" -lubsan ;;
    *) set -- --push-state --no-as-needed "-l$library" --pop-state "$@" ;;
  esac
  start=$("$COLLECT_GCC" -print-file-name="lib${library}_preinit.o")
  case " $* " in
    *" -shared "*) ;;
    *) [ ! -f "$start" ] || set -- "$start" "$@" ;;
  esac
done
exec "$(unset COMPILER_PATH; "$COLLECT_GCC" -print-prog-name=collect2)" "$@"
