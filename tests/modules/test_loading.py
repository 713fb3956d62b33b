"""The loader, the check after linking, and RPATHs, with a mock torch."""

import shutil

import pytest
from support import mocks
from support.project import dynamic, write

EXTRA = "const char* extra();\n#define VALUE extra()\n" + mocks.MODULE
ANSWER = 'const char* extra() { return "extra"; }'


def configure(project, body, *options, code=mocks.MODULE, **files):
    sources = {"m.cpp": code, **{f"{name}.cpp": text for name, text in files.items()}}
    project.write(f"find_package(OpBuilder REQUIRED)\n{body}", files=sources)
    return project.configure(*options).ok()


def test_the_loader_imports_torch_and_puts_the_binary_in_its_place(cpu):
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)")
    cpu.build().ok()
    cpu.execute(
        """
        import m, pkgutil
        assert "torch" in sys.modules and m.__file__.endswith(".so") and m.value() == "default"
        assert [found.name for found in pkgutil.iter_modules(sys.path[:1])] == ["m"]
        """
    ).ok()


def test_another_torch_gets_a_plain_message_until_the_rebuild(cpu, pip):
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)")
    cpu.build().ok()
    pip.add_torch(version="2.6.0+cpu")
    cpu.execute("import m").fails("m was built for torch 2.5.1", "has torch 2.6.0")
    cpu.build().ok("torch          2.6.0", "m.cpp.o")
    cpu.execute("import m").ok()


def test_no_loader_gives_the_bare_file(cpu):
    configure(cpu, "add_torch_extension(m SOURCES m.cpp NO_LOADER)")
    cpu.build().ok()
    assert not (cpu.binary / "m.py").exists()
    cpu.execute("import m; assert 'torch' not in sys.modules; print(m.value())").ok("default")

    configure(cpu, "add_torch_extension(m SOURCES m.cpp)")
    cpu.build().fails("Python would import", "in place of the new m")


def test_the_loader_never_overwrites_a_users_file(cpu):
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)")
    mine = write(cpu.binary / "m.py", "mine = 1")
    cpu.build().fails("would overwrite", "m.py")
    assert mine.read_text() == "mine = 1"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_an_undefined_symbol_fails_the_build_every_time(cpu, generator):
    if generator != "Ninja":
        cpu.generator = generator
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)", code=EXTRA)
    for _ in range(2):
        cpu.build().fails("does not load", "nothing that it links defines extra()")


def test_a_crash_while_loading_fails_the_build(cpu):
    code = mocks.MODULE + "static int crash = (abort(), 0);"
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)", code=code)
    cpu.build().fails("loading it ended the process")


def test_a_module_under_another_name_fails_the_build(cpu):
    code = mocks.MODULE.replace("INIT(TORCH_EXTENSION_NAME)", "INIT(other)")
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)", code=code)
    cpu.build().fails("define the module other, but it is named m")


@pytest.mark.parametrize("option", ["-DOPBUILDER_VERIFY=OFF", "-DCMAKE_SYSTEM_NAME=Linux"])
def test_the_check_is_off_on_request_and_when_cross_compiling(cpu, option):
    configure(cpu, "add_torch_extension(m SOURCES m.cpp)", option, code=EXTRA)
    cpu.build().ok()
    cpu.execute("import m").fails("ImportError", "undefined symbol")


@pytest.mark.parametrize("base", ["", mocks.TARGET])
@pytest.mark.parametrize(
    "link", ["LIBRARIES extra)", "LIBRARIES -lextra)", ")\ntarget_link_libraries(m PRIVATE extra)"]
)
def test_a_library_of_the_environment_is_found_with_its_header(project, conda, base, link):
    project.python = conda.add_torch().python
    library = mocks.library(conda.prefix / base / "lib/libextra.so", ANSWER)
    write(conda.prefix / base / "include/extra.h", "const char* extra();\n#define VALUE extra()")
    write(conda.prefix / "include/iconv.h", "#error shadows the system's")
    code = "#include <extra.h>\n#include <iconv.h>\n" + mocks.MODULE
    configure(project, f"add_torch_extension(m SOURCES m.cpp {link}", code=code)
    project.build().ok()
    assert str(library.parent) in dynamic(project.module(), "RPATH")
    project.execute("import m; print(m.value())").ok("extra")


@pytest.mark.parametrize("kind", ["STATIC", "SHARED", "SHARED DESTINATION pkg/libs"])
def test_a_wheel_has_only_relative_rpaths(cpu, pip, kind):
    body = f"""
    add_torch_extension(m SOURCES m.cpp MODULE_NAME pkg.sub._C LIBRARIES core NO_LOADER)
    add_torch_library(core {kind} SOURCES core.cpp)
    """
    configure(cpu, body, "-DSKBUILD=2", code=EXTRA, core=ANSWER)
    cpu.build().ok()
    shutil.copytree(cpu.install() / "pkg", pip.site / "pkg")
    shutil.rmtree(cpu.binary)
    rpath = dynamic(cpu.module("_C", pip.site / "pkg/sub"), "RPATH")
    assert "$ORIGIN/../../torch/lib" in rpath
    assert all(entry.startswith("$ORIGIN") for entry in rpath)
    cpu.execute("from pkg.sub import _C; print(_C.value())").ok("extra")


def test_an_install_elsewhere_still_finds_torch(cpu):
    configure(cpu, "add_torch_extension(m SOURCES m.cpp NO_LOADER DESTINATION python)")
    cpu.build().ok()
    cpu.execute("import m; print(m.value())", cpu.install() / "python").ok("default")


def test_inherited_rpaths_get_a_warning(cpu, tmp_path):
    peer = mocks.conda_prefix(tmp_path / "peer")
    cpu.env["LDFLAGS"] = f"-Wl,-rpath,{peer}/lib -Wl,-rpath=/cuda/lib/stubs"
    result = configure(cpu, "add_torch_extension(m SOURCES m.cpp)")
    result.ok(f"puts {peer}/lib in the RPATH", "puts /cuda/lib/stubs in the RPATH")


def test_with_cuda_needs_no_nvcc_and_ignores_other_toolkits(project, conda, folder):
    mocks.toolkit(conda.add_torch(cuda="12.6").prefix, "12.6", mocks.TARGET, nvcc=False, math=False)
    project.python = conda.python
    project.env["CPATH"] = mocks.toolkit(folder / "other", "13.0") / "include"
    code = "#include <cuda_runtime_api.h>\nstatic_assert(CUDART_VERSION == 12060);\n" + mocks.MODULE
    configure(project, "add_torch_extension(m SOURCES m.cpp WITH_CUDA)", code=code)
    project.build().ok()
    assert "libcudart.so.12" in dynamic(project.module(), "NEEDED")

    write(project.source / "m.cpp", "#include <cusparse.h>\n" + mocks.MODULE)
    project.build().fails("cusparse.h is needed", "libcublas-dev libcusparse-dev libcusolver-dev")
    project.write(
        "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp LIBRARIES cublas)"
    )
    project.configure().fails("cublas is needed", "libcublas-dev")


def test_pybind11_of_another_version_builds_with_a_warning_and_the_pin(project, conda):
    project.python = conda.add_torch().python
    write(
        conda.prefix / "include/pybind11/detail/internals.h",
        "#define PYBIND11_INTERNALS_VERSION 12",
    )
    result = configure(project, "add_torch_extension(m SOURCES m.cpp)").ok("cannot cross")
    assert result.fix.endswith("pybind11=2.13")
    project.build().ok()
