"""The real icpx, Intel's runtime wheels and a real torch, which only poses as a build for XPU.

Kernels run on SYCL's CPU device. Code for GPUs is compiled, and not run.
"""

import shutil

import pytest
from support import environments, mocks, xpu
from support.jit import Jit
from support.project import NINJA, ROOT, Project, dynamic, write

CHOOSE = "find_package(OpBuilder REQUIRED COMPONENTS SYCL)\n"
# Its run() gives what the expression RESULT is on the device.
KERNEL = """
#include <sycl/sycl.hpp>
SYCL_EXTERNAL int elsewhere();
extern "C" int run() {
  static auto* queue = new sycl::queue(sycl::cpu_selector_v);
  int result = 0, *out = &result;
  queue->single_task<class Kernel>([=] { *out = RESULT; }).wait();
  return result;
}
"""
RUN = "import torch, ctypes; print('got', ctypes.CDLL({!r}).run())"


def tell_conda_of(home, *names):
    write(home / ".conda/environments.txt", "\n".join(str(environments.get(n)) for n in names))


@pytest.fixture
def real(folder, shared_cache):
    project = Project(folder, xpu.real_torch(), shared_cache)
    project.options.append("-DCMAKE_IGNORE_PATH=/opt")
    project.env["TORCH_XPU_ARCH_LIST"] = ""
    tell_conda_of(project.env["HOME"], "icpx")
    return project


@pytest.fixture
def jit(real, folder):
    assert NINJA, "this tier needs ninja"
    jit = Jit(folder, real.python)
    del jit.env["CXX"]
    jit.env.update(TORCH_XPU_ARCH_LIST="", MAX_JOBS="1")
    return jit


def test_the_example_with_a_mismatched_icpx_on_path(real):
    real.env["PATH"] += f":{environments.get('icpx2024')}/bin"
    real.env["CPATH"] = environments.get("icpx2024") / "include"
    real.example("sycl").configure().ok("passing over PATH", "is for libsycl.so.7", "icpx 2025.3")
    real.build("-j1").ok()
    real.run_example().ok("hypot matches torch on cpu")
    real.opbuilder("explain", real.module()).ok("new process worked", "SYCL kernels, as SPIR-V")
    real.opbuilder("doctor").ok("* icpx 2025.3", "- icpx 2024.2", "CPU and SYCL")

    prefix = real.install()
    shutil.rmtree(real.binary)
    real.run_example(prefix).ok("hypot matches torch on cpu")
    rpath = dynamic(real.module(folder=prefix), "RPATH")
    assert "$ORIGIN/../.." in rpath
    assert not [entry for entry in rpath if "icpx" in entry]


def test_the_example_through_load(jit):
    example = ROOT / "examples/sycl"
    sources = [str(example / name) for name in ("hypot.cpp", "hypot_kernel.sycl")]
    load = f"opbuilder.load('hypot', {sources}, extra_sycl_cflags=['-fp-model=precise'])"
    code = f"import sys\nsys.modules['hypot'] = {load}\n" + (example / "run.py").read_text()
    jit.run(code).ok("hypot matches torch on cpu")
    assert "building" not in jit.run(code).ok("hypot matches torch on cpu").output


def test_host_code_needs_only_the_runtime_wheels(jit, folder):
    tell_conda_of(folder / "home")
    count = "std::to_string(sycl::device::get_devices(sycl::info::device_type::cpu).size()).c_str()"
    write(jit.source, f"#include <sycl/sycl.hpp>\n#define VALUE {count}{mocks.MODULE}")
    jit.load("with_sycl=True").ok("<1>")


def test_only_a_mismatched_icpx_is_refused(real):
    tell_conda_of(real.env["HOME"], "icpx2024")
    result = real.write(CHOOSE).configure()
    result.fails("oneAPI 2025.3", "icpx 2024.2.1", "torch loads libsycl.so.8", "Fix: ")


def test_code_for_named_gpus(real):
    real.env["PATH"] += f":{xpu.real_ocloc()}"
    body = CHOOSE + "add_torch_library(k SHARED SOURCES k.sycl SYCL_OPTIONS -DRESULT=7)"
    real.write(body, files={"k.sycl": KERNEL})
    real.env["TORCH_XPU_ARCH_LIST"] = "dg2-g10,voodoo2"
    real.configure().fails("cannot compile for 'voodoo2'", "It knows", "Fix: ")
    real.env["TORCH_XPU_ARCH_LIST"] = "dg2-g11,dg2-g10"
    real.configure().ok("dg2-g11 dg2-g10 spir64")
    real.env["PATH"] = "/usr/bin:/bin"
    real.build().ok("dg2-g11", "dg2-g10")
    library = real.binary / "libk.so"
    real.opbuilder("explain", library).ok("machine code for Intel's GPUs and as SPIR-V")
    real.execute(RUN.format(str(library))).ok("got 7")


def test_a_static_library_with_makefiles_and_edits(real):
    body = """
        add_torch_library(parts STATIC SOURCES part.cpp)
        set_source_files_properties(part.cpp PROPERTIES LANGUAGE SYCL)
        add_torch_library(k SHARED SOURCES k.sycl LIBRARIES parts SYCL_OPTIONS -DRESULT=RESULT_)
        target_compile_definitions(k PRIVATE "RESULT_=40 + elsewhere()")
        """
    part = """
        #include <sycl/detail/defines_elementary.hpp>
        #ifdef __SYCL_DEVICE_ONLY__
        #include "device.h"
        #else
        #include "host.h"
        #endif
        SYCL_EXTERNAL int elsewhere() { return VALUE; }
        """
    files = {"k.sycl": KERNEL, "part.cpp": part}
    files |= {"device.h": "#define VALUE 2", "host.h": "#define VALUE 0"}
    real.generator = "Unix Makefiles"
    real.write(CHOOSE + body, files=files).configure().ok()
    run = RUN.format(str(real.binary / "libk.so"))
    real.build("-j1").ok()
    real.execute(run).ok("got 42")
    write(real.source / "device.h", "#define VALUE 3")
    real.build().ok()
    real.execute(run).ok("got 43")

    objects, lib = real.binary.glob("CMakeFiles/*.dir/*.o"), real.python.parents[1] / "lib"
    bare = mocks.library(real.binary / "bare.so", "", *objects, lib / "libsycl.so", f"-Wl,-R{lib}")
    real.opbuilder("explain", bare).fails("linked without their device code")
    write(real.source / "host.h", "#error of the host")
    real.build().fails("of the host")


def test_a_peers_gcc_where_the_system_has_no_compiler(real):
    tell_conda_of(real.env["HOME"], "icpx", "peer")
    environments.hide(real, compilers=True)
    body = CHOOSE + "add_torch_library(k SHARED SOURCES k.sycl DEFINITIONS RESULT=_GLIBCXX_RELEASE)"
    real.write(body, "NONE", {"k.sycl": KERNEL}).configure().ok("GCC 11")
    real.build().ok()
    real.execute(RUN.format(str(real.binary / "libk.so"))).ok("got 11")


def test_a_kernel_of_a_loaded_name_never_runs_unnoticed(jit):
    code = f"""
        import ctypes
        def load(name, value):
            flags = [f"-DRESULT={{value}}"]
            path = opbuilder.load_inline(
                name, "", sycl_sources={KERNEL!r}, extra_sycl_cflags=flags,
                no_implicit_headers=True, is_python_module=False,
            )
            print(name, "got", ctypes.CDLL(path).run())
        load("a", 1)
        load("b", 2)
        load("a", 3)
        """
    result = jit.run(code).fails("a got 1", "b and a both have a SYCL kernel named")
    result.fails("a cannot be loaded: this process has loaded another SYCL kernel", "restart")


def test_a_program_with_an_unnamed_kernel(jit, real):
    main = '#include <cstdio>\nint main() { std::printf("got %d", run()); }'
    source = write(jit.folder / "main.sycl", KERNEL.replace("<class Kernel>", "") + main)
    code = f"""
        import subprocess
        flags = ["-fsycl-unnamed-lambda", "-DRESULT=5"]
        kind = dict(is_python_module=False, is_standalone=True)
        subprocess.check_call(opbuilder.load("p", {str(source)!r}, [], [], flags, **kind))
        """
    jit.run(code).ok("got 5")
