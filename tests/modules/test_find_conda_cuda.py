"""Which toolkit is chosen, on mock layouts."""

import pytest
from support import mocks
from support.project import write

FIND = """
find_package(CondaCUDA {} REQUIRED COMPONENTS {})
show(CondaCUDA_ROOT_DIR)
show(CondaCUDA_VERSION)
show(CondaCUDA_cusparse_FOUND)
"""


def find(project, environment, *options, components="nvcc", version=""):
    project.python = environment and environment.python
    return project.write(FIND.format(version, components), "NONE").configure(*options)


def component(project, name):
    found = project.record["toolkit"]["components"][name]
    return {key: found[key] for key in ("include_dir", "library")}


def test_conda_layout_with_nothing_activated(isolated, conda):
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET)
    result = find(isolated, conda).ok()
    assert result.value("CondaCUDA_ROOT_DIR") == str(conda.prefix)
    assert result.value("CondaCUDA_VERSION") == "12.6.1"
    headers = conda.prefix / mocks.TARGET / "include"
    assert component(isolated, "cudart")["include_dir"] == str(headers)


def test_needs_neither_torch_nor_python(isolated, folder):
    prefix = mocks.toolkit(mocks.conda_prefix(folder / "env"), "12.4", mocks.TARGET)
    isolated.env["CONDA_PREFIX"] = prefix
    result = find(isolated, None, "-DPython3_EXECUTABLE=/no/python").ok()
    assert result.value("CondaCUDA_ROOT_DIR") == str(prefix)


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH", "CUDACXX", "PATH"])
def test_ambient_toolkit_comes_first_unless_it_does_not_fit(isolated, conda, folder, variable):
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET)
    for version, wins in (("12.6", True), ("13.0", False), ("12.2", False)):
        root = mocks.toolkit(folder / version, version)
        values = {"PATH": f"{root}/bin:/usr/bin", "CUDACXX": root / "bin/nvcc"}
        isolated.env[variable] = values.get(variable, root)
        result = find(isolated, conda, "--fresh").ok()
        assert result.value("CondaCUDA_ROOT_DIR") == str(root if wins else conda.prefix)
        assert (f"passing over {variable}" in result.output) != wins


def test_another_minor_version_gets_a_note(isolated, pip, folder):
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "12.2")
    find(isolated, pip.add_torch(cuda="12.6")).ok("12.2 is another minor version than torch's 12.6")


@pytest.mark.parametrize("spelling", [":{}", "/gone:{}:", "{}/bin", "{}/bin/nvcc"])
def test_a_malformed_cuda_home_is_understood_and_corrected(isolated, pip, folder, spelling):
    root = mocks.toolkit(folder / "cuda", "12.6")
    isolated.env["CUDA_HOME"] = spelling.format(root)
    result = find(isolated, pip.add_torch(cuda="12.6")).ok("is not one toolkit's folder")
    assert result.value("CondaCUDA_ROOT_DIR") == str(root)
    assert result.fix == f"export CUDA_HOME='{root}'"


@pytest.mark.parametrize("part", ["ptxas", "cuda-nvvm-tools"])
def test_a_compiler_of_mixed_releases_is_passed_over(isolated, pip, folder, part):
    mixed = isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "mixed", "12.6")
    if part == "ptxas":
        write(mixed / "bin/ptxas", "#!/bin/sh\necho release 12.4, V12.4.1", executable=True)
    else:
        write(mixed / "conda-meta/cuda-nvvm-tools-12.4.131-h0_1.json", "{}")
    find(isolated, pip.add_torch(cuda="12.6")).fails(f"nvcc is 12.6, but {part} is 12.4")
    whole = isolated.env["CUDA_PATH"] = mocks.toolkit(folder / "whole", "12.8")
    assert find(isolated, pip).ok("passing over CUDA_HOME").value("CondaCUDA_ROOT_DIR") == str(
        whole
    )


def test_another_major_is_refused_with_an_install_command(isolated, conda, folder):
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "13.0")
    result = find(isolated, conda.add_torch(cuda="12.6"))
    result.fails("no CUDA toolkit fits torch 2.5.1", "CUDA 13.0.1", "built with CUDA 12.6")
    assert result.fix.startswith(f"CONDA_OVERRIDE_CUDA=12.6 conda install -p '{conda.prefix}'")
    assert "cuda-version=12.6" in result.fix and "cuda-nvcc-impl" in result.fix
    assert isolated.record["problem"]["fix"] == result.fix


@pytest.mark.parametrize("as_variable", [True, False])
def test_the_major_check_can_be_overridden(isolated, pip, folder, as_variable):
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "13.0")
    if as_variable:
        isolated.env["OPBUILDER_SKIP_CUDA_CHECK"] = "1"
    else:
        isolated.options.append("-DOPBUILDER_SKIP_CUDA_CHECK=ON")
    find(isolated, pip.add_torch(cuda="12.6")).ok("using CUDA 13.0 with a torch built for 12.6")


@pytest.mark.parametrize("name", ["CUDAToolkit_ROOT", "CMAKE_CUDA_COMPILER"])
def test_a_choice_for_this_build_stands_or_is_refused(isolated, conda, folder, name):
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET)
    suffix = "/bin/nvcc" if name == "CMAKE_CUDA_COMPILER" else ""
    older, newer = mocks.toolkit(folder / "a", "12.2"), mocks.toolkit(folder / "b", "13.0")
    result = find(isolated, conda, f"-D{name}={older}{suffix}").ok()
    assert result.value("CondaCUDA_ROOT_DIR") == str(older)

    find(isolated, conda, f"-D{name}={folder}/gone{suffix}").fails(name, "does not exist")
    result = find(isolated, conda, f"-D{name}={newer}{suffix}", "--fresh")
    result.fails(f"chosen with {name} cannot be used", "built with CUDA 12.6")
    assert isolated.shell(result.fix).ok().value("CondaCUDA_ROOT_DIR") == str(conda.prefix)


def test_cuda_13_wheels(isolated, pip):
    root = mocks.toolkit(pip.add_torch(cuda="13.0").site / "nvidia/cu13", "13.0")
    (root / "include/cccl").mkdir()
    (root / "include/thrust").rename(root / "include/cccl/thrust")
    find(isolated, pip, components="nvcc cccl").ok()
    assert component(isolated, "cccl")["include_dir"] == str(root / "include/cccl")
    assert component(isolated, "cublas")["library"] == str(root / "lib/libcublas.so.12")


def test_compiler_wheels_that_disagree_get_one_command(isolated, pip):
    mocks.toolkit(pip.add_torch(cuda="13.0").site / "nvidia/cu13", "13.0")
    pip.add_wheel("nvidia-nvvm", "13.4.1")
    result = find(isolated, pip).fails("nvcc is 13.0, but nvidia-nvvm is 13.4")
    for wheel in ("cuda-nvcc", "nvvm", "cuda-crt"):
        assert f"'nvidia-{wheel}==13.0.*'" in result.fix


def test_nvcc_and_headers_must_agree(isolated, pip, folder):
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "12.6", headers="12.1")
    find(isolated, pip.add_torch(cuda="12.6")).fails("nvcc is 12.6, but its headers are 12.1")


def test_cuda_12_wheels_supply_the_libraries_and_missing_headers(isolated, pip, folder):
    wheels = pip.site / "nvidia"
    mocks.runtime_headers(wheels / "cuda_runtime/include", "12.4")
    write(wheels / "cusparse/include/cusparse.h", "")
    cudart = mocks.library(wheels / "cuda_runtime/lib/libcudart.so.12")
    cusparse = mocks.library(wheels / "cusparse/lib/libcusparse.so.12")
    system = isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "12.4", math=False)
    find(isolated, pip.add_torch(cuda="12.4", loads=[cudart])).ok()
    assert component(isolated, "cudart") == {
        "include_dir": str(system / "include"),
        "library": str(cudart),
    }
    assert component(isolated, "cusparse") == {
        "include_dir": str(wheels / "cusparse/include"),
        "library": str(cusparse),
    }


def test_cuda_12_has_no_nvcc_wheel_so_conda_is_offered(isolated, pip):
    mocks.runtime_headers(pip.site / "nvidia/cuda_runtime/include", "12.4")
    result = find(isolated, pip.add_torch(cuda="12.4")).fails("lacks", "nvcc")
    assert result.fix.startswith("conda create -n cuda12.4 -c conda-forge cuda-version=12.4")


def test_a_library_bundled_under_a_hashed_name_is_the_one_linked(isolated, pip, folder):
    bundled = mocks.library(pip.torch / "lib/libcudart-d0da41ae.so.11.0")
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "11.8")
    find(isolated, pip.add_torch(cuda="11.8", loads=[bundled])).ok()
    assert component(isolated, "cudart")["library"] == str(bundled)


def test_a_peer_lends_its_nvcc_but_no_library(isolated, conda):
    cudart = mocks.library(conda.prefix / "lib/libcudart.so.12")
    peer = mocks.toolkit(mocks.conda_prefix(conda.prefix.parent / "peer"), "12.6", mocks.TARGET)
    result = find(isolated, conda.add_torch(cuda="12.6", loads=[cudart])).ok()
    assert result.value("CondaCUDA_ROOT_DIR") == str(peer)
    assert result.value("CondaCUDA_cusparse_FOUND") == "FALSE"
    assert component(isolated, "cudart")["library"] == str(cudart)


def test_hpc_sdk_keeps_math_libraries_apart(isolated, pip, folder):
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "sdk/cuda/12.6", "12.6", math=False)
    write(folder / "sdk/math_libs/12.6/include/cusparse.h", "")
    mocks.library(folder / "sdk/math_libs/12.6/lib64/libcusparse.so.12")
    assert find(isolated, pip).ok().value("CondaCUDA_cusparse_FOUND") == "TRUE"


def test_a_link_to_nvcc_leads_to_its_toolkit(isolated, pip, folder):
    root = mocks.toolkit(folder / "cuda", "12.6")
    (folder / "bin").mkdir()
    (folder / "bin/nvcc").symlink_to(root / "bin/nvcc")
    isolated.env["PATH"] = f"{folder}/bin:/usr/bin"
    assert find(isolated, pip).ok().value("CondaCUDA_ROOT_DIR") == str(root)


def test_a_requested_version_filters_the_search(isolated, conda, folder):
    isolated.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "13.0")
    mocks.toolkit(conda.prefix, "12.4", mocks.TARGET)
    assert find(isolated, conda, version="12...<13").ok().value("CondaCUDA_VERSION") == "12.4.1"
    find(isolated, conda, version="14").fails("not the requested version 14")


def test_missing_and_unknown_components(isolated, conda):
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET, math=False)
    result = find(isolated, conda, components="nvcc cublas cusparse").fails(
        "lacks cublas, cusparse"
    )
    assert result.fix.endswith("cuda-version=12.6 libcublas-dev libcusparse-dev")
    find(isolated, conda, components="cublass").fails("unknown component 'cublass'")


def test_quiet_and_not_required(isolated, pip):
    isolated.python = pip.python
    isolated.write("find_package(CondaCUDA QUIET)\nshow(CondaCUDA_FOUND)", "NONE")
    result = isolated.configure().ok()
    assert result.value("CondaCUDA_FOUND") == "FALSE"
    assert "OpBuilder" not in result.output
