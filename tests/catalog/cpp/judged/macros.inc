// mutgrade does not read this extension, so these stand for the macros of a dependency.
#define LOCKABLE
#define LOCKS(mutex)
#define REPEAT(index, times) for (int index = 0; index < times; ++index)
#define IF_SOME(name, pointer) if (int name = pointer ? *pointer : 0; pointer)
#define GUARD(flag) Guard guard{flag};

inline int held = 0;
struct Guard {
  int& flag;
  Guard(int& it) : flag(it) { flag = 1; }
  ~Guard() { flag = 0; }
};
