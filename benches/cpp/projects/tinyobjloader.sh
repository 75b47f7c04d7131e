#!/usr/bin/env bash
# One header; a Makefile; a harness that forks for each test.
. "$(dirname "$0")/lib.sh"
from_debian tinyobjloader=2.0.0~rc10+dfsg-2
cat >mutgrade.toml <<'END'
mutate = ["tiny_obj_loader.h"]
build = "make -C tests tester CXXFLAGS=-O0 EXTRA_CXXFLAGS='-std=c++11 -I.. -DTINYOBJLOADER_IMPLEMENTATION'"
test = "cd tests && ./tester"
END
