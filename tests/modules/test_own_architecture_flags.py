"""A target's own -gencode and -arch flags do not displace the architectures that were chosen."""

from support import mocks
from support.device_code import KERNEL, NEEDS_HOPPER, codes
from support.jit import Jit
from support.project import write

FIND = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
FILES = {"m.cpp": mocks.MODULE, "k.cu": KERNEL, "hopper.cu": NEEDS_HOPPER}
BF16 = "-DOPBUILDER_CUDA_BF16=1"


def test_they_are_completed_also_for_the_device_link(cuda):
    body = """
    add_torch_extension(m SOURCES m.cpp k.cu SEPARABLE_COMPILATION
      CUDA_OPTIONS -gencode arch=compute_90,code=sm_90)
    """
    cuda.write(FIND + body, files=FILES).configure("-DCMAKE_CUDA_ARCHITECTURES=75-real").ok()
    assert BF16 not in cuda.flags("k.cu")
    assert "nvlink warning" not in cuda.build().ok().output
    assert codes(cuda.module()) == "sm_75 sm_90"


def test_one_whose_condition_does_not_hold(cuda):
    body = "add_torch_extension(m SOURCES m.cpp k.cu CUDA_OPTIONS $<$<CONFIG:Debug>:-arch=sm_90>)"
    cuda.env["TORCH_CUDA_ARCH_LIST"] = "9.0"
    cuda.write(FIND + body, files=FILES).configure().ok()
    cuda.build().ok()
    assert codes(cuda.module()) == "sm_90"


def test_a_source_keeps_its_own_list(cuda):
    body = """
    add_torch_extension(m SOURCES m.cpp k.cu CUDA_OPTIONS -gencode arch=compute_90a,code=sm_90a)
    opbuilder_target_sources(m SOURCES hopper.cu CUDA_ARCHITECTURES 9.0a)
    """
    cuda.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    cuda.write(FIND + body, files=FILES).configure().ok()
    cuda.build().ok()
    cuda.opbuilder("explain", cuda.module()).ok("sm_80")


def test_a_subprojects_library_with_its_own_list(cuda):
    body = """
    add_library(vendored STATIC k.cu)
    set_target_properties(vendored PROPERTIES
      CUDA_ARCHITECTURES 75-real CUDA_SEPARABLE_COMPILATION ON POSITION_INDEPENDENT_CODE ON)
    add_library(vendored::vendored ALIAS vendored)
    add_torch_extension(m SOURCES m.cpp calls.cu LIBRARIES vendored::vendored)
    """
    calls = "__global__ void kernel(int*);\nvoid launch() { kernel<<<1, 1>>>(nullptr); }"
    cuda.env["TORCH_CUDA_ARCH_LIST"] = "9.0"
    cuda.write(FIND + body, files={**FILES, "calls.cu": calls}).configure().ok()
    assert "nvlink warning" not in cuda.build().ok().output
    assert codes(cuda.module()) == "sm_90"


def test_the_jit_loader(folder, cuda_environment, real_toolkit):
    jit = Jit(folder, cuda_environment.python)
    jit.env.update(CUDA_HOME=real_toolkit[0], CUDA_VISIBLE_DEVICES="", TORCH_CUDA_ARCH_LIST="8.0")
    sources = [str(jit.source), str(write(folder / "src/k.cu", NEEDS_HOPPER))]
    flags = ["-gencode=arch=compute_90a,code=sm_90a"]
    load = f"opbuilder.load('m', {sources}, extra_cuda_cflags={flags})"
    jit.run(load).fails("not with the chosen sm_80", "Fix: set TORCH_CUDA_ARCH_LIST to '9.0a'")

    write(folder / "src/k.cu", KERNEL)
    path = jit.run(f"print({load}.__file__)").ok().output.splitlines()[-1]
    assert codes(path) == "sm_80 sm_90a"
