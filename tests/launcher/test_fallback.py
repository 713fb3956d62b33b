"""What happens around a trimmed compile: failures, settings, dependencies and edits."""

import shutil

import pytest
from opbuilder._runtime.launcher import comparing
from support.project import write

UNUSED = "namespace torch { inline void unused() { no_such_function(); } }\n"
#: Its f() is taken for unused, so the first attempt fails.
MISJUDGED = "namespace at { struct P { int a, b; }; inline int f(P p) { return p.a + p.b; } }"
MAIN = "int main() { return at::f({3, 4}); }"


def counting(launcher):
    """A compiler that notes each of its runs."""
    log = launcher.folder / "runs"
    script = f'#!/bin/sh\necho "$*" >>"{log}"\nexec g++ "$@"\n'
    return write(launcher.folder / "bin/g++", script.replace("g++", shutil.which("g++")), True), log


def test_a_failed_attempt_is_silent_and_is_not_repeated(launcher):
    compiler, log = counting(launcher)
    assert launcher.sources(MISJUDGED, MAIN).compile(compiler=compiler).ok().output == ""
    assert launcher.result() == 7
    assert log.read_text().count(" -E") == 1

    original = launcher.file.read_text()
    write(launcher.file, original + "// Edited.")
    launcher.compile(compiler=compiler).ok()
    launcher.file = write(launcher.folder / "where pip puts it next/m.cpp", original)
    launcher.compile(compiler=compiler).ok()
    assert log.read_text().count(" -E") == 1


def test_a_member_that_was_needed_after_all(launcher):
    header = """namespace at { struct V { V(int n) : n(n) {} int n; }; struct T {};
    inline int operator+(T&&, V v) { return v.n; } }
    namespace at { struct P { int a, b; }; struct R { int get7() { return 7; } }; R make(P); }"""
    launcher.sources(header, "int main() { return at::make({1, 2}).get7(); }").compile().ok()
    assert "get7" in launcher.failures[0]
    assert "opbuilder" not in launcher.run("nm", launcher.object).ok().output


def test_errors_are_the_compilers_own(launcher):
    launcher.sources("#define CALL(f) f()", "int main() { CALL(missing); }")
    real = launcher.compile(trim="OFF").fails("missing", "CALL").output
    assert launcher.compile().fails("missing").output == real
    assert not launcher.failures and not launcher.object.exists()


def test_warnings_keep_their_lines(launcher):
    source = '#warning "mine"\nint f() {\n  int idle;\n  return 0;\n}'
    launcher.sources(UNUSED, source).compile("-Wall").ok(
        'm.cpp:2:2: warning: #warning "mine"', "m.cpp:4:"
    )


@pytest.mark.parametrize("flags", [["-flto"], ["-fkeep-inline-functions"], ["--coverage"]])
def test_flags_that_rule_it_out(launcher, flags):
    launcher.sources(UNUSED, "").compile().ok()
    launcher.compile(*flags).fails("no_such_function")


def test_one_setting_turns_it_off(launcher):
    launcher.sources(UNUSED, "").compile(trim="OFF").fails("no_such_function")


def test_a_source_without_torch_is_compiled_once(launcher):
    compiler, log = counting(launcher)
    write(launcher.sources("", "").file, "#include <cstddef>")
    launcher.compile(compiler=compiler).ok()
    assert len(log.read_text().splitlines()) == 1


def test_torch_is_found_through_a_header_of_the_project(launcher):
    write(launcher.source / "inner/common.h", "\ufeff#include <torch/extension.h>\r\n")
    write(launcher.sources(UNUSED, "").file, '#include "common.h"')
    launcher.compile("-Iinner").ok()


@pytest.mark.parametrize("flags", [["-MMD"], ["-MD", "-MT", "m.o", "-MF", "m.d"]])
def test_the_build_tool_learns_every_header(launcher, flags):
    launcher.sources(UNUSED, "").compile(*flags).ok()
    target, _, files = (launcher.source / "m.d").read_text().partition(": ")
    assert target.endswith("m.o") and "torch/extension.h" in files


def test_without_a_cache_the_trimmer_is_built_beside_the_build(launcher):
    launcher.sources(UNUSED, "").compile(cache="").ok()
    assert list(launcher.folder.glob("tools/*/trimmer"))


def test_a_trimmer_that_cannot_be_built_is_no_error(launcher):
    broken = write(launcher.folder / "broken", "#!/bin/sh\nexit 1", True)
    launcher.settings["compiler"] = str(broken)
    assert launcher.sources(MISJUDGED, MAIN).compile().ok().output == ""
    assert launcher.result() == 7


def test_comparing_catches_a_trimmer_that_changes_the_meaning(launcher):
    header = "namespace at { int f(double);\nint f(int);\n}"
    launcher.sources(header, "int main() { return at::f(1); }")
    launcher.compile(trim="COMPARE").ok("m.cpp is the same when trimmed")
    (trimmer,) = launcher.cache.glob("tools/*/trimmer")
    write(trimmer, '#!/bin/sh\nsed -i "/^int f(int)/d" "$1"', True)
    launcher.compile(trim="COMPARE").fails("differs", "-imports _ZN2at1fEi", "+imports _ZN2at1fEd")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_comparing_passes_over_inline_code_that_nothing_uses(launcher, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    header = """
    namespace at {
    int imported(), registered();
    struct Error { virtual int what(); };
    inline int Error::what() { return imported(); }
    inline int enrol() { return registered(); }
    static int first = imported();
    static int second = enrol();
    }"""
    launcher.sources(header, "int main() {}")
    launcher.compile(compiler=compiler, trim="COMPARE").ok("m.cpp is the same when trimmed")
    assert "Error" not in launcher.run("nm", launcher.object).ok().output
    (trimmer,) = launcher.cache.glob("tools/*/trimmer")
    write(trimmer, '#!/bin/sh\nsed -i "/int second/d" "$1"', True)
    result = launcher.compile(compiler=compiler, trim="COMPARE")
    result.fails("differs", "-exports _ZN2at5enrolEv", "-imports _ZN2at10registeredEv")


def test_comparing_finds_one_change_in_a_million_lines():
    ptx = [f"add.s32 %r{n % 500}, %r1, 1;" for n in range(1_000_000)]
    assert comparing.changes(ptx, [*ptx]) == []
    assert comparing.changes(ptx, ["ret;", *ptx[1:]]) == [f"-{ptx[0]}", "+ret;"]
    assert "another order" in comparing.changes(ptx, [ptx[1], ptx[0], *ptx[2:]])[0]


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_comparing_gpu_code_passes_over_its_debug_information(launcher, real_toolkit, flag):
    header = "namespace at { static __device__ int twice(int n) { return 2 * n; } }"
    # With templates alone, private names hold the number of nvcc's process.
    source = "template <class T> __global__ void own(T* x) { *x = at::twice(*x); }\n"
    launcher.sources(header, source + "template __global__ void own(int*);", "m.cu")
    nvcc = f"{real_toolkit[0]}/bin/nvcc"
    launcher.compile(flag, compiler=nvcc, trim="COMPARE").ok("m.cu is the same when trimmed")
    (trimmer,) = launcher.cache.glob("tools/*/trimmer")
    write(trimmer, '#!/bin/sh\nsed -i "s/return 2 . n;/return 3 * n;/" "$1"', True)
    launcher.compile(flag, compiler=nvcc, trim="COMPARE").fails("m.cu differs when trimmed")


def test_an_edit_does_not_compile_pybind11_again(launcher):
    steps = " + ".join(["n"] * 20)
    header = f"""namespace pybind11 {{
    inline int large(int n) {{ static int calls; return {steps} + ++calls; }}
    struct C {{ int method(int n) {{ return large({steps}); }} int outside(int); }};
    inline int C::outside(int n) {{ return method({steps}); }} }}"""
    compiler, log = counting(launcher)
    for number in 1, 2, 3:
        source = (
            f"int main() {{ return pybind11::C().outside(0) + pybind11::large(0) + {number}; }}"
        )
        launcher.sources(header, source).compile("-O2", compiler=compiler, reloads=True).ok()
        assert launcher.result() == 1 + 2 + number
    runs = log.read_text()
    assert [runs.count(f"{name}.ii") for name in ("pybind", "headers", "rest")] == [1, 1, 1]
    assert not launcher.failures

    (header,) = launcher.source.glob("m.o.headers-*")
    header.write_bytes(b"damaged")
    launcher.compile("-O2", compiler=compiler, reloads=True).ok()
    assert launcher.result() == 6


def test_an_edit_that_needs_more_of_the_headers(launcher):
    header = "namespace at { inline int one() { return 1; } inline int two() { return 2; } }"
    for body, expected in [("one()", 1), ("one()", 1), ("one() * 3", 3), ("two()", 2)]:
        source = f"int main() {{\n  int idle;\n  return at::{body};\n}}"
        launcher.sources(header + UNUSED, source).compile("-Wall", reloads=True).ok("m.cpp:3:")
        assert launcher.result() == expected


def test_deleting_through_a_base_needs_none_of_its_bodies(launcher):
    header = """namespace c10 { struct B { virtual ~B() = default; virtual int f() { return 1; } };
    struct D : B { ~D() override; }; }"""
    source = "void release(c10::B* b) { delete b; }"
    launcher.sources(header + UNUSED, source).compile("-O2").ok()
