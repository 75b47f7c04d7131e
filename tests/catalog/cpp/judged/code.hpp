#include "macros.inc"

class LOCKABLE Box {
 public:
  int size = 2;
  int grown(int by = {}) const LOCKS(this) {
    return size + by;  // trap: + => - is detected
  }
};

inline int scaled(Box* box, int Box::*field, int (Box::*method)(int) const) {
  return box->*field * (box->*method)(1);  // trap: 1 => 2 is detected
}

inline int calls = 0;
inline void count(int by) { calls += by; }

inline int looped(int times) {
  int sum = 0;
  REPEAT(i, times) count(1);  // trap: 1 => 2 is detected
  REPEAT(i, times) {
    if (i > 9) break;  // trap: 9 => 10 is missed
    sum += i;
  }
  REPEAT(i, 0)
    count(5);  // trap: 5 => 6 is missed
  return sum;
}

inline int guarded() {
  GUARD(held)
  count(held * 10);  // trap: 10 => 11 is detected
  return held;
}

inline int chosen(int* value) {
  IF_SOME(it, value) {
    return it - 1;  // trap: - => + is detected
  } else {
    return 7;  // trap: 7 => 8 is missed
  }
}
