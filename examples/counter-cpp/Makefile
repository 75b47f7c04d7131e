CXXFLAGS = -std=c++17 -g -Wall -Wextra -Werror -pthread -Isrc

all: build/one_thread build/two_threads

build/%: build/%.o build/counter.o
	$(CXX) -pthread $^ -o $@

build/%.o: %.cpp src/counter.hpp
	@mkdir -p build
	$(CXX) $(CXXFLAGS) -c $< -o $@

vpath %.cpp src tests
.SECONDARY:
.PHONY: all
