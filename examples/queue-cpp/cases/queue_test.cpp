// Usage: queue_test --producers N
// Each producer pushes its own numbers in order. Then the queue is drained and checked.

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "queue.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int producers = std::atoi(argv[2]), each = 1000, total = producers * each;

  Queue queue;
  std::vector<std::thread> threads;
  for (int producer = 0; producer < producers; ++producer) {
    threads.emplace_back([&queue, producer] {
      for (int at = 0; at < each; ++at) queue.push(producer * each + at);
    });
  }
  for (std::thread& thread : threads) thread.join();

  std::vector<int> last(producers, -1);
  int popped = 0, disordered = 0;
  for (int item = 0; popped <= total && queue.pop(item); ++popped) {
    int& before = last.at(item / each);
    disordered += item <= before;
    before = item;
  }
  std::printf("missing=%d disordered=%d\n", total - popped, disordered);
}
