#include "counter.hpp"

int main() {
  Counter counter;
  counter.add(2);
  counter.add(3);
  return counter.total() == 5 ? 0 : 1;
}
