// mutgrade does not read this extension, so these stand for the macros of a dependency.
#define LIB_PUSH_WARNINGS
#define LIB_POP_WARNINGS
#define LIB_DISABLE_WARNING(number)
#define LIB_LOCKABLE
#define LIB_FINAL final
#define LIB_OBJECT int object_;
#define LIB_PROPERTY(text)
#define LIB_NO_COPY(name) name(const name&) = delete;
#define LIB_NOEXCEPT noexcept
#define LIB_NODISCARD [[nodiscard]]
#define LIB_INLINE inline
#define LIB_LOCKS(mutex)
#define LIB_GUARDED_BY(mutex)
#define LIB_UNUSED [[maybe_unused]]
#define LIB_PRIVATE private
#define LIB_ALIGNED_STRUCT(bytes) struct alignas(bytes)
#define LIB_RETURNS(type) type
#define LIB_CALL
#define LIB_EACH(item, all) for (item : all)
#define LIB_IF_SOME(name, pointer) if (int name = pointer ? *pointer : 0; pointer)
#define LIB_NOTE(text) (void)text;
#define LIB_LIKELY(condition) (condition)
#define LIB_FALLTHROUGH [[fallthrough]];
#define LIB_TRY try
#define LIB_CATCH(what) catch (what)
#define LIB_NAME "lib"
#define LIB_QUOTE(text) #text
#define LIB_NEW new
#define LIB_LAMBDA(name) [&](int name)
#define LIB_CAST(type, value) static_cast<type>(value)
#define LIB_COMPARE(a, sign, b) (a sign b)
#define slots
