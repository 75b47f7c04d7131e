#!/usr/bin/env bash
# Header-only templates; Catch2, two test programs; a symlink loop; tests leave files behind. Needs catch2.
# CMake 4 refuses this release without a minimum policy version.
. "$(dirname "$0")/lib.sh"
from_debian cli11=2.1.2+ds-1
cat >mutgrade.toml <<'END'
mutate = ["include/CLI/StringTools.hpp", "include/CLI/Split.hpp", "include/CLI/Validators.hpp"]
configure = "cmake -S . -B build -G Ninja -DCMAKE_CXX_STANDARD=17 -DCLI11_BUILD_EXAMPLES=OFF -DCLI11_BUILD_DOCS=OFF -DCMAKE_POLICY_VERSION_MINIMUM=3.5"
build = "cmake --build build --target HelpersTest TransformTest informational"
test = "ctest --test-dir build --no-tests=error -R '^(HelpersTest|TransformTest)$'"
END
