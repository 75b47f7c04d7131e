// Everyday syntax from C++11 to C++23. Each `+ 77` must be mutated, and the file must compile.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <compare>
#include <concepts>
#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <map>
#include <new>
#include <string>
#include <tuple>
#include <typeinfo>
#include <vector>

struct Box {
  int size = 0;
  int grow(int by) const { return by + 77; }
  int operator()(int a) const { return a + 77; }
  int operator[](int a) const { return a + 77; }
  int operator->*(int a) const { return a + 77; }
  template <class T> T as(int a) const { return T(a + 77); }
  explicit operator bool() const noexcept { return size + 77; }
  operator const char*() const { return "" + 0 * (size + 77); }
  operator std::vector<int>&() const& { static std::vector<int> all(size + 77); return all; }
  auto operator<=>(const Box&) const = default;
  friend int twice(const Box& box) { return box.size + 77; }
  constexpr friend int thrice(const Box& box) { return box.size + 77; }
  friend inline int again(const Box& box) { return box.size + 77; }
  int moved() && noexcept { return size + 77; }
  struct Inner { int deep; };
};
struct Bits { unsigned : 3; unsigned low : 2 = 1; unsigned high : 2 {1}; int get() { return low + 77; } };
struct Base { virtual ~Base() = default; virtual int run() const = 0; virtual auto late() -> int = 0; };
struct Derived final : public virtual Base, private Box {
  using Box::operator();
  using Box::operator bool;
  Derived(int a) try : Box{a + 77} {} catch (...) {}
  int run() const override final { return size + 77; }
  auto late() -> int override { return size + 77; }
};
template <class... Ts> struct Overloaded : Ts... { using Ts::operator()...; int get(int a) { return a + 77; } };
template <class... Ts> Overloaded(Ts...) -> Overloaded<Ts...>;
template <class T> struct Holder { T value; int get(int a); template <class U> int both(int a); ~Holder(); operator T*(); };
template <class T> int Holder<T>::get(int a) { return a + 77; }
template <class T> template <class U> int Holder<T>::both(int a) { return a + 77; }
template <class T> Holder<T>::~Holder() { value = value + 77; }
template <class T> Holder<T>::operator T*() { return &value + 77; }
template struct Holder<int>;
extern template struct Holder<long>;
template int Holder<int>::both<char>(int);
namespace outer::inline inner { int nested(int a) { return a + 77; } }
namespace [[deprecated]] old { int stale(int a) { return a + 77; } }
enum class [[nodiscard]] Colour : unsigned char { red [[deprecated]] = 1, green };
typedef int (Box::*Method)(int) const;
using Field = int Box::*;

int empty_default(int a, const std::vector<int>& items = {}) { return a + 77; }
int full_default(int a, std::pair<int, int> b = {1, 2}, Box = {}) { return a + 77; }
int unnamed_defaults(int a, int* = nullptr, const Box& = Box(), char const* const = "") { return a + 77; }
int lambda_default(int a) { return [](Box b = {}) { return b.size + 77; }(); }
int member_pointer(Box* box, int Box::*field) { return box->*field + 77; }
int method_pointer(Box* box, int (Box::*method)(int) const) { return (box->*method)(2) + 77; }
int pointer_by_value(Box& box, Field* fields) { return box.*fields[0] + box.*(fields[1]) + box.**fields + 77; }
int pointer_at_once(Box* box) { return box->*&Box::size + (box->*(&Box::grow))(1) + 77; }
int nested_pointer(Box::Inner& it) { int Box::Inner::*deep = &Box::Inner::deep; return it.*deep + 77; }
int template_pointer(Holder<int>& it, int ::Holder<int>::*value) { return it.*value + 77; }
int cast_pointer(Box& box) { return (box.*static_cast<int (Box::*)(int) const>(&Box::grow))(1) + 77; }
int Box::*pick(int a) { return a + 77 ? &Box::size : nullptr; }
int (*function_pointer(int a))(int) { return a + 77 ? nullptr : outer::nested; }
int (&array_reference(int (&all)[3]))[3] { all[0] = all[1] + 77; return all; }
int named_operators(Box& a, Box* b) { a.operator=(*b); return a.operator()(1) + b->operator[](2) + a.operator bool() + 77; }
int qualified_operators(Derived& a, Box& b) { b.Box::operator=(b); return b.Box::grow(1) + 77; }
int operator_address(Box& a) { auto call = &Box::operator(); return (a.*call)(1) + 77; }
template <class F> int template_operator(F f) { return f.template operator()<int>(1) + 77; }
template <class T> int dependent(T t) { return t.template as<int>(1) + T::template of<int>::value + typename T::type(1) + typename T::type{} + 77; }
template <class T> int destroy(T* t, Holder<T>* h) { t->~T(); h->~Holder<T>(); h->Holder<T>::~Holder(); return sizeof(T) + 77; }
int allocate(void* at, int a) { ::new (at) Box{}; auto all = new int*[a]; delete[] all; ::operator delete(::operator new(1)); return a + 77; }
int allocate_more(int a) { auto b = new (std::nothrow) const char*[a](); auto c = new unsigned long[a]{}; auto d = new auto(1); auto e = new (int*); return a + 77; }
int formats(char* out, std::int64_t a) { return std::sprintf(out, "%" PRId64 "/%" PRIx64, a, a) + 77; }
int variadic(int a, ...) { va_list all; va_start(all, a); const char* b = va_arg(all, const char*); return va_arg(all, unsigned int) + 77; }
int old_variadic(int a...) { return a + 77; }
int type_names(int a) { return (typeid(int) == typeid(const Box*)) + alignof(Box) + offsetof(Box, size) + sizeof(int[3]) + 77; }
int casts(int a) { return unsigned(a) + long{a} + (unsigned long)a + decltype(a)(1) + decltype(a){} + (int)+a + 77; }
int asks(int a) { return noexcept(a++) + requires { a++; } + 77; }
int throws(int a) { return a ? a + 77 : throw 1; }
int literals(int a) { using namespace std::literals; return 1'000 + 0b11 + 0x1p3 + 1.e3f + "a"s.size() + u8'a' + R"x()")x"[0] + '\x41' + 1uz + 77; }
int operator""_km(unsigned long long a) { return a + 77; }
int operator"" _m(long double a) { return a + 77; }
int words(int a, int b) { a and_eq b; return (not a or compl b) + (a bitand b) + 77; }
int bindings(std::map<int, int>& all) { for (auto&& [key, value] : all) return key + 77; const auto [a, b]{std::pair{1, 2}}; return a; }
int initialisers(int a) { if (int b = a; b) return b + 77; switch (int c = a; c) { default: break; } for (int d = 0; int e : {1, 2}) a += e; return a; }
int conditions(Box* a) { if (Box* b{a}) return 1; while (auto* c = a) break; for (; Box* d = a;) break; return a->size + 77; }
int designated(int a) { Box::Inner b{.deep = a + 77}, c{.deep{1}}; return b.deep; }
int braced_index(std::map<std::pair<int, int>, int>& all) { all[{1, 2}] = {}; return all[{1, 2}] + 77; }
int attributes([[maybe_unused]] int a, int b [[maybe_unused]]) { switch (a) { case 1: [[fallthrough]]; [[likely]] case 2: break; } if (a) [[unlikely]] { b++; } else [[likely]] b--; return a + 77; }
[[using gnu: hot, pure]] int scoped_attribute(int a) { alignas(8) int b = a; return b + 77; }
int lambdas(int a) { return [&, b = a, &c = a]<class T>(T d) mutable noexcept -> int { return b + 77; }(1); }
int bare_lambdas(int a) { return [a] mutable { return a + 77; }() + [] -> int { return 1; }() + []() constexpr { return 1; }() + [] [[nodiscard]] () { return 1; }(); }
int braced_capture(int a) { return [b{a}, c(a)] { return b + 77; }(); }
template <class... Ts> int packs(Ts&&... all) { return [... b = all] { return (b + ... + 0); }() + sizeof...(Ts) + (... && all) + 77; }
template <class... Ts> int folds(Ts... all) { ((void)all, ...); (std::printf("%d", all), ...); int a[] = {0, (all, 0)...}; return ((all * 2) + ...) + 77; }
template <class T, class = std::enable_if_t<(sizeof(T) > 1) && !std::is_same_v<T, int>>, int* = nullptr> int enabled(T a) { return a + 77; }
template <class T, typename std::enable_if<sizeof(T) < 8, int>::type = 0> int smaller(T a) { return a + 77; }
template <template <class...> class C, auto N, int Box::*F> int parameters(int a) { return a + 77; }
template <class T> concept Sized = requires(T t) { { t.size() } noexcept -> std::convertible_to<int>; typename T::type; requires sizeof(T) > 1; };
template <Sized T> requires std::copyable<T> && (!std::integral<T>) int constrained(T a) { return a + 77; }
template <class T> int trailing(T a) noexcept(noexcept(a + 1)) requires requires { a + 1; } { return a + 77; }
std::integral auto abbreviated(const std::integral auto& a, std::convertible_to<int> auto... b) { return a + 77; }
decltype(auto) deduced(int a) { return a + 77; }
template <class T> auto trailing_type(T a) -> decltype(a.size(), void(), int()) { return a + 77; }
template <class T> struct Wrapper { explicit(sizeof(T) > 1) Wrapper(T a) { a = a + 77; } template <class> friend struct Holder; friend T; };
constexpr int at_compile_time(int a) { if consteval { return a + 77; } else { return a; } }
constexpr int at_run_time(int a) { if !consteval { return a + 77; } return a; }
consteval int immediate(int a) { return a + 77; }
int enumerators(int a) { using enum Colour; static thread_local int b; return a + 77; }
int aliases(int a) { for (using T = int; T b : {1}) a += b; namespace o = outer; typedef int (*F)(int); return a + 77; }
int decayed(int a) { return auto(a) + auto{a} + 77; }
int local_class(int a) { struct { int get(int b) { return b + 77; } } it; union { int c; char d; }; return it.get(a); }
int function_try(int a) try { return a + 77; } catch (const std::exception&) { return 0; } catch (...) { throw; }
int labelled(int a) { a = a + 77; { goto end; end:; } return a; }
int unbraced(int a) { do a--; while (a > 0); if (a) do { a++; } while (0); else a = a + 77; return a; }
int global_names(int a) { ::std::vector<::std::vector<int>> b; return ::outer::nested(a) + 77; }
int member_types(std::vector<int> a) { decltype(a)::size_type b = 0; return decltype(a)::value_type(b) + 77; }
int gnu(int a) { switch (a) { case 1 ... 3: break; } asm volatile("" ::: "memory"); __int128 b = a ?: 1; return ({ a; }) + 77; }
extern "C" int linked(int a) { return a + 77; }
unsigned long long const static inline specifiers(int a) { long unsigned const int b = a; return b + 77; }
struct Grid { int operator[](int a, int b) { return a + 77; } void* operator new[](std::size_t a) { return ::operator new(a + 77); } };
int subscripts(Grid grid) { return grid[1, 2] + 77; }
#if __cpp_explicit_this_parameter
struct Self { int get(this const Self& self, int a) { return a + 77; } static int operator()(int a) { return a + 77; } };
int static_lambda(int a) { [[assume(a > 0)]]; return [](this auto self, int b) { return b + 77; }(a) + [] static { return 1; }(); }
#endif
