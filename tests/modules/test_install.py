"""What an install holds, and what a binary in the build tree searches."""

import pytest
from support import mocks
from support.jit import USES_EXTRA
from support.project import dynamic

CORE = 'const char* extra() { return "core"; }'
# A symbol that ends as an RPATH might, which lets the linker store the two as one.
TAIL = 'extern "C" { const char* lib() { return extra(); } }\n'
FILES = {"core.cpp": CORE, "m.cpp": USES_EXTRA + TAIL}


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles", "Ninja Multi-Config"])
def test_the_projects_own_rule_installs_a_module_that_imports(cpu, generator):
    cpu.generator = generator
    cpu.write(
        """
        find_package(OpBuilder REQUIRED)
        add_torch_extension(m SOURCES m.cpp core.cpp)
        install(TARGETS m LIBRARY DESTINATION "my place" COMPONENT mine)
        """,
        files=FILES,
    )
    cpu.configure().ok()
    cpu.build("--config", "Release").ok()
    stage = cpu.env["DESTDIR"] = cpu.binary.with_name("stage")
    options = ["--prefix", "/opt", "--config", "Release", "--component", "mine", "--strip"]
    for _ in range(2):
        cpu.run(cpu.cmake, "--install", cpu.binary, *options).ok()
    cpu.execute("import m; print(m.value())", stage / "opt/my place").ok("core")
    assert "/opt/my place/m.py" in (cpu.binary / "install_manifest_mine.txt").read_text()


def test_modules_of_one_name_each_get_their_own_loader_and_rpath(cpu):
    lists = """
    add_torch_extension({0} SOURCES ../m.cpp ../core.cpp MODULE_NAME {0}._C)
    set_property(TARGET {0} APPEND PROPERTY INSTALL_RPATH /for/{0})
    """
    files = {f"{name}/CMakeLists.txt": lists.format(name) for name in "ab"}
    body = "add_subdirectory({0})\ninstall(TARGETS {0} DESTINATION copy/{0})\n"
    cpu.write(
        f"find_package(OpBuilder REQUIRED)\n{body.format('a')}{body.format('b')}",
        files=FILES | files,
    )
    cpu.configure().ok()
    cpu.build().ok()
    prefix = cpu.install()
    for name in "ab":
        assert f'"label":"{name}._C"' in (prefix / "copy" / name / "_C.py").read_text()
        assert dynamic(cpu.module("_C", prefix / "copy" / name), "RPATH")[0] == f"/for/{name}"


@pytest.mark.parametrize(
    "option", ["-DUNUSED=1", "-DSKBUILD=2", "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON"]
)
def test_no_rpath_names_the_working_directory(cpu, folder, option):
    outside = mocks.library(folder / "outside/lib/libfar.so", "int far() { return 1; }")
    cpu.write(
        f"""
        find_package(OpBuilder REQUIRED)
        add_library(far SHARED IMPORTED)
        set_property(TARGET far PROPERTY IMPORTED_LOCATION [[{outside}]])
        add_torch_library(core SHARED SOURCES core.cpp)
        set_property(TARGET core PROPERTY LIBRARY_OUTPUT_DIRECTORY apart)
        add_torch_extension(m SOURCES m.cpp LIBRARIES core far)
        target_link_options(m PRIVATE LINKER:-rpath,/mine)
        """,
        files=FILES,
    )
    cpu.configure(option).ok()
    cpu.build().ok()
    for binary in (cpu.module("m"), cpu.binary / "apart/libcore.so"):
        assert all(dynamic(binary, "RPATH"))
    cpu.execute("import m; print(m.value())").ok("core")

    prefix = cpu.install()
    rpath = dynamic(cpu.module("m", prefix), "RPATH")
    assert all(rpath) and not any(str(cpu.binary) in entry or "/./" in entry for entry in rpath)
    assert "/mine" in rpath and (str(outside.parent) in rpath) == ("SKBUILD" not in option)
    cpu.run("nm", "-D", cpu.module("m", prefix)).ok(" T lib\n")


def test_a_library_that_is_linked_under_a_condition_is_found(cpu):
    cpu.write(
        """
        find_package(OpBuilder REQUIRED)
        add_library(core SHARED core.cpp)
        set_property(TARGET core PROPERTY LIBRARY_OUTPUT_DIRECTORY apart)
        add_torch_extension(m SOURCES m.cpp LIBRARIES $<$<BOOL:1>:core>)
        """,
        files=FILES,
    )
    cpu.configure().ok()
    cpu.build().ok()
    cpu.execute("import m; print(m.value())").ok("core")
