#pragma once

#include <mutex>

// A total that any number of threads may add to and read.
class Counter {
public:
  void add(int amount);
  int total() const;

private:
  mutable std::mutex mutex_;
  int total_ = 0;
};
