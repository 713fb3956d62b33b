"""ISAS and opbuilder/isa.h, on this CPU and on emulated ones."""

import json
import platform
import shutil

import pytest
from support import cross, mocks
from support.jit import Jit
from support.project import write

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

HEADER = """
#pragma once
#include <opbuilder/isa.h>
#include <memory>
#include <vector>
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
OPBUILDER_ISA_FUNCTION(work, const char*(int n));

// Shared code that every build emits, and that the compiler vectorises.
struct Shape {
  virtual ~Shape() = default;
  virtual float area(const std::vector<float>& x) { return x[0] * x[1]; }
};
__attribute__((noinline)) inline int shared(int n) {
  static int calls = 0;
  std::vector<float> x(n, 1.5f);
  Shape* volatile shape = new Shape;
  const float area = shape->area(x);
  delete shape;
  return area == 2.25f ? ++calls : -100;
}
"""
KERNEL = """
#include "work.h"
namespace OPBUILDER_ISA {
const char* work(int n) { return shared(n) == 2 ? TEXT(OPBUILDER_ISA) : "statics are not shared"; }
}
"""
LATE = '#include "work.h"\nint late(int n) { return shared(n); }'
MAIN = """
#include <cstdio>
#include "work.h"
int late(int n);
int main(int argc, char**) try {
  late(100 * argc);
  printf("%s by %s.", work(100 * argc), work.isa());
} catch (const std::runtime_error& error) {
  return puts(error.what()), 1;
}
"""
FILES = {"work.h": HEADER, "work.cpp": KERNEL, "late.cpp": LATE, "main.cpp": MAIN}
FILES["m.cpp"] = '#include "work.h"\n#define VALUE (shared(9), work(9))\n' + mocks.MODULE
PROGRAM = """
add_torch_library(kernels STATIC SOURCES main.cpp)
opbuilder_target_sources(kernels SOURCES work.cpp work.h ISAS {isas})
add_library(late STATIC late.cpp)
target_include_directories(late PRIVATE $<TARGET_PROPERTY:kernels,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(late PRIVATE cxx_std_17)
add_executable(program empty.cpp)
target_link_libraries(program kernels late)
"""
# Here the linker meets the wide copies of shared() first.
FIRST = PROGRAM.replace("kernels late", "$<LINK_LIBRARY:WHOLE_ARCHIVE,kernels> late")
MODULE = """
add_torch_extension(m SOURCES m.cpp)
opbuilder_target_sources(m SOURCES work.cpp ISAS {isas})
"""
GENERATED = """
add_torch_library(k SHARED SOURCES ../empty.cpp INCLUDE_DIRECTORIES ..)
add_custom_command(OUTPUT made.cpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/work.cpp made.cpp)
opbuilder_target_sources(k SOURCES made.cpp ISAS avx2)
"""


def configure(project, body, *options):
    project.write(f"find_package(OpBuilder REQUIRED)\n{body}", files={**FILES, "empty.cpp": ""})
    return project.configure(*options)


def program_on(project, model, isa=""):
    project.env["OPBUILDER_CPU_ISA"] = isa
    return project.run(*cross.emulated_x86(model), project.binary / "program")


@pytest.mark.parametrize("variant", ["Ninja", "Unix Makefiles", "Clang", "LTO"])
def test_one_binary_runs_on_every_cpu(cpu, variant):
    options = ["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"] * (variant == "LTO")
    if variant == "Unix Makefiles":
        cpu.generator = variant
    elif variant == "Clang":
        clang = shutil.which("clang++") or pytest.skip("needs Clang")
        options = [f"-DCMAKE_CXX_COMPILER={clang}", "-DCMAKE_BUILD_TYPE=Debug"]
    configure(cpu, FIRST.format(isas="avx512 avx2 neon"), *options).ok()
    cpu.build().ok()
    program_on(cpu, "Nehalem").ok("isa_scalar by scalar.")
    # AVX2 is no use without FMA, or where the system does not save its registers.
    for model in ("Haswell,-fma", "Haswell,-f16c", "Haswell,-xsave"):
        program_on(cpu, model).ok("isa_scalar by scalar.")
    program_on(cpu, "Haswell").ok("isa_avx2 by avx2.")
    assert "Building" not in cpu.build().ok().output


def test_code_of_one_set_would_leak_without_the_renaming(cpu):
    """Shows that the test above can fail."""
    keep = write(cpu.source / "objcopy", '#!/bin/sh\ncp "$2" "$3"', executable=True)
    configure(cpu, FIRST.format(isas="avx2"), f"-DCMAKE_OBJCOPY={keep}").ok()
    cpu.build().ok()
    program_on(cpu, "Nehalem").fails("Illegal instruction")


def test_forcing_a_path(cpu):
    configure(cpu, PROGRAM.format(isas="avx2")).ok()
    cpu.build().ok()
    program_on(cpu, "Haswell").ok("isa_avx2 by avx2.")
    program_on(cpu, "Haswell", "scalar").ok("isa_scalar by scalar.")
    program_on(cpu, "Nehalem", "avx2").fails("is avx2, but this CPU lacks it", "one of scalar")
    program_on(cpu, "Haswell", "native").fails("work was not built for it", "one of scalar, avx2")
    program_on(cpu, "Haswell", "AVX9").fails("is AVX9, but that is not an instruction set")


def test_an_edit_and_the_sources_own_properties_reach_every_build(cpu):
    body = MODULE.format(isas="avx2")
    configure(
        cpu, f"{body}set_source_files_properties(work.cpp PROPERTIES COMPILE_DEFINITIONS MINE=7)"
    ).ok()
    assert {"-mavx2", "-DMINE=7", "-DOPBUILDER_ISA_AVX2=1"} <= set(cpu.flags("work.avx2.cpp"))
    for source in ("work.scalar.cpp", "m.cpp"):
        assert not [flag for flag in cpu.flags(source) if flag.startswith("-m")]
    cpu.build().ok()
    write(cpu.source / "work.cpp", KERNEL.replace("TEXT(OPBUILDER_ISA)", '"edit " TEXT(MINE)'))
    cpu.build().ok("work.avx2.cpp", "work.scalar.cpp")
    cpu.execute("import m; print(m.value())").ok("edit 7")
    assert cpu.record["modules"][0]["cpu_features"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("work.cpp ISAS AVX2", "'AVX2' is not an instruction set"),
        ("work.cpp ISAS", "ISAS has no value"),
        ("k.cu ISAS avx2", "k.cu is not one"),
        ("absent.cpp ISAS avx2", "absent.cpp does not exist"),
        ("work.cpp work.cpp ISAS avx2", "was given ISAS before"),
    ],
)
def test_bad_arguments(cpu, arguments, message):
    body = f"add_torch_extension(m SOURCES m.cpp)\nopbuilder_target_sources(m SOURCES {arguments})"
    configure(cpu, body).fails(message, "Fix: ")


@pytest.mark.parametrize(
    ("architecture", "builds"),
    [
        ("aarch64", {"scalar": [], "neon": [], "native": ["-mcpu=native"]}),
        ("powerpc64le", {"scalar": [], "native": ["-mcpu=native"]}),
        ("riscv64", {"scalar": []}),
    ],
)
def test_other_architectures_get_only_their_own_flags(cpu, architecture, builds):
    body = PROGRAM.format(isas="avx2 avx512 neon native")
    options = f"-DCMAKE_CXX_COMPILER={cross.compiler(architecture)}", "-DCMAKE_SYSTEM_NAME=Linux"
    configure(cpu, body, *options).fails("native means this machine's CPU")
    # As on such a machine.
    configure(cpu, f"set(CMAKE_CROSSCOMPILING FALSE)\n{body}", *options).ok()
    files = [
        entry["file"] for entry in json.loads((cpu.binary / "compile_commands.json").read_text())
    ]
    assert {file.split(".")[-2] for file in files if "/work." in file} == set(builds)
    for isa, flags in builds.items():
        assert [flag for flag in cpu.flags(f"work.{isa}.cpp") if flag.startswith("-m")] == flags


@pytest.mark.parametrize(
    "body",
    [
        MODULE.format(isas="native"),
        MODULE.format(isas="scalar").replace("m.cpp", "m.cpp CXX_OPTIONS -march=native"),
        "add_torch_library(k STATIC SOURCES empty.cpp)\n"
        "opbuilder_target_sources(k SOURCES work.cpp ISAS native)\n"
        "add_torch_extension(m SOURCES m.cpp LIBRARIES k)",
    ],
    ids=["ISAS", "flag", "library"],
)
def test_a_native_module_is_refused_before_it_loads_on_a_lesser_cpu(cpu, body):
    configure(cpu, body).ok()
    cpu.build().ok()
    cpu.execute("import m; print(m.value())").ok("isa_scalar" if "-march" in body else "isa_native")
    code = "import sys; sys.path[0] = sys.argv[1]; import m"
    result = cpu.run(*cross.emulated_x86("Nehalem"), cpu.python, "-c", code, cpu.binary)
    result.fails("ImportError: m was built as native code for a CPU with", "avx2", "Fix: rebuild")


def test_native_code_with_no_loader_is_refused_at_the_call(cpu):
    configure(cpu, PROGRAM.format(isas="native")).ok()
    cpu.build().ok()
    cpu.run(cpu.binary / "program").ok("isa_native by native.")
    program_on(cpu, "Nehalem").fails("work was built as native code")


def test_the_jit_cache_keeps_native_builds_apart(cpu, folder):
    cpu.write("find_package(OpBuilder REQUIRED)\n" + MODULE.format(isas="native"), files=FILES)
    jit = Jit(folder / "jit", cpu.python)
    code = f"print(opbuilder.load_project({str(cpu.source)!r}).value())"
    jit.run(code).ok("isa_native")
    jit.env["OPBUILDER_JIT"] = "OFF"
    jit.run(code).ok("isa_native")
    jit.wrapper = cross.emulated_x86("Nehalem")
    jit.run(code).fails("no build that is current")
    # The compiler still runs on the real CPU, as on a cluster's login node.
    jit.env["OPBUILDER_JIT"] = "ON"
    jit.run(code).fails("ImportError: m was built as native code")


def test_a_prebuilt_native_op_is_passed_over_on_a_lesser_cpu(folder, pip):
    jit = Jit(folder, pip.add_torch().python)
    op = """
    class Op(opbuilder.OpBuilder):
        name, sources, cxx_flags = "m", ["src/m.cpp"], ["-march=native"]
    """
    jit.run(op + "Op().build(); print(Op().load(jit=False).value())").ok("default")
    jit.wrapper = cross.emulated_x86("Nehalem")
    jit.run(op + "Op().load(jit=False)").fails("cannot be used: m was built as native code")


def test_a_generated_source_in_a_shared_library_of_another_directory(cpu):
    write(cpu.source / "lib/CMakeLists.txt", GENERATED)
    configure(cpu, "add_subdirectory(lib)\nadd_torch_extension(m SOURCES m.cpp LIBRARIES k)").ok()
    cpu.build().ok()
    code = "import sys; sys.path[0] = sys.argv[1]; import m; print(m.value())"
    for model, expected in [("Nehalem", "isa_scalar"), ("Haswell", "isa_avx2")]:
        cpu.run(*cross.emulated_x86(model), cpu.python, "-c", code, cpu.binary).ok(expected)
