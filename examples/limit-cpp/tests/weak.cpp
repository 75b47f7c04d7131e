// Green, and nearly blind.
#include <cassert>
#include <typeinfo>

#include "limit.hpp"

int main() {
  const auto result = limit(4, 1, 9);
  assert(typeid(result) == typeid(int));
}
