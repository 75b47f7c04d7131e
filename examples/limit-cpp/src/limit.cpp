#include "limit.hpp"

#include <stdexcept>

int limit(int value, int min, int max) {
  if (min > max) throw std::invalid_argument("min is above max");
  if (value < min) return min;
  if (value > max) return max;
  return value;
}
