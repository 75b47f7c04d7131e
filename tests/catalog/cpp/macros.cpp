// Macros in every place that projects put them. Each `+ 77` must be mutated, and the file must compile.
#include <vector>

#include "macros.inc"

LIB_PUSH_WARNINGS
LIB_DISABLE_WARNING(4100)
namespace lib {

class LIB_LOCKABLE Counter LIB_FINAL {
  LIB_OBJECT
  LIB_PROPERTY(int count READ get)
 public:
  LIB_NO_COPY(Counter)
  Counter() LIB_NOEXCEPT : count_(0 + 77) {}
  LIB_NODISCARD LIB_INLINE int get() const LIB_NOEXCEPT LIB_LOCKS(mutex_) { return count_ + 77; }
 public slots:
  void add(int a LIB_UNUSED) { count_ = count_ + 77; }
 LIB_PRIVATE:
  int peek() { return count_ + 77; }
  int count_ LIB_GUARDED_BY(mutex_) = 0;
};

LIB_ALIGNED_STRUCT(8) Pair { int first() { return 0 + 77; } };
LIB_RETURNS(int) same_line(int a) { return a + 77; }
LIB_RETURNS(int)
next_line(int a) { return a + 77; }
int LIB_CALL convention(int (LIB_CALL *f)(int)) { return f(1) + 77; }
static __inline__ int __attribute__((unused)) extension(int* __restrict a) { return *a + 77; }

int loops(std::vector<int>& all) {
  int sum = 0;
  LIB_EACH(int it, all) sum += it + 77;
  LIB_EACH(int it, all) {
    if (it) continue;
    sum += it + 77;
  }
  return sum;
}

int branches(int* a) {
  LIB_IF_SOME(b, a) {
    return b + 77;
  } else {
    LIB_NOTE("none")
  }
  if (a) LIB_NOTE("some") else return 0 + 77;
  if LIB_LIKELY(a) return *a + 77;
  switch (*a) {
    case 1:
      LIB_FALLTHROUGH
    default:
      LIB_NOTE("other")
      return 1 + 77;
  }
}

int handlers(int a) {
  LIB_TRY { return a + 77; }
  LIB_CATCH(const int& b) { return b + 77; }
  try { return a + 77; } LIB_CATCH(...) { return 0; }
}

int expressions(int a) {
  const char* text = LIB_NAME " " LIB_QUOTE(a) LIB_NAME;
  int* made = LIB_NEW int(a);
  auto twice = LIB_LAMBDA(b) { return b + 77; };
  return LIB_CAST(unsigned int, a) + LIB_COMPARE(a, <=, 1) + 77;
}

int conditionals(int a) {
  if (a)
#ifdef LIB_FAST
    a = a + 77;
#else
    a = 1 + 77;
#endif
  else
    a = 2 + 77;
  const int all[] = {
#include "macros.inc"
  a + 77};
#
again:
#ifdef LIB_FAST
  a = a + 77;
#endif
  return a;
}

}  // namespace lib
LIB_POP_WARNINGS
