// It leaves one real gap for mutgrade to find: a range of one number.
#include <cassert>
#include <stdexcept>

#include "limit.hpp"

static bool refuses(int value, int min, int max) {
  try {
    limit(value, min, max);
  } catch (const std::invalid_argument&) {
    return true;
  }
  return false;
}

int main() {
  assert(limit(4, 1, 9) == 4);
  assert(limit(-3, 1, 9) == 1);
  assert(limit(12, 1, 9) == 9);
  assert(limit(1, 1, 9) == 1);
  assert(limit(9, 1, 9) == 9);
  assert(refuses(4, 9, 1));
}
