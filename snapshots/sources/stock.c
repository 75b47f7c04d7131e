#include <math.h>
#include <stdatomic.h>
#include <string.h>

#define TRUE 1
#define FALSE 0

typedef struct {
  int low, high;
} range;

static const range shelf = {1, 40};

int limit(int value, int min, int max) {
  if (min > max) return -1;
  if (value < min) return min;
  if (value > max) return max;
  return value;
}

range widen(range old, int by) {
  range new = old;
  int class = by * 2;
  new.low -= by;
  new.high = (new.high + class) | 1;
  return new;
}

int fits(int count) { return count >= shelf.low && count <= shelf.high; }

const char *suffix(const char *name) {
  const char *dot = strrchr(name, '.');
  return dot == NULL ? "" : dot + 1;
}

void restock(double *counts, int size, atomic_int *done) {
  int at, changed = FALSE;
  for (at = 0; at < size; at++) {
    if (!counts[at]) continue;
    counts[at] = floor(counts[at]);
    changed = TRUE;
  }
  atomic_store_explicit(done, changed, memory_order_release);
}
