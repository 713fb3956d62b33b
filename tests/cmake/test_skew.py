"""Headers that are newer than the libraries that load, and wheels that disagree with torch."""

import shlex

import pytest
from support import mocks
from support.project import run, write

BODY = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp {})"
CALLS_NEWER = "#include <cublas_v2.h>\nint use() { return cublasNewer(); }\n" + mocks.MODULE
PIN = 'nvidia-cublas==13.4.0.1; platform_system == "Linux" and python_version < "9"'


def cublas(root, minor, headers=True):
    """A cuBLAS 13.<minor>. From 13.4 on, it has cublasNewer."""
    declared = 'extern "C" int cublasNewer();' if minor >= 4 else ""
    if headers:
        macros = f"#define CUBLAS_VER_MAJOR 13\n#define CUBLAS_VER_MINOR {minor}\n"
        write(root / "include/cublas_api.h", macros + declared)
        write(root / "include/cublas_v2.h", '#include "cublas_api.h"')
    code = (
        f'extern "C" int cublasGetProperty(int at, int* v) {{ *v = at ? {minor} : 13; return 0; }}'
    )
    return mocks.library(
        root / "lib/libcublas.so.13", code + declared.replace(";", "{ return 1; }")
    )


@pytest.fixture
def cuda134(isolated, pip, folder):
    """A 13.4 toolkit, with its cuBLAS."""
    root = isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "13.4", math=False)
    cublas(root, 4)
    isolated.python = pip.python
    return isolated.write(BODY.format("LIBRARIES cublas"), files={"m.cpp": mocks.MODULE})


def with_wheel(pip, minor, torch_cuda, requires=(), headers=True):
    library = cublas(pip.site / "nvidia/cu13", minor, headers)
    pip.add_wheel("nvidia-cublas", f"13.{minor}.0.1", [library])
    pip.add_torch(cuda=torch_cuda, loads=[library]).add_wheel("torch", "2.5.1", requires=requires)
    return library


def words(fix):
    return " ".join(shlex.split(fix)[1:])


def test_a_leftover_wheel_that_torch_preloads_under_a_newer_toolkit(cuda134, pip):
    library = with_wheel(pip, 0, "13.4")
    result = cuda134.configure().fails("cublas headers", "are 13.4", "loads is 13.0", library)
    assert words(result.fix) == "-m pip uninstall -y nvidia-cublas"
    cuda134.configure("-DOPBUILDER_SKIP_CUDA_CHECK=ON").ok("a wheel that it does not require")


def test_a_wheel_older_than_torchs_pin(cuda134, pip):
    with_wheel(pip, 0, "13.4", [PIN])
    result = cuda134.configure().fails("loads is 13.0", "torch requires nvidia-cublas==13.4.0.1")
    assert words(result.fix) == "-m pip install nvidia-cublas==13.4.0.1"
    cuda134.write(BODY.format("")).configure().ok("Warning", "torch requires nvidia-cublas")


def test_torchs_own_older_library_gets_its_own_headers(cuda134, pip):
    with_wheel(pip, 0, "13.0", ["nvidia-cublas==13.0.0.1"])
    check = "#include <cublas_v2.h>\nstatic_assert(CUBLAS_VER_MINOR == 0);\n"
    write(cuda134.source / "m.cpp", check + mocks.MODULE)
    cuda134.configure().ok("using the cublas headers that came with its library (13.0)")
    cuda134.build().ok()
    part = cuda134.record["toolkit"]["components"]["cublas"]
    assert (part["header_version"], part["library_version"]) == ("13.0", "13.0")


def test_with_no_such_headers_a_failed_import_gets_the_cause(cuda134, pip):
    with_wheel(pip, 0, "13.0", ["nvidia-cublas==13.0.0.1"], headers=False)
    write(cuda134.source / "m.cpp", CALLS_NEWER)
    cuda134.configure().ok("Code that calls a newer function will not import")
    cuda134.build().fails("undefined symbol: cublasNewer", "Cause: ", "loads is 13.0")


def test_another_cudas_library_that_torch_also_loads_is_not_ours(cuda134, pip):
    own = with_wheel(pip, 4, "13.4", [PIN])
    other = mocks.library(pip.site / "nvidia/cublas/lib/libcublas.so.12")
    pip.add_wheel("nvidia-cublas-cu12", "12.9.1", [other]).add_torch(
        cuda="13.4", loads=[other, own]
    )
    pip.add_wheel("jax", "1.0", requires=["nvidia-cublas-cu12; extra == 'cuda12'"])
    assert "Warning" not in cuda134.configure().ok().output
    assert cuda134.record["toolkit"]["components"]["cublas"]["library"] == str(own)
    assert "It came with jax" in cuda134.record["findings"][0]["message"]


def test_a_library_that_nothing_loads_may_be_gone(cuda134, pip):
    library = with_wheel(pip, 4, "13.4", [PIN])
    spare = mocks.library(library.with_name("libnvblas.so.13"))
    pip.add_wheel("nvidia-cublas", "13.4.0.1", [library, spare])
    spare.unlink()
    cuda134.configure().ok("Warning", f"{spare} is gone")


def test_a_library_as_new_as_the_headers_is_no_skew(cuda134, pip):
    with_wheel(pip, 4, "13.4", [PIN])
    write(cuda134.source / "m.cpp", CALLS_NEWER)
    cuda134.configure().ok()
    cuda134.build().ok()
    assert cuda134.record["findings"] == []


@pytest.mark.parametrize("minor", [0, 5])
def test_a_copy_from_ld_library_path(cuda134, pip, folder, minor):
    own = with_wheel(pip, 4, "13.4", [PIN])
    user = mocks.library(
        pip.torch / "lib/libuser.so", "", own, f"-Wl,--enable-new-dtags,-rpath,{own.parent}"
    )
    pip.add_torch(cuda="13.4", loads=[user, own])
    other = cublas(folder / "module", minor)
    cuda134.env["LD_LIBRARY_PATH"] = f"/opt/mine:{other.parent}"
    if minor == 5:
        assert "Warning" not in cuda134.configure().ok().output
        assert [finding["severity"] for finding in cuda134.record["findings"]] == ["note"]
        return
    result = cuda134.configure().fails("loads is 13.0", f"LD_LIBRARY_PATH puts it before {own}")
    assert result.fix == "export LD_LIBRARY_PATH=/opt/mine"
    cuda134.env["LD_LIBRARY_PATH"] = "/opt/mine"
    cuda134.configure().ok()


@pytest.fixture
def nccl(pip):
    """Torch requires it through a package's extra, and does not load it at once."""
    library = mocks.library(pip.site / "nvidia/nccl/lib/libnccl.so.2")
    pip.add_wheel("nvidia-nccl-cu13", "2.28.9", [library])
    extras = ["nvidia-nccl-cu13>=2.28,<3; extra == 'nccl'", "nvidia-npp==13.*; extra == 'npp'"]
    pip.add_wheel("cuda-toolkit", "13.4.0", requires=extras)
    requires = ["cuda-toolkit[nccl]==13.4.0", "nvidia-only-on-windows; sys_platform == 'win32'"]
    requires.append("nvidia-nccl-cu13==1.0; python_version < '3.9'")
    pip.add_torch(cuda="13.4").add_wheel("torch", "2.5.1", requires=requires)
    return library


def test_a_wheel_that_another_has_overwritten(cuda134, pip, nccl):
    cuda134.configure().ok()
    pip.add_wheel("nvidia-nccl-cu12", "2.21.5", [write(nccl, "the other's")])
    result = cuda134.configure().fails(f"nvidia-nccl-cu12 has overwritten {nccl}")
    remove, install = map(words, result.fix.split(" && "))
    assert remove == "-m pip uninstall -y nvidia-nccl-cu13 nvidia-nccl-cu12"
    assert install == "-m pip install --force-reinstall --no-deps nvidia-nccl-cu13==2.28.9"


def test_a_wheel_whose_files_are_gone(cuda134, pip, nccl):
    cuda134.configure().ok()
    nccl.unlink()
    cuda134.configure().fails(f"its {nccl} is gone", "--force-reinstall")
    cuda134.write(BODY.format("")).configure().ok("Warning", "is gone")
    pip.add_torch(cuda="13.4", loads=[nccl])
    cuda134.configure().fails("`import torch` fails", "is gone", "nvidia-nccl-cu13==2.28.9")


def test_an_import_that_dies_in_silence_is_laid_to_the_leftover(cuda134, pip):
    with_wheel(pip, 0, "13.4")
    pip.add_torch(cuda="13.4", code="os._exit(127)")
    result = cuda134.configure().fails("exit status 127", "torch may load", "nvidia-cublas 13.0")
    assert words(result.fix) == "-m pip uninstall -y nvidia-cublas"


def test_harmless_leftovers_and_stripped_files_pass_in_silence(cuda134, pip, nccl):
    run("strip", nccl).ok()
    for name in ("cublas", "cufft"):
        library = mocks.library(pip.site / f"nvidia/{name}/lib/lib{name}.so.11")
        pip.add_wheel(f"nvidia-{name}-cu11", "11.1", [library])
    for name in ("curand", "dali-cuda130"):
        pip.add_wheel(
            f"nvidia-{name}", "1.0", [mocks.library(pip.site / f"nvidia/x/lib/lib{name}.so")]
        )
    pip.add_wheel("other-framework", "1.0", requires=["nvidia-cufft-cu11"])
    assert "nvidia-" not in cuda134.configure().ok().output
    (finding,) = cuda134.record["findings"]
    assert finding["severity"] == "note"
    assert words(finding["fix"]) == "-m pip uninstall -y nvidia-cublas-cu11"


def test_uv_gets_its_own_commands(cuda134, pip):
    with open(pip.prefix / "pyvenv.cfg", "a") as config:
        config.write("uv = 0.9.0\n")
    with_wheel(pip, 0, "13.4")
    fix = cuda134.configure().fails("loads is 13.0").fix
    assert shlex.split(fix) == [
        "uv",
        "pip",
        "uninstall",
        "--python",
        str(pip.python),
        "nvidia-cublas",
    ]
