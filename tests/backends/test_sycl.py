"""Choosing an icpx, with stand-ins. tests/sycl builds with the real one."""

import json
import shutil

import pytest
from support import channel, mocks, xpu
from support.jit import Jit
from support.project import Project, dynamic, write

BODY = """
find_package(OpBuilder REQUIRED COMPONENTS SYCL)
add_torch_extension(m SOURCES m.cpp k.sycl
  SYCL_OPTIONS "-DTEXT=\\"a; b,>$c\\"" "SHELL:-fp-model=precise -Xs -O0")
"""
FILES = {
    "m.cpp": "const char* name();\n#define VALUE name()" + mocks.MODULE,
    "k.sycl": "#include <sycl/sycl.hpp>\nconst char* name() { return TEXT; }",
}
CHOOSE = "find_package(OpBuilder REQUIRED COMPONENTS SYCL)"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return xpu.mock_torch(mocks.Environment(tmp_path_factory.mktemp("xpu") / "venv"))


@pytest.fixture
def intel(folder, python, shared_cache):
    """It sees none of this machine's icpx and ocloc."""
    project = Project(folder, python, shared_cache)
    project.options.append("-DCMAKE_IGNORE_PATH=/opt;/usr/local;/usr/bin;/bin")
    project.options.append("-DCMAKE_CXX_COMPILER=/usr/bin/c++")
    return project.write(BODY, files=FILES)


def in_home(project, version="2025.2.0", major=8):
    root = project.env["HOME"] / "intel/oneapi/compiler" / version.rpartition(".")[0]
    return xpu.mock_icpx(root, version, major)


def verdicts(project):
    return {
        row["version"]: row["rejected"] for row in project.record["sycl_compiler"]["candidates"]
    }


def test_an_extension_builds_with_nothing_sourced(intel):
    icpx = in_home(intel)
    intel.configure().ok("SYCL 2025.2", f"icpx 2025.2.0, {icpx}", "there is no ocloc")
    intel.build().ok()
    intel.execute("import m; print(m.value())").ok("a; b,>$c")
    flags = set(icpx.with_suffix(".log").read_text().splitlines())
    assert {"-fsycl", "-sycl-std=2020", "-fsycl-targets=spir64", "-fp-model=precise"} <= flags
    assert {"-O3", "-Xs", "-O0"} <= flags and "-fopenmp" not in flags
    lib = intel.python.parents[1] / "lib"
    assert {"libsycl.so.8", "libtorch_xpu.so"} <= set(dynamic(intel.module(), "NEEDED"))
    assert str(lib) in dynamic(intel.module(), "RPATH")
    assert not [entry for entry in dynamic(intel.module(), "RPATH") if "oneapi" in entry]

    record = intel.record
    assert (record["backend"]["name"], record["torch"]["xpu"]) == ("xpu", "20250201")
    assert record["sycl_compiler"]["runtime"] == str(lib / "libsycl.so.8")
    assert record["modules"][0]["sycl_code"] == ["spir64"]
    other = "import torch; torch.version.xpu = '20260000'; import m"
    intel.execute(other).fails("was built for torch 2.9.0 for XPU 2025", "XPU 2026")


def test_those_that_do_not_fit_are_passed_over(intel, folder):
    old = xpu.mock_icpx(folder / "old", "2024.2.1", 7)
    intel.env["PATH"] += f":{old.parent}"
    intel.env["CMPLR_ROOT"] = folder / "gone"
    in_home(intel, "2025.3.0"), in_home(intel, "2025.1.0")
    intel.write(CHOOSE).configure().ok("passing over PATH", "icpx 2025.1.0 is of another release")
    assert verdicts(intel) == {
        None: "does not exist",
        "icpx 2024.2.1": "is for libsycl.so.7, and torch loads libsycl.so.8",
        "icpx 2025.3.0": "too new for the libsycl of oneAPI 2025.2, which torch loads",
        "icpx 2025.1.0": None,
    }
    intel.env["ONEAPI_ROOT"] = xpu.mock_icpx(folder / "oneapi/compiler/2025.2").parents[3]
    intel.configure().ok("icpx 2025.2.0", "(from ONEAPI_ROOT)")
    intel.env["CXX"] = xpu.mock_icpx(folder / "named")
    intel.configure().ok(f"{intel.env['CXX']} (from CXX)")


def test_a_peer_lends_its_icpx_and_its_headers(project, conda):
    project.python = xpu.mock_torch(conda, with_headers=False)
    icpx = xpu.mock_icpx(mocks.conda_prefix(conda.prefix.with_name("oneapi")))
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp WITH_SYCL)"
    project.write(body, files={"m.cpp": "#include <sycl/sycl.hpp>" + mocks.MODULE})
    project.configure("-DCMAKE_IGNORE_PATH=/opt").ok(
        f"{icpx} (from a neighbouring conda environment)"
    )
    project.build().ok()


def test_no_icpx_or_one_of_another_major_is_refused(intel, folder):
    need = "no icpx fits torch 2.9.0+xpu, which needs one of oneAPI 2025.2", "libsycl.so.8"
    result = intel.configure().fails(*need, "(none was found)", "ONEAPI_ROOT")
    assert result.fix.startswith("opbuilder provision --python")
    newer = in_home(intel, "2026.0.0", 9)
    intel.env["PATH"] += f":{write(folder / 'bin/conda', '', executable=True).parent}"
    result = intel.configure().fails(*need, newer, "is for libsycl.so.9")
    assert result.fix.endswith("-c conda-forge 'dpcpp_impl_linux-64>=2025,<2025.3'")

    in_home(intel)
    result = intel.configure(f"-DCMAKE_SYCL_COMPILER={newer}").fails("in CMAKE_SYCL_COMPILER")
    intel.shell(result.fix).ok("icpx 2025.2.0")
    intel.configure("-DCMAKE_SYCL_COMPILER=/usr/bin/c++").fails("is not Intel's DPC++ compiler")


def test_a_host_compiler_that_fails_with_icpx_is_passed_over(intel, folder):
    in_home(intel)
    script = '#!/bin/sh\ncase "$*" in *TRIAL_SYCL*) echo "error: no"; exit 1 ;; esac\nexec c++ "$@"'
    bad = write(folder / "bad/g++", script, executable=True)
    intel.write(CHOOSE)
    intel.options.append(f"-DCMAKE_CXX_COMPILER={bad}")
    result = intel.configure()
    result.fails("No host compiler fits icpx 2025.2.0", "fails with icpx: error: no", "Fix: ")
    intel.env["CXX"] = mocks.compiler(folder / "good/g++", 12)
    intel.configure().ok("passing over the C++ compiler")
    assert intel.record["host_compiler"]["path"] == str(intel.env["CXX"])


def test_the_architectures_follow_torch_and_its_variable(intel, folder):
    def listed(*options):
        intel.configure(*options).ok()
        return intel.record["architectures"]["list"]

    in_home(intel)
    intel.env["TORCH_XPU_ARCH_LIST"] = "pvc"
    intel.configure().fails("names pvc", "needs ocloc", "Fix: export TORCH_XPU_ARCH_LIST=\n")
    intel.env["PATH"] += f":{xpu.mock_ocloc(folder / 'driver', 'pvc', 'bmg', 'dg2').parent}"
    intel.env["TORCH_XPU_ARCH_LIST"] = "pvc,sm_90"
    intel.configure().fails("cannot compile for 'sm_90'", "It knows pvc, bmg, dg2.", "Fix: ")
    intel.env["TORCH_XPU_ARCH_LIST"] = "dg2, pvc"
    assert listed() == ["dg2", "pvc", "spir64"]
    assert "-fsycl-targets=spir64_gen,spir64" in intel.flags("k.sycl")
    intel.env["TORCH_XPU_ARCH_LIST"] = ""
    assert listed() == ["spir64"]
    # The build tool may rerun CMake from another shell.
    del intel.env["TORCH_XPU_ARCH_LIST"]
    assert listed() == ["spir64"]
    assert listed("--fresh") == ["pvc", "bmg", "spir64"]
    assert [note for note in intel.record["notes"] if "cannot compile for arl-h" in note]
    result = intel.configure("-DTORCH_XPU_ARCH_LIST=-out").fails("it is no name of a GPU")
    intel.shell(result.fix).ok("spir64 (from TORCH_XPU_ARCH_LIST)")


def test_one_project_serves_every_torch(intel, folder):
    body = """
        find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA SYCL)
        show(OpBuilder_SYCL_FOUND)
        add_torch_extension(m SOURCES m.cpp k.cu k.sycl)
        """
    result = intel.write(body, files={"k.cu": ""}).configure().ok("leaving out k.sycl", "no icpx")
    assert result.value("OpBuilder_SYCL_FOUND") == "FALSE"
    in_home(intel)
    result = intel.configure().ok("leaving out k.cu")
    assert result.value("OpBuilder_SYCL_FOUND") == "TRUE" and "-fsycl" in intel.flags("k.sycl")
    intel.write(CHOOSE.replace("SYCL", "CUDA")).configure().fails("device code is SYCL", "Fix: ")

    intel.python = mocks.Environment(folder / "venv").add_torch("2.9.0").python
    intel.write(body).configure().ok("leaving out k.sycl", "leaving out k.cu")
    result = intel.write(BODY).configure().fails("not built for Intel's XPU", "OPTIONAL_COMPONENTS")
    assert result.fix.endswith("torch==2.9.0+xpu --index-url https://download.pytorch.org/whl/xpu")
    Jit(folder, intel.python).load("with_sycl=True").fails("not built for Intel's XPU", "Fix: ")


def test_a_torch_that_loads_no_libsycl_is_refused(project, pip):
    project.python = mocks.other_makers_torch(pip, "2.5.1+xpu")
    project.write(CHOOSE).configure().fails("loads no libsycl", "torch>=2.6")


def test_doctor(intel):
    in_home(intel, "2024.2.1", 7)
    result = intel.opbuilder("doctor")
    if "* icpx" in result.output:
        pytest.skip("this machine has an icpx that fits")
    result.fails("- icpx 2024.2.1", "your extensions: CPU only", "Fix: ")
    in_home(intel)
    intel.opbuilder("doctor").ok("2.9.0+xpu, SYCL 2025.2", "* icpx 2025.2.0", "CPU and SYCL")
    intel.env["TORCH_XPU_ARCH_LIST"] = "nothing"
    intel.opbuilder("doctor").fails("TORCH_XPU_ARCH_LIST", "your extensions: CPU only")


def test_explain(intel, folder):
    older = mocks.library(folder / "old/libsycl.so.7")
    module = mocks.library(folder / "a/ops.so", "", older, f"-Wl,-rpath,{older.parent}")
    intel.opbuilder("explain", module).fails("built for libsycl.so.7", "with libsycl.so.8")
    older.unlink()
    intel.opbuilder("explain", module).fails("another SYCL runtime, libsycl.so.7")
    code = "namespace sycl { void newer(); }\nvoid f() { sycl::newer(); }"
    lib = intel.python.parents[1] / "lib"
    module = mocks.library(folder / "b/ops.so", code, lib / "libsycl.so.8", f"-Wl,-rpath,{lib}")
    intel.opbuilder("explain", module).fails("sycl::newer", "icpx that built it is probably newer")


def test_declared_ops_and_host_code(intel, folder):
    jit = Jit(folder, intel.python)
    host = "#include <sycl/sycl.hpp>\nstatic_assert(OPBUILDER_WITH_SYCL);" + mocks.MODULE
    write(jit.source, host)
    jit.load("with_sycl=True").ok("<default>")
    in_home(intel)
    op = """
        import opbuilder
        class Op(opbuilder.OpBuilder):
            name, sources, sycl_flags = "op", ["m.cpp", "k.sycl"], ['-DTEXT="declared"']
        """
    write(intel.source / "ops.py", op)
    code = "from source.ops import Op; Op().build(); print(Op().load(jit=False).value())"
    jit.run(code).ok("declared")
    code = "from source.ops import Op; Op.sycl_flags = []; Op().load(jit=False)"
    jit.run(code).fails("its sycl_flags changed")


def test_provision_fetches_the_nearest_release(intel, folder):
    pytest.importorskip("rattler", reason="provision needs py-rattler")
    for version in ("2025.1.0", "2025.3.0"):
        icpx = xpu.mock_icpx(folder / version, version)
        # It must work wherever it is unpacked.
        icpx.write_text(icpx.read_text().replace(str(folder / version), "'\"${0%/bin/*}\"'"))
        channel.add_package(
            folder / "www/conda-forge", "dpcpp_impl_linux-64", version, icpx.parents[1]
        )
        shutil.rmtree(folder / version)
    intel.env["OPBUILDER_CACHE_DIR"] = folder / "cache"
    with channel.serve(folder / "www") as mirror:
        write(intel.env["HOME"] / ".condarc", f"channel_alias: {mirror.url}")
        result = intel.opbuilder("provision").ok("Nothing is missing")
    if "needed:" not in result.output:
        pytest.skip("this machine has an icpx that fits")
    report = json.loads(intel.opbuilder("doctor", "--json").ok().output)["sycl_compiler"]
    assert (report["version"], report["found_through"]) == ("2025.1.0", "opbuilder provision")
