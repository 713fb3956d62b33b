"""Sources that would still compile with less of a header, and then mean something else."""

import shutil

import pytest

#: Compiles only if it is left out, which proves that the source was trimmed.
UNUSED = "\nnamespace torch { inline void unused() { no_such_function(); } }\n"

#: A header, and the body of a main() that returns 7 only if all that matters is there.
CASES = {
    "a better overload": (
        "namespace at { inline int f(double) { return 1; } inline int f(int) { return 7; } }",
        "return at::f(1);",
    ),
    "an overload that an argument finds": (
        """namespace at { struct T {}; inline int f(T) { return 7; } }
        namespace c10 { inline int f(...) { return 1; }
        template <class X> int g(X x) { return f(x); } }""",
        "return c10::g(at::T{});",
    ),
    "a type caster": (
        """namespace pybind11 { template <class T, class = void> struct caster { int n = 1; };
        template <class T> int cast(T) { return caster<T>().n; } }
        namespace at { struct T {}; inline T make() { return {}; } }
        namespace pybind11 { template <> struct caster<at::T> { int n = 7; }; }""",
        "return pybind11::cast(at::make());",
    ),
    "a specialisation for an alias": (
        """namespace at { template <class T> struct S { int n = 1; }; struct Size {}; }
        namespace c10 { using Size = long; }
        namespace at { template <> struct S<c10::Size> { int n = 7; }; }""",
        "return at::S<long>().n;",
    ),
    "a specialisation for a value that has a class's name": (
        """namespace at { enum class Kind { Plain, Boxed }; struct Other { struct Boxed {}; };
        template <Kind> struct S { int n = 1; };
        template <> struct S<Kind::Boxed> { int n = 7; }; }""",
        "return at::S<at::Kind(1)>().n;",
    ),
    "a specialisation by a condition": (
        """#include <type_traits>
        namespace at { struct Other {}; template <class T, class = void> struct S { int n = 1; };
        template <class T> struct S<T, std::enable_if_t<!std::is_same_v<T, Other>>> { int n = 7; };
        }""",
        "return at::S<int>().n;",
    ),
    "a specialisation outside its namespace": (
        """namespace c10 { template <class T> struct hash { int n = 1; }; }
        namespace at { struct T {}; } template <> struct c10::hash<at::T> { int n = 7; };""",
        "return c10::hash<at::T>().n;",
    ),
    "a specialised function": (
        """namespace at { template <class T> int f() { return 1; }
        template <> inline int f<char>() { return 7; } }""",
        "return at::f<char>();",
    ),
    "an operator that a conversion leads to": (
        """namespace at { struct T {}; struct Any { template <class X> Any(X) {} };
        struct Value { Value(int) {} }; inline int operator<<(T, const Value&) { return 7; }
        template <class = void> int operator<<(T, Any) { return 1; } }""",
        "return at::T{} << 1;",
    ),
    "an operator of another namespace": (
        """namespace at { struct T {}; }
        namespace extra { inline int operator+(at::T, int) { return 7; } }
        namespace at { inline int operator+(T, double) { return 1; } }""",
        "using namespace extra; return at::T{} + 1;",
    ),
    "a constructor of the base": (
        """namespace at { struct B { B(int) {} }; struct D : B { using B::B; };
        inline int f(D) { return 7; } inline int f(...) { return 1; } }""",
        "return at::f(1);",
    ),
    "a list in braces": (
        """namespace at { struct P { int a, b; }; struct Q { Q(P); };
        inline int f(P p) { return p.a + p.b; } template <class = void> int f(Q) { return 1; } }""",
        "return at::f({3, 4});",
    ),
    "a macro": ("#define HAS_IT 7", "\n#ifdef HAS_IT\nreturn HAS_IT;\n#endif\nreturn 1;"),
    "static initialisers": (
        """namespace at { inline int n; inline int add(int k) { return n += k; }
        struct R { R(int k) { add(k); } }; constexpr int one = 1;
        static R first(one); inline const int second = add(2); }
        __attribute__((constructor)) inline void third() { at::add(4); }""",
        "return at::n;",
    ),
    "a static member's initialiser": (
        "namespace at { inline int n; struct R { static inline int set = n = 7; }; }",
        "return at::n;",
    ),
    "a member that is probed for": (
        """namespace at { struct T { int extra() const { return 7; } };
        template <class X> auto f(X x, int) -> decltype(x.extra()) { return x.extra(); }
        template <class X> int f(X, long) { return 1; } }""",
        "return at::f(at::T{}, 0);",
    ),
    "a member that hides its base's": (
        """namespace at { struct B { int f() { return 1; } }; struct D : B { int f(); };
        inline int D::f() { return 7; } inline D make() { return {}; } }""",
        "return at::make().f();",
    ),
    "an override that does not say so": (
        """namespace at { struct B { virtual int a() { return 0; } virtual int f() { return 1; } };
        struct D : B { int f() { return 7; } }; inline B* make() { return new D; } }""",
        "return at::make()->f();",
    ),
    "the size of a class": (
        "namespace at { struct U { char c[3]; }; struct T { U never_named; char d[4]; }; }",
        "return sizeof(at::T);",
    ),
    "a destructor": (
        """namespace at { inline int n; struct G { ~G() { n = 7; } }; struct T { G g; }; }""",
        "{ at::T t; } return at::n;",
    ),
    "a pointer to a derived class": (
        """namespace at { struct B {}; struct D : B {}; struct H { D* held = nullptr; };
        inline int f(B*) { return 7; } inline int f(void*) { return 1; } }""",
        "return at::f(at::H().held);",
    ),
    "a friend": (
        """namespace at { struct T { friend int f(T) { return 7; } }; }
        inline int f(...) { return 1; }""",
        "return f(at::T{});",
    ),
    "an inline namespace": (
        """namespace at { inline namespace v1 {} namespace v1 { inline int f(int) { return 7; } }
        inline int f(double) { return 1; } }""",
        "return at::f(1);",
    ),
    "a using-declaration": (
        """namespace c10 { inline int f(int) { return 7; } }
        namespace at { inline int f(double) { return 1; } using c10::f; }
        namespace torch { using namespace at; }""",
        "namespace t = torch; return t::f(1);",
    ),
    "a using-declaration of what nothing can call": (
        """namespace c10 { struct P {}; inline int f(P&) { return 1; } }
        namespace at { inline int f(int) { return 7; } using c10::f; }""",
        "return at::f(1);",
    ),
    "a structured binding": (
        """#include <utility>
        namespace at { struct T { int a = 1; template <int> int get() const { return 7; } }; }
        template <> struct std::tuple_size<at::T> { static constexpr int value = 1; };
        template <> struct std::tuple_element<0, at::T> { using type = int; };""",
        "auto [n] = at::T{}; return n;",
    ),
    "a loop over a range": (
        """namespace at { inline int all[] = {3, 4}; struct T {};
        inline int* begin(T) { return all; } inline int* end(T) { return all + 2; } }""",
        "int sum = 0; for (int n : at::T{}) sum += n; return sum;",
    ),
    "a literal's suffix": (
        """namespace at { constexpr int operator""_n(unsigned long long n) { return n + 1; } }""",
        "using namespace at; return 6_n;",
    ),
    "a pragma inside what goes": (
        """namespace at { inline void gone() {
        #pragma pack(push, 1)
        } struct T { char c[3]; int n; };
        #pragma pack(pop)
        }""",
        "return sizeof(at::T);",
    ),
    "a builtin that becomes a call of the C library": (
        """#include <string.h>
        namespace at { inline long find(const char* s, int n) {
        return (const char*)__builtin_memchr(s, 'h', n) - s; } }""",
        'volatile int n = 8; return at::find("abcdefgh", n);',
    ),
    "braces in literals": (
        """namespace at { inline auto gone() { return R"x(})" }
        # 1 "x")x"; } inline char other() { return '}'; } inline int f() { return 7'0 / 10; } }""",
        "return at::f();",
    ),
    "less-than among template arguments": (
        """#include <type_traits>
        namespace at { template <int N> std::enable_if_t<N < 3, int> f() { return 1; }
        template <int N> std::enable_if_t<N >= 3, int> f() { return 7; } }""",
        "return at::f<3>();",
    ),
}
#: The estimate of what is used is wrong for these, so the whole source is compiled after all.
MISJUDGED = {"an overload that an argument finds", "a list in braces"}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("case", CASES)
def test_it_means_the_same(launcher, case, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    header, body = CASES[case]
    header += UNUSED * (case not in MISJUDGED)
    launcher.sources(header, f"int main() {{ {body} }}").compile(
        "-w", "-O2", compiler=compiler
    ).ok()
    assert launcher.result() == 7
    assert bool(launcher.failures) == (case in MISJUDGED)


def test_an_explicit_instantiation_serves_other_files(launcher):
    header = "namespace at { template <class T> struct S { int never_named() { return 7; } }; }"
    launcher.sources(header + UNUSED, "template struct at::S<int>;").compile().ok()
    assert "S<int>::never_named" in launcher.run("nm", "-C", launcher.object).ok().output


def test_a_kernel_that_a_header_launches(launcher, real_toolkit):
    header = """
    namespace at {
    template <class T> __global__ void fill(T* x) { *x = 7; }
    template <class T> void launch(T* x) { fill<<<1, 1>>>(x); }
    struct Held { void clear(); };
    struct Owner { Held* held; void reset() { held->clear(); } };
    inline void reset(int) {}
    inline void reset(const Owner& owner, int) { Owner(owner).reset(); }
    __device__ inline int twice(int n) { return 2 * n; }
    __device__ inline int twice(double) { return 1; }
    }"""
    source = "__global__ void own(int* x) { *x = at::twice(*x); }\n"
    source += "void f(int* x) { at::launch(x); at::reset(0); }"
    nvcc = f"{real_toolkit[0]}/bin/nvcc"
    launcher.sources(header, source, "m.cu")
    launcher.compile(compiler=nvcc, trim="COMPARE").ok("m.cu is the same when trimmed")
    launcher.sources(header + UNUSED, source, "m.cu").compile(compiler=nvcc).ok()
    assert "at::fill<int>" in launcher.run("nm", "-C", launcher.object).ok().output


@pytest.mark.parametrize(
    "source",
    ['#pragma GCC optimize("O2")\nint x;', "namespace std { struct source_location; }"],
    ids=["a pragma that sets macros", "a column"],
)
def test_what_preprocessing_apart_could_change_is_not_trimmed(launcher, source):
    launcher.sources(UNUSED, source).compile().fails("no_such_function")
