"""Which host compiler is chosen, on mock layouts."""

import pytest
from support import mocks
from support.project import write

SELECT = """
include(SelectHostCompiler)
opbuilder_select_host_compiler(HOST {})
show(HOST)
show(HOST_VERSION)
show(HOST_NVCC_FLAGS)
"""


@pytest.fixture
def drifted(isolated, conda):
    """GCC 14 beside an nvcc that accepts up to 13."""
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET, max_gcc=13)
    mocks.compiler(conda.prefix / "bin" / mocks.CONDA_CXX, 14)
    isolated.python = conda.python
    return isolated.write(SELECT.format(""), "NONE")


def in_peer(conda, name, major, **options):
    prefix = mocks.conda_prefix(conda.prefix.parent / name)
    return mocks.compiler(prefix / "bin" / mocks.CONDA_CXX, major, **options)


def rejected(project):
    rows = project.record["host_compiler"]["candidates"]
    return {row["version"]: row["rejected"] for row in rows if row["rejected"]}


def test_borrows_from_a_peer_and_says_why_others_lost(drifted, conda):
    in_peer(conda, "z-old", 8)
    in_peer(conda, "y-clang", 18, clang=True)
    in_peer(conda, "x-runtime", 13, libstdcxx=40)
    fitting = in_peer(conda, "a-fits", 11)
    result = drifted.configure().ok("(from a neighbouring conda environment)")
    assert (result.value("HOST"), result.value("HOST_VERSION")) == (str(fitting), "11.1")
    verdicts = rejected(drifted)
    assert verdicts.pop("GCC 13.1").startswith("needs GLIBCXX_3.4.59")
    assert verdicts == {
        "GCC 14.1": "too new for nvcc",
        "GCC 8.1": "too old for torch",
        "Clang 18.1": "too new for nvcc",
    }


def test_the_limit_comes_from_the_toolkits_header(drifted, conda):
    mocks.toolkit(conda.prefix, "12.6", mocks.TARGET, max_gcc=14)
    in_peer(conda, "peer", 11)
    assert drifted.configure().ok().value("HOST_VERSION") == "14.1"


def test_peers_come_before_condas_list(drifted, conda, folder):
    listed = mocks.conda_prefix(folder / "elsewhere")
    mocks.compiler(listed / "bin/g++", 12)
    write(drifted.env["HOME"] / ".conda/environments.txt", f"{folder}/gone\n{listed}\n")
    assert (
        drifted.configure().ok("(from conda's list of environments)").value("HOST_VERSION")
        == "12.1"
    )
    in_peer(conda, "peer", 11)
    assert drifted.configure("--fresh").ok().value("HOST_VERSION") == "11.1"


@pytest.mark.parametrize(
    ("variable", "form"),
    [
        ("CUDAHOSTCXX", "{}"),
        ("CXX", "ccache '{}'"),
        ("NVCC_PREPEND_FLAGS", '-lineinfo -ccbin="{}"'),
        ("NVCC_APPEND_FLAGS", '--compiler-bindir "{}" -lineinfo'),
    ],
)
def test_ambient_compiler_comes_first_unless_it_does_not_fit(
    drifted, conda, folder, variable, form
):
    in_peer(conda, "peer", 11)
    drifted.env[variable] = form.format(mocks.compiler(folder / "g++-12", 12))
    assert drifted.configure().ok(f"(from {variable})").value("HOST_VERSION") == "12.1"
    drifted.env[variable] = form.format(mocks.compiler(folder / "g++-15", 15))
    result = drifted.configure("--fresh").ok(f"passing over {variable}", "too new for nvcc")
    assert result.value("HOST_VERSION") == "11.1"


def test_a_launcher_that_poses_as_the_compiler_is_seen_through(drifted, folder):
    ccache = write(folder / "ccache", "#!/bin/sh\nexit 1", executable=True)
    (folder / "links").mkdir()
    (folder / "links/g++").symlink_to(ccache)
    real = mocks.compiler(folder / "bin/g++", 12)
    drifted.env["PATH"] = f"{folder}/links:{folder}/bin:/usr/bin"
    assert drifted.configure().ok().value("HOST") == str(real)


def test_a_real_compile_has_the_last_word(drifted, conda):
    broken = in_peer(conda, "b", 12)
    write(broken.with_name(broken.name + ".broken"), "trial\nmath.h(12): error: cospi clashes")
    in_peer(conda, "a", 11)
    assert drifted.configure().ok().value("HOST_VERSION") == "11.1"
    assert rejected(drifted)["GCC 12.1"] == "fails with nvcc: math.h(12): error: cospi clashes"


def test_a_pair_that_fails_only_on_pybind11_serves_with_a_warning(drifted, conda):
    picky = in_peer(conda, "b", 12)
    write(picky.with_name(picky.name + ".broken"), "PYBIND11\npybind11/cast.h:45:1: error: no")
    result = drifted.configure().ok("cannot compile torch's pybind11")
    assert (result.value("HOST"), result.value("HOST_NVCC_FLAGS")) == (str(picky), "")


def test_an_unsupported_compiler_is_the_last_resort(drifted):
    result = drifted.configure().ok("Warning", "Using GCC 14.1", "gxx_linux-")
    assert result.value("HOST_NVCC_FLAGS") == "-allow-unsupported-compiler"


def test_an_unsupported_compiler_must_compile_torchs_headers(drifted, conda):
    write(conda.prefix / "bin" / f"{mocks.CONDA_CXX}.broken", "TENSOR\nTensor.h(1): error: no")
    drifted.configure().fails("too new for nvcc, and fails anyway: Tensor.h(1): error: no")


def test_refusal_names_both_bounds_every_candidate_and_the_fix(drifted, conda):
    in_peer(conda, "old", 8)
    result = drifted.configure("-DOPBUILDER_ALLOW_UNSUPPORTED_COMPILER=OFF").fails(
        "no host compiler fits nvcc 12.6, which accepts GCC 6 to 13 (torch 2.5.1 needs 9 or later)",
        "GCC 14.1   too new for nvcc",
        "GCC 8.1    too old for torch",
    )
    assert result.fix.startswith("conda create -n gcc1")


def test_a_choice_for_this_build_stands_or_is_refused(drifted, conda, folder):
    in_peer(conda, "peer", 11)
    drifted.env["CUDAHOSTCXX"] = mocks.compiler(folder / "g++-13", 13)
    chosen = mocks.compiler(folder / "g++-10", 10)
    assert drifted.configure(f"-DCMAKE_CUDA_HOST_COMPILER={chosen}").ok().value("HOST") == str(
        chosen
    )

    result = drifted.configure(f"-DCMAKE_CUDA_HOST_COMPILER={mocks.compiler(folder / 'g++-7', 7)}")
    result.fails("the compiler in CMAKE_CUDA_HOST_COMPILER does not fit", "too old for torch")
    assert drifted.shell(result.fix).ok().value("HOST_VERSION") == "13.1"


def test_two_choices_that_conflict_are_refused(drifted, folder):
    first, second = mocks.compiler(folder / "a", 11), mocks.compiler(folder / "b", 12)
    options = f"-DCMAKE_CUDA_HOST_COMPILER={first}", f'-DCMAKE_CUDA_FLAGS=-ccbin "{second}"'
    drifted.configure(*options).fails("two host compilers were chosen")


def test_with_a_given_nvcc_and_no_torch(isolated, pip, folder):
    nvcc = mocks.toolkit(folder / "cuda", "12.0", max_gcc=12) / "bin/nvcc"
    isolated.python = pip.python
    isolated.options.append("-DOPBUILDER_ALLOW_UNSUPPORTED_COMPILER=OFF")
    isolated.write(SELECT.format(f"NVCC [[{nvcc}]] OPTIONAL"), "NONE")
    mocks.compiler(pip.prefix / "bin/g++-13", 13)
    assert isolated.configure().ok("too new for nvcc").value("HOST") == "HOST-NOTFOUND"
    mocks.compiler(pip.prefix / "bin/g++-7", 7)
    assert isolated.configure().ok().value("HOST_VERSION") == "7.1"


def test_unknown_argument(drifted):
    drifted.write(SELECT.format("LOUD"), "NONE").configure().fails("bad argument 'LOUD'")


def test_glibc_is_named_when_nvcc_cannot_read_its_headers(drifted, conda):
    error = 'mathcalls.h(79): error: exception specification is incompatible with "cospi"'
    write(in_peer(conda, "peer", 12).with_name(f"{mocks.CONDA_CXX}.broken"), f"trial\n{error}")
    drifted.env["OPBUILDER_ALLOW_UNSUPPORTED_COMPILER"] = "OFF"
    assert "=2.28" in drifted.configure().fails("The cause is glibc").fix
