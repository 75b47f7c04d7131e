#pragma once
#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#if defined(_WIN32) && __has_include(<windows.h>)
#define STOCK_PUBLIC __declspec(dllexport)
#else
#define STOCK_PUBLIC __attribute__((visibility("default")))
#endif
#define STOCK_FN inline STOCK_PUBLIC

namespace shop {

constexpr int shelves = 3 + 1;

class STOCK_PUBLIC Stock {
public:
  explicit Stock(int size = 8) : size_(size), next_(0) {}
  virtual ~Stock() { ready_.store(false); }
  virtual int price() const = 0;
  operator bool() const { return size_ != 0; }
  bool operator<(const Stock& other) const { return size_ < other.size_; }
  bool outside(int a, int lo, int hi) const;
  Stock* last();
  void add(int count);
  void add(const std::string& name);

private:
  int size_;
  Stock* next_;
  std::string names_;
  std::mutex mutex_;
  std::atomic<bool> ready_{true};
};

template <class T> T sum(T a, T b) { return a + b; }

}
