#include "stock.hpp"

namespace shop {

STOCK_FN int limit(int value, int min, int max) {
  if (min > max) throw std::invalid_argument("min is above max");
  if (value < min) return min;
  if (value > max) return max;
  return value;
}

bool Stock::outside(int a, int lo, int hi) const {
  return a < lo || a > (hi - 1);
}

Stock* Stock::last() {
  Stock* found = 0;
  for (Stock* it = this; it != 0; it = it->next_) found = it;
  return found;
}

void Stock::add(int count) {
  assert(count >= 0);
  std::lock_guard<std::mutex> hold(mutex_);
#ifdef STOCK_STRICT
  if (count > 9) {
#else
  if (count > 99 && !ready_.load(std::memory_order_acquire)) {
#endif
    return;
  }
  size_ += std::min(count, shelves) * 2;
}

void Stock::add(const std::string& name) {
  std::vector<int> sizes = {1, 0x10};
  for (int size : sizes) {
    if (size & 1) continue;
    switch (std::abs(size % 3)) {
      case 0: ++size_; break;
      case 1: size_ = ~size << 1; break;
    }
  }
  try {
    names_ = name.substr(size_) + "!";
  } catch (const std::out_of_range&) {
    std::cout << name << '\n';
    throw;
  }
}

#if 0
int retired() { return 1; }
#endif

}
