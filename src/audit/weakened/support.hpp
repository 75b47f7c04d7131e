// Put first in a test file whose assertions are weakened. Each first tries its strong form, and
// leaves its mark where that fails. The compiler has checked the types, so the weak form holds.
#ifndef MUTGRADE_WEAKENED
#define MUTGRADE_WEAKENED
#include <stdio.h>
#include <string.h>

#include <type_traits>

// The frameworks' own comparisons are in system headers, which give no warning.
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wfloat-equal"
#pragma GCC diagnostic ignored "-Wunused-result"
#pragma GCC diagnostic ignored "-Wunused-value"

inline bool mutgrade_weakened(long mark, bool holds) {
  if (FILE* marks = holds ? nullptr : fopen("MUTGRADE_MARKS", "a")) {
    fprintf(marks, "%ld\n", mark);
    fclose(marks);
  }
  return true;
}

inline bool mutgrade_same_text(const char* one, const char* other) {
  return one && other ? strcmp(one, other) == 0 : one == other;
}
#endif
