#!/usr/bin/env bash
# Plain Makefile with -Werror; a specifier macro before nearly every function.
. "$(dirname "$0")/lib.sh"
from_debian pugixml=1.13-0.2
cat >mutgrade.toml <<'END'
mutate = ["src/pugixml.cpp"]
build = "make -j2"
test = "make test"
END
