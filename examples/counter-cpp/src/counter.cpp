#include "counter.hpp"

void Counter::add(int amount) {
  std::lock_guard<std::mutex> hold(mutex_);
  total_ += amount;
}

int Counter::total() const {
  std::lock_guard<std::mutex> hold(mutex_);
  return total_;
}
