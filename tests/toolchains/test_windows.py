"""toolchains/windows-conda.cmake, and Windows's layouts and compilers, on mock trees."""

import ctypes
import os
import sys
import types

import pytest
from support import mocks, windows
from support.project import ROOT, run, write
from support.windows import SYSTEM

FIND = """
find_package(CondaCUDA REQUIRED COMPONENTS NVVM nvrtc nvJitLink cuda_driver cudadevrt)
foreach(name VERSION ROOT_DIR NVCC_EXECUTABLE DLL_DIRS LIBDEVICE NVVM_DLL nvrtc_DLL cudart_LIBRARY)
  show(CondaCUDA_${name})
endforeach()
"""
SELECT = "include(SelectHostCompiler)\nopbuilder_select_host_compiler(host)\nshow(host)\n"
SELECT += "show(host_ID)\nshow(host_NVCC_FLAGS)"
CU12, CU13 = "Lib/site-packages/nvidia", "Lib/site-packages/nvidia/cu13"


@pytest.fixture
def programs(project, folder):
    project.env["ProgramFiles"] = folder / "Program Files"
    return project.env["ProgramFiles"]


@pytest.mark.parametrize(
    ("layout", "version", "root", "cudart", "nvvm", "nvrtc"),
    [
        ("conda", "12.6", "Library", "lib", "nvvm/bin", "bin"),
        ("conda", "13.0", "Library", "lib/x64", "nvvm/bin/x64", "bin"),
        ("wheels", "12.9", CU12, "cuda_runtime/lib/x64", "cuda_nvcc/nvvm/bin", "cuda_nvrtc/bin"),
        ("wheels", "13.0", CU13, "lib/x64", "bin/x86_64", "bin/x86_64"),
        ("installer", "12.6", "", "lib/x64", "nvvm/bin", "bin"),
        ("installer", "13.0", "", "lib/x64", "nvvm/bin/x64", "bin/x64"),
    ],
)
def test_each_layout_is_found_with_nothing_activated(
    project, folder, programs, layout, version, root, cudart, nvvm, nvrtc
):
    home = programs / windows.INSTALLER / f"v{version}" if layout == "installer" else folder / "env"
    root = windows.toolkit(home, layout, version) / root
    if layout != "installer":
        project.python = write(home / ("Scripts" if layout == "wheels" else "") / "python.exe", "")
    result = project.write(FIND, "NONE").configure(SYSTEM).ok()
    assert result.value("CondaCUDA_ROOT_DIR") == str(root)
    assert result.value("CondaCUDA_VERSION") == version + ".41" * (layout == "conda")
    assert result.value("CondaCUDA_cudart_LIBRARY") == f"{root}/{cudart}/cudart.lib"
    assert result.value("CondaCUDA_NVVM_DLL") == f"{root}/{nvvm}/nvvm64_40_0.dll"
    assert result.value("CondaCUDA_nvrtc_DLL") == f"{root}/{nvrtc}/nvrtc64_{version[:2]}0_0.dll"
    assert result.value("CondaCUDA_LIBDEVICE").endswith("nvvm/libdevice/libdevice.10.bc")
    assert {f"{root}/{nvvm}", f"{root}/{nvrtc}"} <= {*result.value("CondaCUDA_DLL_DIRS").split(";")}
    if root.name != "nvidia":
        assert result.value("CondaCUDA_NVCC_EXECUTABLE") == f"{root}/bin/nvcc.exe"
        assert "cccl" in project.record["toolkit"]["components"]
    assert project.record["findings"] == []


def test_the_first_candidate_that_serves_ends_the_search(project, folder, programs):
    lacking = windows.toolkit(folder / "lacking", "installer", "12.4")
    (lacking / "nvvm/include/nvvm.h").unlink()
    windows.toolkit(programs / windows.INSTALLER / "v13.0", "installer", "13.0")
    project.env["CUDA_PATH"] = str(lacking).replace("/", "\\")
    project.env["CONDA_PREFIX"] = windows.toolkit(folder / "env", "conda", "12.6")
    result = project.write("set(WIN32 TRUE)" + FIND, "NONE").configure()
    result.ok("passing over CUDA_PATH", "lacks nvvm")
    tried = [(row["path"], row["rejected"]) for row in project.record["toolkit"]["candidates"]]
    assert tried == [(str(lacking), "lacks nvvm"), (f"{folder}/env/Library", None)]


def test_what_is_missing_is_named_with_a_command_for_cmd(project, folder):
    prefix = project.env["CONDA_PREFIX"] = windows.toolkit(folder / "env", "conda", "12.6")
    (prefix / "Library/bin/nvrtc-builtins64_126.dll").unlink()
    project.write(FIND, "NONE").configure(SYSTEM).ok("no nvrtc-builtins DLL")
    (prefix / "Library/nvvm/include/nvvm.h").unlink()
    fix = project.configure().fails("lacks nvvm").fix
    assert f'-p "{prefix}"' in fix and "cuda-nvvm-impl" in fix


def test_a_build_for_linux_refuses_windows_toolkit(isolated, pip, folder):
    isolated.python = pip.python
    isolated.env["CUDA_PATH"] = windows.toolkit(folder / "cuda", "installer", "12.6")
    isolated.write("find_package(CondaCUDA REQUIRED)", "NONE").configure().fails("is for Windows")


def test_msvc_is_the_newest_within_the_headers_limits(project, folder, programs):
    project.env["CUDA_PATH"] = windows.toolkit(folder / "cuda", "installer", "12.1", (1910, 1940))
    windows.msvc(programs, "14.40")
    fitting = windows.msvc(programs, "14.39", language="Optimierungscompiler Version {} für {}")
    windows.msvc(programs, "14.29")
    project.env["CUDAHOSTCXX"] = windows.msvc(programs, "14.38", "x86")
    project.env["CXX"] = "/usr/bin/c++"
    result = project.write(SELECT, "NONE").configure(SYSTEM).ok()
    assert (result.value("host"), result.value("host_ID")) == (str(fitting), "MSVC")
    verdicts = [row["rejected"] for row in project.record["host_compiler"]["candidates"]]
    assert verdicts[0] == "compiles for x86" and "neither MSVC nor" in verdicts[1]
    assert verdicts[2:] == ["too new for nvcc", None]


def test_with_only_a_newer_msvc_the_fix_installs_an_older_toolset(project, folder, programs):
    project.env["CUDA_PATH"] = windows.toolkit(folder / "cuda", "installer", "12.1", (1910, 1940))
    # Its folder tells its version where it cannot run.
    write(windows.msvc(programs, "14.44"), "")
    result = project.write(SELECT, "NONE").configure(SYSTEM).ok("untested by NVIDIA")
    assert result.value("host_NVCC_FLAGS") == "-allow-unsupported-compiler"
    result = project.configure("-DOPBUILDER_ALLOW_UNSUPPORTED_COMPILER=OFF")
    assert "VC.14.38" in result.fails("accepts MSVC 19.10 to 19.39", "MSVC 19.44").fix


def test_the_toolchain_file_needs_no_developer_prompt(project, conda, programs):
    project.python = windows.add_torch(conda, cuda="12.6")
    nvcc = windows.toolkit(conda.prefix, "conda", "12.6") / "Library/bin/nvcc.exe"
    script = (mocks.toolkit(programs / "linux", "12.6", math=False) / "bin/nvcc").read_text()
    write(nvcc, script, executable=True)
    project.env["CUDA_PATH"] = windows.toolkit(programs / "cuda", "installer", "13.0")
    project.env["NVCC_APPEND_FLAGS"] = "-ccbin=cl -lineinfo"
    compiler = windows.msvc(programs, "14.38")
    kits = programs.with_name("Program Files (x86)") / "Windows Kits/10"
    for name in ("Include/10.0.9.0/um/Windows.h", "Include/10.0.22.0/um/Windows.h"):
        write(kits / name, "")
    names = "CXX_COMPILER", "CUDA_COMPILER", "CUDA_COMPILER_LAUNCHER", "MSVC_RUNTIME_LIBRARY"
    names += ("CUDA_STANDARD_INCLUDE_DIRECTORIES",)
    project.write("\n".join(f"show(CMAKE_{name})" for name in names), "NONE")
    result = project.configure("--toolchain", ROOT / "toolchains/windows-conda.cmake")
    result.ok("passing over CUDA_PATH", "torch was built with CUDA 12.6")
    cxx, cuda, launcher, runtime, includes = (result.value(f"CMAKE_{name}") for name in names)
    assert (cxx, cuda, runtime) == (str(compiler), str(nvcc), "MultiThreadedDLL")
    assert launcher.endswith("cmake;-E;env;NVCC_PREPEND_FLAGS=;NVCC_APPEND_FLAGS=-lineinfo")
    assert includes == f"{compiler.parents[3]}/include;{kits}/Include/10.0.22.0/um"


def test_doctor_lists_toolkits_and_toolsets(project, conda, programs):
    project.python = windows.add_torch(conda, cuda="12.6")
    windows.toolkit(conda.prefix, "conda", "12.6", (1910, 1940))
    windows.toolkit(programs / windows.INSTALLER / "v13.0", "installer", "13.0")
    for toolset in ("14.44", "14.38"):
        windows.msvc(programs, toolset)
    project.env["CMAKE_TOOLCHAIN_FILE"] = ROOT / "toolchains/windows-conda.cmake"
    result = project.opbuilder("doctor").ok("* CUDA 12.6.41", "torch was built with CUDA 12.6")
    result.ok("* MSVC 19.38", "too new for nvcc", "your extensions: CPU and CUDA", "adam: no")


def test_a_script_finds_a_toolkit_by_the_interpreters_place(project, folder):
    python = write(windows.toolkit(folder / "env", "conda", "13.0") / "python.exe", "")
    script = f"""
    set(WIN32 TRUE)
    set(CMAKE_MODULE_PATH [[{ROOT}/modules]])
    find_package(CondaCUDA 13 REQUIRED COMPONENTS nvcc)
    """
    command = f"-DPython3_EXECUTABLE={python}", "-P", write(folder / "find.cmake", script)
    run(project.cmake, *command, env=project.env, cwd=folder).ok(f"{folder}/env/Library")


def test_nvvm_nvrtc_and_nvjitlink_are_components_on_linux_too(isolated, folder):
    root = isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "12.6", math=False)
    for header in ("nvvm/include/nvvm.h", "include/nvrtc.h", "include/nvJitLink.h"):
        write(root / header, "")
    for library in ("nvvm/lib64/libnvvm.so.4", "lib/libnvrtc.so.12", "lib/libnvJitLink.so.12"):
        write(root / library, "")
    body = """
    find_package(CondaCUDA REQUIRED COMPONENTS nvvm NVRTC nvJitLink)
    get_target_property(linked CondaCUDA::nvvm INTERFACE_LINK_LIBRARIES)
    show(linked)
    show(CondaCUDA_NVRTC_LIBRARY)
    """
    result = isolated.write(body, "NONE").configure().ok()
    assert result.value("linked") == f"{root}/nvvm/lib64/libnvvm.so.4"
    assert result.value("CondaCUDA_NVRTC_LIBRARY") == f"{root}/lib/libnvrtc.so.12"


def test_a_module_is_linked_by_clang_cl_and_its_loader_finds_its_dlls(
    project, conda, folder, monkeypatch
):
    project.python = windows.add_torch(conda, cuda="12.9")
    windows.toolkit(conda.prefix, "wheels", "12.9")
    exported = "__declspec(dllexport) int {}(void) {{ return 0; }}"
    python = conda.prefix / "libs/python{}{}.dll".format(*sys.version_info)
    windows.dll(python, exported.format("Py_IsInitialized"))
    for path in [*conda.torch.glob("lib/*.lib"), *conda.prefix.glob(f"{CU12}/*/lib/x64/*.lib")]:
        path.write_bytes(python.with_suffix(".lib").read_bytes())
    code = '__declspec(dllexport) int size(void) __asm__("?warp_size@cuda@at@@YAHXZ");'
    windows.dll(conda.torch / "lib/torch_cuda.dll", code + "int size(void) { return 32; }")
    # As in NVIDIA's wheel, which has no import library for it.
    nvrtc = conda.prefix / CU12 / "cuda_nvrtc/bin/nvrtc64_120_0.dll"
    windows.dll(nvrtc, exported.format("nvrtcVersion")).with_suffix(".lib").unlink()

    code = """
    #if !defined(NOMINMAX) || !defined(_DLL) || defined(_DEBUG) || !defined(_CPPUNWIND)
    #error torch's options are missing
    #endif
    extern "C" int nvrtcVersion();
    extern "C" __declspec(dllexport) int op() { return nvrtcVersion(); }
    """
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp LIBRARIES nvrtc)"
    # There is no Windows SDK here, and so no C runtime.
    bare = "CXX_STANDARD_LIBRARIES=", "MODULE_LINKER_FLAGS=/noentry /nodefaultlib /manifest:no"
    bare += "CXX_FLAGS=/GS-", "TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", "BUILD_TYPE=Release"
    tools = f"CXX_COMPILER={windows.llvm('clang-cl')}", f"LINKER={windows.llvm('lld-link')}"
    project.write(body, files={"m.cpp": code})
    project.configure(SYSTEM, *(f"-DCMAKE_{option}" for option in bare + tools)).ok()
    project.build().ok()
    assert not {"-fopenmp", "-O3", "/bin/sh"} & {*project.flags("m.cpp")}
    assert f"{{prefix}}/{CU12}/cuda_nvrtc/bin" in project.record["modules"][0]["dll_dirs"]

    # The loader runs here, with Windows's two calls replaced.
    (binary,) = project.binary.glob("m-native.opbuilder.*")
    registered, opened = [], []

    def open_dll(name):
        found = [name] if os.path.isabs(name) else [f"{there}/{name}" for there in registered]
        if "torch" not in name and not any(map(os.path.exists, found)):
            raise OSError("Could not find module (or one of its dependencies)")
        if name == str(binary):
            open_dll(nvrtc.name)
        opened.append(os.path.basename(name))

    torch = types.SimpleNamespace(__version__="2.5.1", version=types.SimpleNamespace(cuda="12.9"))
    torch._C = types.SimpleNamespace(_GLIBCXX_USE_CXX11_ABI=True)
    torch.ops = types.SimpleNamespace(load_library=opened.append)
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(os, "add_dll_directory", registered.append, raising=False)
    monkeypatch.setattr(ctypes, "CDLL", open_dll)
    monkeypatch.setattr(sys, "prefix", str(conda.prefix.rename(folder / "another environment")))
    loader = compile((project.binary / "m.py").read_text(), "m.py", "exec")
    exec(loader, {"__name__": "m", "__file__": str(project.binary / "m.py")})
    assert opened == ["nvrtc-builtins64_129.dll", nvrtc.name, binary.name, str(binary)]

    os.remove(f"{sys.prefix}/{CU12}/cuda_nvrtc/bin/{nvrtc.name}")
    with pytest.raises(ImportError, match=rf"(?s)needs {nvrtc.name}, which is not in.*Fix:"):
        exec(loader, {"__name__": "m", "__file__": str(project.binary / "m.py")})


def test_fixes_are_quoted_for_cmd(project, folder):
    script = f"""
    include([[{ROOT}/cmake/detail/include.cmake]])
    _opbuilder_include(base/text)
    set(WIN32 TRUE)
    _opbuilder_shell_join(command pip "C:/a b/c" "torch>=2.1" "50%x%" [[it's "so"]])
    message("${{command}}")
    """
    output = run(project.cmake, "-P", write(folder / "quote.cmake", script)).ok().output
    assert output == '''pip "C:/a b/c" "torch>=2.1" "50"^%"x"^%"" "it's ""so"""\n'''
