"""GPU architectures, with a real nvcc."""

import re

import pytest
from support import mocks

FILES = {"m.cpp": mocks.MODULE, "a.cu": "", "b.cu": ""}
FIND = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
BF16 = "-DOPBUILDER_CUDA_BF16=1"


def configure(project, arguments="", *options, after=""):
    body = f"{FIND}add_torch_extension(m SOURCES m.cpp a.cu {arguments})\n{after}"
    return project.write(body, files=FILES).configure(*options)


def codes(project, source="a.cu", target=""):
    return " ".join(re.findall(r",code=(\w+)", " ".join(project.flags(source, target))))


SPELLINGS = {
    "8.0": "sm_80",
    "8.0+PTX": "sm_80 compute_80",
    '"7.5  8.6,9.0a"': "sm_75 sm_86 sm_90a",
    "9.0 9.0a 9.0": "sm_90 sm_90a",
    '"8.6(8.0)+PTX"': "sm_86 compute_80",
    "86": "sm_86 compute_86",
    "80-real 90-virtual": "sm_80 compute_90",
    "sm_89 compute_89": "sm_89 compute_89",
    "Ampere": "sm_80 sm_86 compute_86",
    "Ampere+Tegra Hopper+PTX": "sm_87 sm_90 compute_90",
    "Common": "sm_80 sm_86 sm_90 compute_90",
    "Auto": "sm_80 sm_86 sm_90 compute_90",
}


def test_every_spelling(cuda):
    calls = [
        f"add_torch_library(t{index}_ STATIC SOURCES a.cu CUDA_ARCHITECTURES {text})"
        for index, text in enumerate([*SPELLINGS, "all", "all-major"])
    ]
    cuda.write(FIND + "\n".join(calls), files=FILES).configure().ok()
    *found, every, major = [codes(cuda, target=f"t{index}_") for index in range(len(calls))]
    assert dict(zip(SPELLINGS, found, strict=True)) == SPELLINGS
    assert "sm_80 sm_86" in every and every.count("compute_") == 1
    assert "sm_80 sm_90" in major and major.count("compute_") == 1


def test_order_of_precedence(cuda, folder):
    configure(cuda).ok("from torch's list", "compiled for 3 architectures")
    assert codes(cuda) == "sm_80 sm_86 sm_90 compute_90"

    del cuda.env["CUDA_VISIBLE_DEVICES"]
    cuda.env["PATH"] = mocks.gpus(folder, "8.9", "8.0", "8.9")
    if "the visible GPUs" in configure(cuda).ok().output and "sm_89" not in codes(cuda):
        pytest.skip("this machine's own GPU answers before the mock nvidia-smi")
    assert codes(cuda) == "sm_80 sm_89 compute_89"

    cuda.env["TORCH_CUDA_ARCH_LIST"] = "7.5"
    configure(cuda).ok("from TORCH_CUDA_ARCH_LIST")
    assert codes(cuda) == "sm_75"
    del cuda.env["TORCH_CUDA_ARCH_LIST"]
    configure(cuda).ok("from TORCH_CUDA_ARCH_LIST")

    cuda.env["CUDAARCHS"] = "86-real"
    configure(cuda).ok()
    assert codes(cuda) == "sm_86"
    configure(cuda, "", "-DCMAKE_CUDA_ARCHITECTURES=8.7").ok()
    assert codes(cuda) == "sm_87"
    configure(cuda, "CUDA_ARCHITECTURES 9.0").ok()
    assert codes(cuda) == "sm_90"
    configure(cuda, after="set_property(TARGET m PROPERTY CUDA_ARCHITECTURES 89-real)").ok()
    assert codes(cuda) == "sm_89"


def test_cmakes_own_default_is_not_taken_for_a_choice(cuda, real_toolkit):
    cuda.env.update(TORCH_CUDA_ARCH_LIST="9.0", CUDACXX=f"{real_toolkit[0]}/bin/nvcc")
    cuda.write(FIND + "add_torch_extension(m SOURCES m.cpp a.cu)", "CXX CUDA", FILES)
    cuda.configure().ok()
    assert codes(cuda) == "sm_90"


@pytest.mark.parametrize(
    ("arguments", "after"),
    [
        ("CUDA_OPTIONS -gencode arch=compute_75,code=sm_75", ""),
        (
            "",
            "target_compile_options(m PRIVATE $<1:-gencode=arch=compute_75,code=sm_75>)",
        ),
        ("", 'string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_75,code=sm_75")'),
    ],
)
def test_a_users_gencode_replaces_torchs_list(cuda, arguments, after):
    configure(cuda, arguments, after=after).ok("its own flags take the place of torch's list")
    assert codes(cuda) == "sm_75"
    assert BF16 not in cuda.flags("a.cu")


def test_per_source_architectures_and_the_bf16_definition(cuda):
    after = """
    opbuilder_target_sources(m SOURCES b.cu CUDA_ARCHITECTURES 9.0a)
    add_torch_library(other STATIC SOURCES m.cpp b.cu CUDA_ARCHITECTURES 8.0)
    """
    configure(cuda, "CUDA_ARCHITECTURES 7.5 8.0", after=after).ok()
    assert codes(cuda) == "sm_75 sm_80"
    assert codes(cuda, "b.cu", "m.dir") == "sm_90a"
    assert codes(cuda, "b.cu", "other.dir") == "sm_80"
    assert BF16 in cuda.flags("b.cu", "m.dir") and BF16 in cuda.flags("m.cpp", "other.dir")
    assert BF16 not in cuda.flags("a.cu") and BF16 not in cuda.flags("m.cpp", "m.dir")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fermi", "unknown CUDA architecture 'Fermi'"),
        ("8.0+SASS", "unknown CUDA architecture '8.0+SASS'"),
        ("3.0", "cannot compile for the architecture '3.0'"),
        ("8.0a", "cannot compile for the architecture '8.0a'"),
        ("native", "no GPU is visible"),
    ],
)
def test_bad_architectures_are_refused_with_the_valid_ones(cuda, text, message):
    configure(cuda, f"CUDA_ARCHITECTURES {text}").fails(message, " 8.0 8.6 ", "Fix: ")
    cuda.env["TORCH_CUDA_ARCH_LIST"] = text
    configure(cuda).fails(message, "TORCH_CUDA_ARCH_LIST")


@pytest.mark.parametrize(
    ("text", "releases"), [("3.5", "11.8 or older"), ("10.7", "13.4 or later")]
)
def test_a_refused_architecture_names_the_releases_that_have_it(cuda, real_toolkit, text, releases):
    result = configure(cuda, f"CUDA_ARCHITECTURES {text}")
    if result.status == 0:
        pytest.skip(f"nvcc {real_toolkit[1]} has {text}")
    result.fails(f"'{text}'", f"That needs CUDA {releases}")


@pytest.mark.parametrize(
    ("architectures", "driver", "message"),
    [
        ("8.0+PTX", "11.4", "which its driver for CUDA 11.4 cannot compile"),
        ("8.0+PTX", "99.0", None),
        ("9.0a", "11.4", None),
        ("8.0 8.9", "99.0", "will not run on this machine's GPU with sm_90"),
    ],
)
def test_code_that_the_local_gpu_cannot_run(cuda, folder, architectures, driver, message):
    del cuda.env["CUDA_VISIBLE_DEVICES"]
    cuda.env["PATH"] = mocks.gpus(folder / "bin", "9.0", driver=driver)
    result = configure(cuda, f"CUDA_ARCHITECTURES {architectures}").ok()
    if cuda.record["gpus"]["capabilities"] != ["9.0"]:
        pytest.skip("a real GPU hides the mock one")
    if message:
        assert "TORCH_CUDA_ARCH_LIST=9.0" in result.ok(message).fix
    else:
        assert cuda.record["findings"] == []
