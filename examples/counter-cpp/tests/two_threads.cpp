// Only the counter's own lock orders the reads against the writes. ThreadSanitizer reports its
// absence however the threads are scheduled, so the test need not wait for an update to be lost.
#include <thread>

#include "counter.hpp"

int main() {
  Counter counter;
  std::thread adder([&] { counter.add(2); });
  const int seen = counter.total();
  adder.join();
  return (seen == 0 || seen == 2) && counter.total() == 2 ? 0 : 1;
}
