#!/bin/sh
# gcc finds this on COMPILER_PATH in place of `as`. It keeps or supplies the object that compile.sh
# has named, and with MUTGRADE_NO_RECORDS it takes out the flag for debugging records.
unset COMPILER_PATH
output= last=
for argument do
  shift
  [ "$last" != -o ] || output=$argument
  last=$argument
  case $MUTGRADE_NO_RECORDS$argument in
    1--gdwarf*) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
real=$("${COLLECT_GCC:-gcc}" -print-prog-name=as)
[ -n "$MUTGRADE_OBJECTS" ] && [ -f "$last" ] || exec "$real" "$@"
key=$(tail -n 1 "$last" | sed -n 's|^/\* mutgrade \([0-9a-f]*\) \*/$|\1|p')
[ -n "$key" ] || exec "$real" "$@"
object=$MUTGRADE_OBJECTS/used/$key
[ ! -f "$object" ] || exec cp "$object" "$output"
"$real" "$@" || exit
{ [ -f "$output" ] && cp "$output" "$object.$$" && mv "$object.$$" "$object"; } 2>/dev/null
exit 0
