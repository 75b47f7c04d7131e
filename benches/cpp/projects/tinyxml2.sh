#!/usr/bin/env bash
# CMake and CTest; its own harness, which writes into the source tree; assert macros.
. "$(dirname "$0")/lib.sh"
from_debian tinyxml2=9.0.0+dfsg-3.1
cat >mutgrade.toml <<'END'
mutate = ["tinyxml2.cpp"]
configure = "cmake -S . -B build -G Ninja"
build = "cmake --build build"
test = "ctest --test-dir build --no-tests=error"
END
