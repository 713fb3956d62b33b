"""NVIDIA's real wheels for Windows, unpacked here. None of their programs is run."""

import re

import pytest
from support import windows
from support.project import ROOT, run, write

VERSIONS = ["12.9", pytest.param("13.0", marks=pytest.mark.thorough)]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_search_and_the_mocks_fit_the_real_tree(project, folder, version):
    prefix = windows.real_wheels(version)
    assert [name for name in windows.files("wheels", version) if not (prefix / name).exists()] == []

    project.python = prefix / "Scripts/python.exe"
    find = "find_package(CondaCUDA REQUIRED COMPONENTS nvvm nvrtc nvJitLink cuda_driver crt)"
    project.write(find, "NONE").configure(windows.SYSTEM).ok()
    toolkit = project.record["toolkit"]
    assert (toolkit["version"], project.record["findings"]) == (version, [])
    assert toolkit["components"]["nvvm"]["dll"].endswith("/nvvm64_40_0.dll")

    # An import library is made from these names, since the wheels have none for NVRTC.
    nvrtc = toolkit["components"]["nvrtc"]["library"]
    script = (
        f"include([[{ROOT}/cmake/detail/include.cmake]])\n_opbuilder_include(probe/pe)\n"
        f"_opbuilder_dll_exports(names [[{nvrtc}]])"
    )
    script = write(folder / "exports.cmake", script + '\nmessage("${names}")')
    names = run(project.cmake, "-P", script).ok("nvrtcCompileProgram").output.strip().split(";")
    listed = run(windows.llvm("llvm-readobj"), "--coff-exports", nvrtc).ok().output
    assert sorted(names) == sorted(re.findall(r"Name: (\S+)", listed))


@pytest.mark.thorough
def test_msvc_is_judged_by_the_real_header(project, folder):
    project.python = windows.real_wheels("13.0") / "Scripts/python.exe"
    project.env["ProgramFiles"] = folder
    for toolset in ("14.50", "14.16"):
        windows.msvc(folder, toolset)
    project.write("include(SelectHostCompiler)\nopbuilder_select_host_compiler(host)", "NONE")
    result = project.configure(windows.SYSTEM, "-DOPBUILDER_ALLOW_UNSUPPORTED_COMPILER=OFF")
    result.fails("accepts MSVC 19.20 to 19.49", "too new for nvcc", "too old for nvcc", "Fix:")
