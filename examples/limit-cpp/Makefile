CXXFLAGS = -std=c++17 -Wall -Wextra -Werror -Isrc

all: build/weak build/strong

build/%: build/%.o build/limit.o
	$(CXX) $^ -o $@

build/%.o: %.cpp src/limit.hpp
	@mkdir -p build
	$(CXX) $(CXXFLAGS) -c $< -o $@

vpath %.cpp src tests
.SECONDARY:
.PHONY: all
