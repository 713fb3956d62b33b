"""Real compilers, linkers and C libraries that do not fit."""

import re
import shutil

import pytest
from support import checks, environments, mocks
from support.project import dynamic, run, write

MODULE = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp {})"
# The first needs GLIBCXX_3.4.30 when GCC 12 compiles it, and the second needs libm.
NEEDS_NEW_RUNTIME = """
#include <cmath>
#include <condition_variable>
void wait(std::condition_variable& c, std::unique_lock<std::mutex>& l) { c.wait(l); }
double cosine(double x) { return std::cos(x); }
"""


@pytest.mark.thorough
def test_a_gcc_that_is_too_old_comes_first_on_path(project, folder):
    (folder / "bin").mkdir()
    (folder / "bin/c++").symlink_to(environments.get("gcc8") / "bin" / mocks.CONDA_CXX)
    project.env["PATH"] = f"{folder}/bin:{project.env['PATH']}"
    project.python = environments.get("newest") / "bin/python"
    refusal = project.example("numa").configure().fails("GCC 8.5", "too old for torch")
    project.shell(refusal.fix).ok("GCC 12")
    project.build().ok()
    project.run_example().ok("local_zeros gave 1000")


def test_a_sysroot_that_is_too_old_for_its_own_compiler(project):
    project.python = environments.get("oldest") / "bin/python"
    project.env["CXX"] = environments.get("glibc2.12") / "bin" / mocks.CONDA_CXX
    project.write(MODULE.format(""), "NONE", {"m.cpp": mocks.MODULE})
    project.configure().ok("passing over CXX", "cannot link a program", "@GLIBC_2.1")
    project.build().ok()


@pytest.mark.thorough
def test_a_sysroot_that_is_older_than_torch_needs(project):
    prefix = environments.get("newest")
    project.python = prefix / "bin/python"
    compiler = environments.get("glibc2.17") / "bin" / mocks.CONDA_CXX
    source = write(project.source / "plain.cpp", "int main() {}")
    torch = "-Wl,--no-as-needed", *prefix.glob("lib/*/site-packages/torch/lib/libtorch_cpu.so")
    project.run(compiler, source, *torch, "-o", source.with_suffix("")).fails("@GLIBC_2.2")
    checks.check_program(project, f"-DCMAKE_CXX_COMPILER={compiler}")


@pytest.mark.thorough
def test_a_glibc_whose_headers_nvcc_cannot_read(project, tmp_path):
    usr = environments.debian_13_glibc()
    if not usr:
        pytest.skip("needs a Debian mirror among apt's sources")
    drifted = environments.get("drifted")
    project.python = drifted / "bin/python"
    environments.mount(project, f"mount -t overlay overlay -o 'lowerdir={usr}:/usr' /usr")
    # This system has no other compiler, and the cache has seen /usr without that glibc.
    ignored = f"{drifted}/bin/{mocks.CONDA_CXX};{drifted.parent}/peer;{drifted.parent}/minimal"
    project.options += [checks.ONE_ARCHITECTURE, f"-DCMAKE_IGNORE_PATH={ignored}"]
    project.env.update(HOME=tmp_path / "home", OPBUILDER_CACHE_DIR=tmp_path / "cache")
    (tmp_path / "home/.conda").mkdir(parents=True)

    refusal = project.example("cuda").configure().fails("its glibc 2.41", "cospi", "cause is glibc")
    environments.run_fix(refusal.fix, HOME=tmp_path / "home", MAMBA_ROOT_PREFIX=tmp_path / "root")
    project.configure().ok("(from conda's list of environments)")
    checks.check_cuda_example(project, 12)


def test_an_old_libstdcxx_and_linker_in_the_environment(project, folder):
    specs = "python=3.10 libstdcxx-ng=11 ld_impl_linux-64=2.36.1"
    with environments.scratch_conda("old-runtime", specs) as prefix:
        # No real torch accepts that libstdc++.
        project.python = mocks.Environment(prefix, conda=True).add_torch().python
        project.write(MODULE.format(""), files={"m.cpp": mocks.MODULE + NEEDS_NEW_RUNTIME})
        plain = folder / "m.so"
        command = ["/usr/bin/c++", "-shared", "-fPIC", project.source / "m.cpp", "-o", plain]
        command += [f"-I{prefix}/include/python3.10", "-DTORCH_EXTENSION_NAME=m"]
        run(*command, f"-B{prefix}/compiler_compat").fails(".relr.dyn")
        run(*command).ok()
        project.execute("import m", folder).fails("GLIBCXX_3.4.30' not found")
        explained = project.opbuilder("explain", plain)
        explained.fails("GLIBCXX_3.4.30", f"Expected in: {prefix}/lib/libstdc++.so.6.0.29")
        assert "libstdcxx-ng>=" in explained.fix

        refusal = environments.activate(project, prefix).configure().fails("needs GLIBCXX_3.4.30")
        assert refusal.fix.endswith("'libstdcxx-ng>=12'")
        environments.run_fix(refusal.fix)
        project.configure().ok()
        project.build().ok()
        project.execute("import m; print(m.value())").ok("default")
        project.opbuilder("explain", plain).ok("should import")


@pytest.mark.thorough
def test_a_free_threaded_python_has_no_limited_api_and_the_claim_is_the_modules_own(project):
    claim = r"auto m = \1 PyUnstable_Module_SetGIL(m, Py_MOD_GIL_NOT_USED); return m;"
    claims = re.sub(r"return (PyModule_Create.*;)", claim, mocks.MODULE)
    with environments.scratch_conda("free-threaded", "python-freethreading=3.14") as prefix:
        project.python = mocks.Environment(prefix, conda=True).add_torch().python
        for code, gil in ((mocks.MODULE, True), (claims, False)):
            project.write(MODULE.format("PY_LIMITED_API 3.10"), files={"m.cpp": code})
            project.configure().ok("a free-threaded Python has no limited API")
            project.build().ok()
            assert "cpython-314t" in project.module().name
            project.execute("import m; print('GIL', sys._is_gil_enabled())").ok(f"GIL {gil}")
        project.opbuilder("explain", project.module()).ok("should import")


def test_debians_python_without_its_headers(project, folder):
    version = run("/usr/bin/python3", "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    include = f"/usr/include/python{version.ok().output.strip()}"
    run("/usr/bin/python3", "-m", "venv", "--without-pip", folder / "venv").ok()
    project.python = mocks.Environment(folder / "venv").add_torch().python
    environments.mount(project, f"(test ! -d {include} || mount -t tmpfs none {include})")
    result = project.write(MODULE.format(""), files={"m.cpp": ""}).configure().fails("Python.h")
    assert result.fix.endswith(f"apt-get install {include.rpartition('/')[2]}-dev")
    assert project.opbuilder("doctor").fails("Python.h").fix == result.fix


@pytest.mark.thorough
def test_an_nvcc_that_cannot_cope_with_its_own_path(project, folder):
    toolkit = project.env["CUDA_HOME"] = folder / "cuda$x"
    shutil.copytree(environments.get("cuda12.1"), toolkit, symlinks=True)
    project.python = environments.get("oldest") / "bin/python"
    project.opbuilder("doctor").fails(f"which changes {toolkit}", "a path with no $")


@pytest.mark.parametrize("name", ["cpu", pytest.param("drifted", marks=pytest.mark.thorough)])
def test_torchs_private_dependencies_are_not_asked_for(project, name):
    """Torch's own package wants protobuf, MKL and nvToolsExt here."""
    prefix = environments.get(name)
    project.python = prefix / "bin/python"
    project.write("find_package(Torch REQUIRED)")
    (torch,) = {path.resolve() for path in prefix.glob("lib/python3.*/site-packages/torch")}
    project.configure(f"-DCMAKE_PREFIX_PATH={torch}", "-Wno-error=dev").fails("CMake Error")

    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension({0} SOURCES ../m.cpp)"
    files = {f"{part}/CMakeLists.txt": body.format(part) for part in "ab"}
    project.write(
        "add_subdirectory(a)\nadd_subdirectory(b)", files={"m.cpp": mocks.MODULE, **files}
    )
    project.configure("--fresh").ok()
    project.build().ok()
    needed = " ".join(dynamic(project.module(folder=project.binary / "a"), "NEEDED"))
    assert "libtorch_python" in needed
    assert not [part for part in ("mkl", "protobuf", "nvToolsExt", "kineto") if part in needed]
