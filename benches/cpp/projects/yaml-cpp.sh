#!/usr/bin/env bash
# CMake and GoogleTest. Needs libgtest-dev and libgmock-dev.
# CMake 4 refuses this release without a minimum policy version.
. "$(dirname "$0")/lib.sh"
from_debian yaml-cpp=0.7.0+dfsg-8
cat >mutgrade.toml <<'END'
mutate = ["src/scanner.cpp", "src/scanscalar.cpp", "src/scantoken.cpp"]
configure = "cmake -S . -B build -G Ninja -DYAML_CPP_BUILD_TESTS=ON -DYAML_CPP_BUILD_TOOLS=OFF -DINSTALL_GTEST=OFF -DCMAKE_CXX_STANDARD=14 -DCMAKE_POLICY_VERSION_MINIMUM=3.5"
build = "cmake --build build --target yaml-cpp-tests"
test = "ctest --test-dir build --no-tests=error"
END
