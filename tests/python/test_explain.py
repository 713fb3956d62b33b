"""opbuilder explain, on real libraries and a mock torch. An import checks each verdict."""

import json
import os
import random
import shlex
import sys
import sysconfig
from pathlib import Path

import pytest
from support import mocks
from support.project import run, write

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
PYTHON = f"-I{sysconfig.get_path('include')}", "-DTORCH_EXTENSION_NAME=m"
C10 = "#include <string>\nnamespace c10 { void fail(std::string, int) {} }"
CALLS_C10 = """
#include <string>
namespace c10 { void fail(std::string, LINE); }
void use() { c10::fail("", 0); }
"""
CALLS_NEWER = 'extern "C" int newer();\nint use() { return newer(); }'
NEWER = 'extern "C" int newer() { return 1; }'


@pytest.fixture
def here(cpu, pip):
    """A mock torch whose libc10 has a function."""
    c10 = mocks.library(pip.torch / "lib/libc10.so", C10)
    pip.add_torch(loads=[c10])
    mocks.library(c10, C10)
    cpu.site, cpu.c10 = pip.site, c10
    return cpu


def module(project, code="", *flags, name=f"m{SUFFIX}"):
    return mocks.library(project.site / name, code + mocks.MODULE, *PYTHON, *flags)


def both_fail(project, error, *expected, code="import torch, m"):
    """The real import gives `error`, and explain foretells it."""
    project.run(project.python, "-c", code).fails(error)
    return project.opbuilder("explain", "m").fails(error, *expected)


def test_a_sound_module_is_imported_unless_it_may_not_run(here, folder):
    code = f'#include <cstdio>\nstatic auto ran = fopen("{folder}/ran", "w");'
    write(here.site / "package/__init__.py", f"open('{folder}/ran', 'w')")
    path = module(here, code, name=f"package/m{SUFFIX}")
    for subject in ("package.m", "package", path, path.parent):
        result = here.opbuilder("explain", subject, "--no-run").ok(path, "It was not run")
        assert "should import" not in result.output
        assert not (folder / "ran").exists()
        here.opbuilder("explain", subject).ok(f"{path} should import")
        (folder / "ran").unlink()


@pytest.mark.skipif(
    Path(sys.base_prefix, "lib/libc10.so").exists(), reason="this Python's RPATH has a real torch"
)
def test_it_needs_torch_first(here):
    module(here, CALLS_C10, "-DLINE=int", here.c10)
    result = both_fail(here, "libc10.so: cannot open", here.c10, code="import m")
    assert result.fix == "import torch first"
    here.run(here.python, "-c", "import torch, m").ok()

    write(here.site / "package/__init__.py", "import torch")
    module(here, CALLS_C10, "-DLINE=int", here.c10, name=f"package/m{SUFFIX}")
    here.opbuilder("explain", "package.m").ok("should import")


def test_the_other_cxx_abi(here):
    module(here, CALLS_C10, "-DLINE=int", "-D_GLIBCXX_USE_CXX11_ABI=0", here.c10)
    both_fail(
        here,
        "undefined symbol: _ZN3c104failESsi",
        "c10::fail(std::string, int)",
        f"Expected in: {here.c10}",
        "compiled with _GLIBCXX_USE_CXX11_ABI=0, and libc10.so with 1",
    )


def test_another_torch_with_the_command_for_its_package(here, pip):
    pip.add_wheel("fast-ops", "1.2+cu121", [module(here, CALLS_C10, "-DLINE=long", here.c10)])
    result = both_fail(
        here,
        "undefined symbol: _ZN3c104fail",
        "another torch",
        f"Expected in: {here.c10}",
        "nearest is c10::fail(std::string, int)",
    )
    assert shlex.split(result.fix)[-4:] == [
        "--no-build-isolation",
        "--no-binary",
        "fast-ops",
        "fast-ops==1.2",
    ]


@pytest.mark.parametrize(
    ("requires", "origin", "ending"),
    [
        ([], {"url": "file:///src/my%20ops"}, "--no-build-isolation '/src/my ops'"),
        ([], {"url": "ssh://x", "vcs_info": {"vcs": "git", "commit_id": "1"}}, " git+ssh://x@1"),
        ([], {"url": "https://me:secret@host/ops.zip"}, " https://host/ops.zip"),
        ([], {"url": "file:///ops.whl"}, "wheel that was built for this torch, CUDA and Python"),
        (["torch (==2.4.0)"], None, "pip install ops torch==2.5.1"),
    ],
)
def test_the_fix_goes_by_where_the_package_came_from(here, pip, requires, origin, ending):
    pip.add_wheel("ops", "1.2", [module(here, CALLS_C10, "-DLINE=long", here.c10)], requires)
    if origin:
        write(here.site / "ops-1.2.dist-info/direct_url.json", json.dumps(origin))
    assert here.opbuilder("explain", "m").fails("another torch").fix.endswith(ending)


def test_a_library_that_its_package_loads_by_hand(here):
    library = mocks.library(here.site / "audio/lib/libtorchaudio.so")
    write(here.site / "audio/__init__.py", f"import torch\ntorch.ops.load_library('{library}')")
    module(here, "", library, name=f"audio/lib/m{SUFFIX}")
    here.opbuilder("explain", "audio").ok("should import")
    mocks.library(library, CALLS_C10, "-DLINE=long", here.c10)
    here.opbuilder("explain", "audio").fails(f"Needed by: {library}", "another torch")


def test_the_extensions_of_a_package(here, folder):
    here.env["PYTHONPATH"] = folder / "more"
    module(here, name=f"space/m{SUFFIX}")
    module(here, name="space/m.cpython-27-x86_64-linux-gnu.so")
    mocks.library(here.site / "space/libplain.so", CALLS_NEWER)
    other = folder / "more/space/libops.so"
    mocks.library(other, mocks.MODULE, PYTHON[0], "-DTORCH_EXTENSION_NAME=libops")
    assert here.opbuilder("explain", "space").ok(other).output.count("should import") == 2
    write(other.with_name("A.so"), "text")
    here.opbuilder("explain", "space").fails("A.so is not an ELF", f"{other} should import")


@pytest.mark.parametrize(
    ("code", "cause"), [("", "defines no Python module"), ("void PyInit_m() {}", "a C++ name")]
)
def test_no_init_function(here, code, cause):
    mocks.library(here.site / "m.so", code)
    both_fail(here, "(PyInit_m)", cause)


def test_a_torch_library_that_was_not_linked(here):
    module(here, CALLS_C10, "-DLINE=int")
    both_fail(here, "undefined symbol: _ZN3c104fail", "was not linked with libc10.so")


def test_our_loaders_stamp(here, pip):
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"
    here.write(body, files={"m.cpp": mocks.MODULE}).configure().ok()
    here.build().ok()
    here.env["PYTHONPATH"] = here.binary
    here.opbuilder("explain", "m").ok(f"{here.module()} should import")
    pip.add_torch("2.6.0")
    both_fail(here, "m was built for torch 2.5.1", "This environment has torch 2.6.0")
    here.module().unlink()
    here.opbuilder("explain", "m").fails("m-native", "No such file")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("libmine.so.1", "not installed where the loader looks"),
        ("libc10_cuda.so", "torch 2.5.1 without CUDA"),
        ("libpython2.3.so.1.0", "another Python"),
    ],
)
def test_a_missing_library(here, folder, name, cause):
    module(here, "", mocks.library(folder / name), "-Wl,-rpath,/opt/gone")
    both_fail(here, f"{name}: cannot open shared object file", cause)


def test_a_library_of_another_cuda(here, pip, folder):
    pip.add_torch(cuda="19.1")
    mocks.library(pip.site / "nvidia/cu19/lib/libcudart.so.19")
    module(here, "", mocks.library(folder / "libcudart.so.18"))
    both_fail(here, "libcudart.so.18: cannot open", "another CUDA", "libcudart.so.19")


def test_a_library_that_is_there_but_off_the_path(here, pip):
    library = mocks.library(pip.prefix / "lib/libmine.so.1")
    module(here, "", library)
    fix = both_fail(here, "libmine.so.1: cannot open", f"Expected in: {library}").fix
    here.shell(f"{fix}; '{here.python}' -c 'import m'").ok()


@pytest.mark.parametrize("versioned", [False, True])
def test_a_shadowed_library(here, folder, versioned):
    def flags(version):
        script = write(folder / version, f"{version} {{ global: *; }};")
        return [f"-Wl,--version-script={script}"] * versioned

    own = mocks.library(folder / "own/libmine.so.1", NEWER, *flags("MINE_2"))
    older = mocks.library(folder / "older/libmine.so.1", "int older;", *flags("MINE_1"))
    module(here, CALLS_NEWER, own, f"-Wl,--enable-new-dtags,-rpath,{own.parent}")
    here.env["LD_LIBRARY_PATH"] = f"{older.parent}:/opt/mine"
    error = "version `MINE_2' not found" if versioned else "undefined symbol: newer"
    result = both_fail(here, error, f"Expected in: {older}", "wrong copy", f"in place of {own}")
    assert result.fix == "export LD_LIBRARY_PATH=/opt/mine"

    module(here, CALLS_NEWER, own, f"-Wl,--disable-new-dtags,-rpath,{own.parent}")
    here.opbuilder("explain", "m").ok("should import")
    here.run(here.python, "-c", "import m").ok()


def test_a_fault_in_a_library_that_it_needs(here, folder):
    library = mocks.library(folder / "libmine.so", CALLS_NEWER)
    module(here, "", library, f"-Wl,-rpath,{folder}")
    both_fail(here, "undefined symbol: newer", f"Needed by: {library}", "nothing that it links")
    library.write_bytes(library.read_bytes()[:700])
    here.opbuilder("explain", "m").fails(f"{library} is truncated")


def test_another_python_or_name(here):
    path = module(here, name="m.cpython-27-x86_64-linux-gnu.so")
    both_fail(here, "No module named 'm'", "another Python", SUFFIX)
    path.unlink()
    path = module(here, 'extern "C" void PyGone();\nvoid use() { PyGone(); }')
    both_fail(here, "undefined symbol: PyGone", "another Python")
    module(here, "#undef TORCH_EXTENSION_NAME\n#define TORCH_EXTENSION_NAME other\n")
    both_fail(here, "(PyInit_m)", "define the module other")


def test_a_broken_torch_is_the_cause(here, pip):
    module(here, "", here.c10)
    pip.add_torch(code="raise OSError('no luck')")
    both_fail(here, "OSError: no luck", "--force-reinstall")


@pytest.fixture(scope="module")
def kernel(real_toolkit, tmp_path_factory):
    source = write(tmp_path_factory.mktemp("kernel") / "k.cu", "__global__ void k() {}")
    codes = ["80,code=sm_80", "90a,code=sm_90a", "90a,code=compute_90a", "89,code=compute_89"]
    flags = [f"-gencode=arch=compute_{code}" for code in codes]
    nvcc, output = f"{real_toolkit[0]}/bin/nvcc", source.with_suffix(".so")
    run(nvcc, "-shared", "-Xcompiler=-fPIC", *flags, source, "-o", output).ok()
    return output


def test_code_for_the_gpu(here, kernel, folder, real_toolkit):
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    here.opbuilder("explain", kernel).ok("sm_80 compute_89 sm_90a compute_90a", "No GPU is visible")
    here.opbuilder("explain", kernel, "--gpu", "8.6", "--gpu", "12.0").ok("should load")
    here.opbuilder("explain", kernel, "--gpu", "7.5").fails(
        "no kernel image", "ARCH_LIST='7.5;8.0;9.0a'", "--arch 7.5 --arch 8.0 --arch 9.0a"
    )
    here.opbuilder("explain", kernel, "--gpu", "sm").fails("is no compute capability")

    del here.env["CUDA_VISIBLE_DEVICES"]
    here.env["PATH"] = mocks.gpus(folder / "bin", "9.0", "10.0", driver="11.4")
    result = here.opbuilder("explain", kernel).fails("unsupported toolchain", "knows CUDA 11.4")
    assert f"the GPU 10.0 gets only PTX of CUDA {real_toolkit[1][:2]}" in result.output
    assert "the GPU 9.0" not in result.output


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_it_lists_the_exported_symbols(here, style):
    code = 'int twice(int x) { return x; }\nstatic int hidden;\nextern "C" void plain() {}'
    path = module(here, code, f"-Wl,--hash-style={style}")
    for subject in ("m", path):
        listed = here.opbuilder("explain", subject, "--symbols").ok().output.splitlines()
        assert listed == ["PyInit_m", "plain", "twice(int)"]
    here.opbuilder("explain", "m").ok("should import")


def test_files_that_are_no_library(here, folder):
    whole = module(here).read_bytes()
    contents = {
        b"": "is empty",
        b"some text": "is not an ELF shared library",
        b"MZ\x90\x00": "is a Windows binary",
        b"version https://git-lfs.github.com/spec/v1": "git lfs pull",
        whole[:3]: "is truncated",
        whole[:200]: "is truncated",
        whole[:-9]: f"it has {len(whole) - 9} of {len(whole)} bytes",
        whole[:18] + b"\x08\x00" + whole[20:]: "it is for mips",
        whole[:4] + b"\x07" + whole[5:]: "is damaged",
    }
    for content, message in contents.items():
        (folder / "m.so").write_bytes(content)
        assert len(here.opbuilder("explain", folder / "m.so").fails(message).output) < 600

    os.mkfifo(folder / "pipe.so")
    (folder / "loop.so").symlink_to("loop.so")
    (folder / "empty").mkdir()
    run("/usr/bin/c++", "-c", write(folder / "a.cpp", ""), "-o", folder / "a.o").ok()
    subjects = {
        folder / "pipe.so": "is not a regular file",
        folder / "loop.so": "Too many levels of symbolic links",
        folder / "gone.so": "No such file",
        folder / "empty": "holds no compiled extension",
        folder / "a.o": "is an object file",
        "gone.inner": "no module named 'gone'",
        "torch-scatter": "give the name that you import",
        "json.decoder": "is Python code",
        "sys": "is built into the interpreter",
        "": "name a module or a file",
    }
    for subject, message in subjects.items():
        here.opbuilder("explain", subject).fails(message)


def test_random_damage_never_gives_a_traceback(here, folder):
    whole, chance = module(here, CALLS_C10, "-DLINE=long", here.c10).read_bytes(), random.Random(1)
    tables = [*range(16, 3000), *range(len(whole) - 2000, len(whole))]
    for _ in range(20):
        data = bytearray(whole)
        for at in chance.sample(tables, 30):
            data[at] = chance.randrange(256)
        (folder / "m.so").write_bytes(data)
        assert here.opbuilder("explain", folder / "m.so", "--no-run").status in (0, 1)
