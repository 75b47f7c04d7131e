#!/bin/sh
# gcc finds this on COMPILER_PATH in place of its compiler proper, which then gets more flags.
# With MUTGRADE_OBJECTS it also looks for the object of an earlier run, as objects.rs explains.
here=${0%/*}
[ -z "$MUTGRADE_OBJECTS" ] || assembler=$("$COLLECT_GCC" -print-prog-name=as)
unset COMPILER_PATH
[ -z "$MUTGRADE_GCC_LOG" ] || : >>"$MUTGRADE_GCC_LOG"
real=$("$COLLECT_GCC" -print-prog-name="${0##*/}")
set -- "$@" $MUTGRADE_GCC_FLAGS
[ "$assembler" = "$here/as" ] && [ -z "$CCACHE_DISABLE" ] || exec "$real" "$@"

# These make other files, read files that the preprocessor does not, or differ between machines.
case " $COLLECT_GCC_OPTIONS $* " in
  *"'-S'"* | *" -E "* | *" @"* | *-pipe* | *-save-temps* | *-fsyntax-only* | *-output-pch* | \
    *-fpreprocessed* | *-flto* | *-coverage* | *-fprofile* | *-fauto-profile* | *-fmodule* | \
    *-fplugin* | *-fdump* | *-fopt-info* | *-fstack-usage* | *-fcallgraph* | *-gsplit-dwarf* | \
    *-aux-info* | *-Wa,* | *-Xassembler* | *=native*) exec "$real" "$@" ;;
  *"'-c'"*) ;;
  *) exec "$real" "$@" ;;
esac
output= last=
for argument do
  shift
  if [ "$last" = -o ]; then output=$argument; elif [ "$argument" != -o ]; then set -- "$@" "$argument"; fi
  last=$argument
done
case " $* " in *" - "*) exec "$real" "$@" -o "$output" ;; esac

# This also writes the file of dependencies, and names a precompiled header that would be used.
if ! "$real" -E -fpch-preprocess "$@" -o "$output" 2>/dev/null ||
  grep -qE 'incbin|[.]include|pch_preprocess|__builtin_COLUMN|source_location' "$output"; then
  exec "$real" "$@" -o "$output"
fi
tools=$(ls -lLn --full-time "$real" "$(command -v "$("$COLLECT_GCC" -print-prog-name=as)")")
key=$({ printf '%s\0' "$tools" "$PWD" "$COLLECT_GCC_OPTIONS" "$@"; cat "$output"; } | sha256sum)
key=${key%% *}
[ ${#key} = 64 ] || exec "$real" "$@" -o "$output"
[ ! -f "$MUTGRADE_OBJECTS/old/$key" ] || mv "$MUTGRADE_OBJECTS/old/$key" "$MUTGRADE_OBJECTS/used/"
if [ -f "$MUTGRADE_OBJECTS/used/$key" ]; then
  echo '.error "mutgrade has lost an object"' >"$output"
else
  "$real" "$@" -o "$output" || exit
fi
printf '\n/* mutgrade %s */\n' "$key" >>"$output"
