"""What a refusal says to install, on mocks. tests/fixes has the real tools solve these commands."""

import json
import shlex
import shutil

import pytest
from support import mocks, sdks
from support.project import write

FIND = "find_package(OpBuilder REQUIRED)"
FIND_CUDA = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)"
PYTORCH = "https://download.pytorch.org/whl"


def fix_for_components(project, components):
    project.write(f"find_package(CondaCUDA REQUIRED COMPONENTS {components})", "NONE")
    return shlex.split(project.configure("--fresh").fails("no CUDA toolkit fits").fix)


@pytest.mark.parametrize("cuda", ["12.0", "12.1"])
def test_before_cuda_12_2_nvcc_has_crt_and_nvvm_inside(isolated, conda, cuda):
    isolated.python = conda.add_torch(cuda=cuda).python
    words = fix_for_components(isolated, "crt nvvm")
    assert "cuda-nvcc-impl" in words and not {"cuda-crt", "cuda-nvvm-impl"} & set(words)


@pytest.mark.parametrize(("cuda", "package"), [("12.2", "cuda-nvcc-impl"), ("12.4", "cuda-crt")])
def test_crt_is_asked_for_by_name_from_cuda_12_4(isolated, conda, cuda, package):
    isolated.python = conda.add_torch(cuda=cuda).python
    assert {"cuda-crt", "cuda-nvcc-impl"} & set(fix_for_components(isolated, "crt")) == {package}


def test_provision_asks_for_no_package_that_nvcc_brings(project, pip, folder):
    project.python = pip.add_torch(cuda="98.1").python
    result = project.opbuilder("provision", "--dry-run").ok("cuda-nvcc-impl")
    assert "cuda-crt" not in result.output


def test_a_wheel_with_numbers_of_its_own_comes_through_cuda_toolkit(isolated, pip):
    isolated.python = pip.add_torch(cuda="13.4").python
    assert fix_for_components(isolated, "nvcc cccl")[-1] == "cuda-toolkit[cccl]==13.4.*"


def test_a_wheel_that_torch_requires_keeps_its_version(isolated, pip):
    isolated.python = pip.add_torch(cuda="13.2").python
    pip.add_wheel("torch", "2.5.1", requires=["nvidia-cublas==13.4.3.11"])
    words = fix_for_components(isolated, "cublas curand")
    assert words[-2:] == ["nvidia-cublas==13.4.3.11", "cuda-toolkit[curand]==13.2.*"]


def test_a_component_that_has_no_wheel_yet_or_does_not_exist_yet(isolated, pip):
    isolated.python = pip.add_torch(cuda="12.1").python
    assert "libcufile-dev" in fix_for_components(isolated, "cufile")
    pip.add_torch(cuda="11.8")
    assert "CUDA 12.0 or later" in " ".join(fix_for_components(isolated, "nvJitLink"))


def fix_for_damage(project, environment):
    project.python = environment.python
    shutil.rmtree(environment.prefix / "include/ATen", ignore_errors=True)
    shutil.rmtree(environment.torch / "include", ignore_errors=True)
    return project.write(FIND, "NONE").configure().fails("ATen.h is missing").fix


@pytest.mark.parametrize(
    ("version", "index"),
    [
        ("2.5.1+rocm6.2.4", f"{PYTORCH}/rocm6.2.4"),
        ("2.10.0.dev20251101+cu128", f"{PYTORCH}/nightly/cu128"),
        ("2.9.1+rocm7.10.0", "https://repo.amd.com/rocm/whl/gfx94X-dcgpu"),
        ("2.8.0+rocm7.0.2.lw", None),
        ("2.9.0a0+nv25.10", None),
        ("2.10.0a0+git1234567", None),
        ("2.10.0.dev20251101", None),
    ],
)
def test_a_damaged_torch_is_never_replaced_by_another_build(project, pip, version, index):
    pip.add_torch(version).add_wheel("torch", version)
    pip.add_wheel("rocm-sdk-libraries-gfx94x-dcgpu", "7.10.0")
    fix = fix_for_damage(project, pip)
    if index:
        assert fix.endswith(f"--force-reinstall torch=={version} --index-url {index}")
    else:
        assert fix.startswith(f"install torch {version} again from where it came")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://maker.example/torch-2.5.1.whl", "--no-deps https://maker.example/torch-2.5.1"),
        ("https://me:s3cret@maker.example/torch-2.5.1.whl", "from where it came"),
        ("file:///src/pytorch", "from where it came"),
    ],
)
def test_a_damaged_torch_that_came_from_no_index(project, pip, url, expected):
    pip.add_torch().add_wheel("torch", "2.5.1")
    write(pip.site / "torch-2.5.1.dist-info/direct_url.json", json.dumps({"url": url}))
    fix = fix_for_damage(project, pip)
    assert expected in fix and "s3cret" not in fix


def test_a_damaged_conda_torch_keeps_its_build_and_channel(project, conda):
    record = {"version": "2.5.1", "build": "py3.11_cuda12.4_0"}
    record["channel"] = "https://conda.example/t/s3cret/pytorch/linux-64"
    write(conda.add_torch().prefix / "conda-meta/pytorch-2.5.1-0.json", json.dumps(record))
    assert fix_for_damage(project, conda).endswith("-c pytorch pytorch=2.5.1=py3.11_cuda12.4_0")


def test_a_cuda_torch_for_conda_is_solved_as_if_there_were_a_driver(project, conda):
    project.python = conda.add_torch().python
    fix = project.write(FIND_CUDA, "NONE").configure().fails("built without it").fix
    assert fix.startswith("CONDA_OVERRIDE_CUDA=12.9 conda install")


def test_a_cuda_torch_for_windows_is_not_pypis(project, pip):
    project.python = pip.add_torch("2.8.0+cpu").python
    project.write(FIND_CUDA, "NONE")
    fix = project.configure("-DCMAKE_SYSTEM_NAME=Windows").fails("built without it").fix
    assert fix.endswith(f"torch==2.8.0 --index-url {PYTORCH}/cu128")


def test_optional_cuda_is_advised_only_where_it_would_help(cpu):
    cpu.write(FIND_CUDA, "NONE").configure().fails("OPTIONAL_COMPONENTS CUDA")
    cpu.write(FIND_CUDA.replace("COMPONENTS", "OPTIONAL_COMPONENTS"), "NONE")
    assert "OPTIONAL_COMPONENTS" not in cpu.configure().ok("built without it").output
    cpu.env["FORCE_CUDA"] = 1
    assert "OPTIONAL_COMPONENTS" not in cpu.configure().fails("built without it").output


@pytest.mark.parametrize(
    "environments",
    [
        '[environments]\ntrain = ["gpu", "test"]',
        "[tool.pixi.environments]\r\nlint = ['x']\r\ntrain = { features = [ 'gpu' ] }",
        '[environments.train]\nsolve-group = "a"\nfeatures = [\n  "gpu",\n]',
    ],
)
def test_a_pixi_environment_is_changed_through_its_manifest(isolated, folder, environments):
    manifest = write(folder / "work/pixi.toml", environments)
    pixi = mocks.Environment(folder / "work/.pixi/envs/train", conda=True).add_torch(cuda="12.6")
    write(pixi.prefix / "conda-meta/pixi", json.dumps({"manifest_path": str(manifest)}))
    isolated.python = pixi.python
    words = fix_for_components(isolated, "nvcc")
    assert words[1:7] == ["pixi", "add", "--manifest-path", str(manifest), "--feature", "gpu"]
    assert words[-2:] == ["--environment", "train"]
    assert "pixi reinstall" in fix_for_damage(isolated, pixi)


@pytest.mark.parametrize(
    ("version", "index"),
    [
        ("2.12.0+rocm7.14.0", "https://repo.amd.com/rocm/whl-multi-arch"),
        ("2.14.1+rocm7.14", f"{PYTORCH}/rocm7.14"),
    ],
)
def test_amds_wheels_are_completed_with_their_own(project, pip, version, index):
    project.python = mocks.other_makers_torch(pip, version, hip="7.14.1")
    sdks.rocm(pip.site / "_rocm_sdk_core", "7.14")
    pip.add_wheel("torch", version).add_wheel("rocm-sdk-core", "7.14.0")
    pip.add_wheel("rocm-sdk-libraries", "7.14.0")
    script = write(pip.prefix / "bin/rocm-sdk", "")
    body = f"{FIND_CUDA}\nadd_torch_library(m SHARED SOURCES m.cpp LIBRARIES cublas)"
    project.env["PYTORCH_ROCM_ARCH"] = "gfx90a"
    fix = project.write(body, files={"m.cpp": ""}).configure().fails("lacks cublas").fix
    assert fix.endswith(f"'rocm[devel]==7.14.0' --index-url {index} && '{script}' init")
