#pragma once

#include <atomic>
#include <deque>
#include <mutex>

// A first-in, first-out queue that any number of threads may use at once.
class Queue {
 public:
  void push(int item) {
    pushed_ += 1;
    std::lock_guard<std::mutex> hold(mutex_);
    items_.push_back(item);
  }

  // False if the queue is empty.
  bool pop(int& item) {
    std::lock_guard<std::mutex> hold(mutex_);
    if (items_.empty()) return false;
    item = items_.front();
    items_.pop_front();
    return true;
  }

  // How many pushes have begun, for monitoring.
  long pushed() const { return pushed_; }

 private:
  std::mutex mutex_;
  std::deque<int> items_;
  std::atomic<long> pushed_{0};
};
