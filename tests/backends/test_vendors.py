"""CoreX, with a stand-in SDK, and the makers that are refused."""

import shutil

import pytest
from support import mocks, sdks
from support.jit import Jit
from support.project import ROOT, dynamic, write

BODY = """
find_package(OpBuilder REQUIRED COMPONENTS CUDA)
add_torch_extension(m SOURCES m.cpp k.cu CUDA_OPTIONS -Xcompiler=-DONE,-DTWO --expt-extended-lambda)
"""
FILES = {
    "m.cpp": "const char* name();\n#define VALUE name()" + mocks.MODULE,
    "k.cu": """
        #include <cuda_runtime_api.h>
        static_assert(ONE && TWO && __ILUVATAR__ && OPBUILDER_WARP_SIZE == 64);
        static_assert(!_GLIBCXX_USE_CXX11_ABI && CUDART_VERSION == 10020);
        extern "C" int cudaGetLastError();
        const char* name() { return cudaGetLastError() == 42 ? "from the SDK" : "not"; }
        """,
}


@pytest.fixture
def corex(project, pip, folder):
    project.python = mocks.other_makers_torch(pip, "2.1.0+corex.3.2.3", cuda="10.2", abi=False)
    project.env["COREX_ROOT"] = sdks.corex(folder / "corex-3.2.3")
    return project.write(BODY, files=FILES)


def test_the_same_project_builds(corex):
    corex.configure().ok("CoreX 10.2")
    corex.build().ok()
    corex.execute("import m; print(m.value())").ok("from the SDK")
    root = corex.env["COREX_ROOT"]
    assert str(root / "lib64") in dynamic(corex.module(), "RPATH")
    assert {"cuda", "--cuda-gpu-arch=ivcore10", f"--cuda-path={root}"} <= set(corex.flags("k.cu"))


def test_a_newer_generation_with_the_toolchain_file(corex):
    root = sdks.corex(corex.env["COREX_ROOT"], "ivcore cuda")
    corex.write(BODY, "CXX CUDA").configure("--toolchain", ROOT / "toolchains/corex.cmake").ok()
    assert {"ivcore", "--cuda-gpu-arch=ivcore11"} <= set(corex.flags("k.cu"))
    corex.build().ok()
    write(root / "bin/ixsmi", "#!/bin/sh\necho 'GPU 0: Iluvatar BI-V100 (UUID: 1)'", True)
    corex.configure().ok("ivcore10 (from the visible GPUs)")


def test_the_jit_loader_and_doctor(corex, folder):
    corex.opbuilder("doctor").ok("the old C++ ABI", "your extensions: CPU and CoreX")
    jit = Jit(folder, corex.python)
    jit.env["COREX_ROOT"] = corex.env["COREX_ROOT"]
    sources = [str(corex.source / name) for name in FILES]
    code = f"print(opbuilder.load('m', {sources}, extra_cuda_cflags=['-DONE', '-DTWO']).value())"
    jit.run(code).ok("from the SDK")


def test_a_missing_or_unfit_sdk_is_refused(corex, folder):
    corex.env["COREX_ROOT"] = folder / "nothing"
    corex.configure().fails("no CoreX SDK fits", "does not exist", "/usr/local/corex", "COREX_ROOT")
    corex.env["COREX_ROOT"] = sdks.corex(folder / "corex-4.4.0")
    corex.configure().fails("torch was built with CoreX 3")
    corex.env["COREX_ROOT"] = sdks.corex(folder / "corex", runtime="12.0")
    corex.configure().fails("torch was built with CUDA 10.2")
    (sdks.corex(folder / "corex") / "bin/clang++").unlink()
    corex.configure().fails("no Clang compiles for CoreX", "Fix: install the CoreX SDK")


@pytest.mark.parametrize(("name", "label"), [("rocm", "ROCm"), ("corex", "CoreX")])
def test_a_toolchain_file_needs_its_own_torch(cpu, name, label):
    result = cpu.write("").configure("--toolchain", ROOT / f"toolchains/{name}.cmake")
    result.fails(f"was not built for {label}", "Fix: ")


def test_an_unknown_back_end_is_refused(cpu):
    cpu.write("find_package(OpBuilder REQUIRED)")
    cpu.configure("-DOPBUILDER_BACKEND=tpu").fails("no back end", "nvcc, clang, xpu, corex, rocm")


def test_another_vendor_is_one_data_file(corex, pip, folder):
    for name in ("cmake", "modules", "python"):
        shutil.copytree(ROOT / name, folder / "copy" / name)
    write(
        folder / "copy/cmake/detail/backends/sdk/vendors/acme.cmake",
        """
        _opbuilder_entry(backend acme LABEL Acme TORCH acme STEPS sdk RUNTIME cuda
          VARIABLES ACME_ROOT INCLUDE include LIB lib64 COMPILERS bin/clang++
          LANGUAGES cuda=ivcore30 DEVICE_DEFINITIONS __ILUVATAR__ WARP_SIZES .=64
          ARCHITECTURE "ivcore[0-9]+" --cuda-gpu-arch= ARCHITECTURE_VARIABLES ACME_ARCH)
        """,
    )
    mocks.other_makers_torch(pip, "2.1.0+acme", cuda="10.1", abi=False)
    corex.env["ACME_ROOT"] = corex.env.pop("COREX_ROOT")
    corex.configure(f"-DOpBuilder_DIR={folder}/copy/cmake").ok("Acme", "ivcore30")
    corex.build().ok()


@pytest.mark.parametrize(
    ("version", "fields", "label"),
    [("2.5.0", {"musa": "4.0"}, "MUSA"), ("2.6.0+metax3.0", {"cuda": "11.6"}, "MACA")],
)
def test_an_unsupported_back_end_builds_cpu_code_alone(project, pip, version, fields, label):
    project.python = mocks.other_makers_torch(pip, version, **fields)
    files = {"m.cpp": mocks.MODULE, "k.cu": "", "k.sycl": ""}
    project.write(BODY, files=files).configure().fails(label, "device code", "Fix: ")
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp k.sycl)"
    project.write(body).configure().fails("k.sycl", label)
    project.write(BODY.replace("COMPONENTS", "OPTIONAL_COMPONENTS")).configure().ok(label)
    project.build().ok()
    project.execute("import m; print(m.value())").ok("default")
    project.opbuilder("doctor").ok(label, "your extensions: CPU only")


def test_a_hip_file_needs_a_hip_torch(cpu):
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES k.hip)"
    cpu.write(body, files={"k.hip": ""}).configure().fails("was not built for HIP")
