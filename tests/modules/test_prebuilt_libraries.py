"""opbuilder_find_prebuilt()."""

import shutil
import sysconfig

import pytest
from support import mocks
from support.project import dynamic, run, write

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
BODY = """
find_package(OpBuilder REQUIRED)
opbuilder_find_prebuilt(vendor PATTERNS _ext*.so libcore*.so {})
add_torch_extension(m SOURCES m.cpp LIBRARIES vendor)
"""
FILES = {"m.cpp": "const char* outer();\n#define VALUE outer()" + mocks.MODULE}


def add_package(package, runtime_dir):
    """As vendors ship them: a module with no soname, and libraries with no RPATH."""
    runtime = mocks.library(
        runtime_dir / "libdriver.so.1", 'const char* inner() { return "deep"; }'
    )
    code = "const char* inner();\nconst char* middle() { return inner(); }"
    core = mocks.library(package / "libcore.so", code, str(runtime))
    source = write(
        package / "a.cpp", "const char* middle();\nconst char* outer() { return middle(); }"
    )
    run("c++", "-shared", "-fPIC", source, core, "-o", package / f"_ext{SUFFIX}").ok()
    shutil.copy(package / f"_ext{SUFFIX}", package / "_ext.cpython-36m-x86_64-linux-gnu.so")
    write(package / "__init__.py", "raise RuntimeError('it needs a GPU')")


def test_libraries_in_an_sdks_package_load_with_no_variable_set(cpu, folder):
    sdk = cpu.env["COREX_ROOT"] = folder / "corex"
    add_package(sdk / "lib64/python3/dist-packages/acme", sdk / "lib64")
    cpu.write(BODY.format("PACKAGES acme SDK corex"), files=FILES).configure().ok()
    cpu.build().ok()
    cpu.execute("import m; print(m.value())").ok("deep")
    needed = dynamic(cpu.module(), "NEEDED")
    assert [name for name in needed if "_ext" in name] == [f"_ext{SUFFIX}"]


def test_a_wheel_finds_the_package_beside_it(cpu, pip, folder):
    add_package(pip.site / "acme", pip.site / "acme.libs")
    cpu.write(BODY.format("PACKAGES acme"), files=FILES).configure("-DSKBUILD=2").ok()
    cpu.build().ok()
    prefix = cpu.install()
    assert all(entry.startswith("$ORIGIN") for entry in dynamic(cpu.module("m", prefix), "RPATH"))
    shutil.copytree(prefix, pip.site, dirs_exist_ok=True)
    cpu.execute("import m; print(m.value())", folder).ok("deep")


def test_alone_it_serves_a_plain_program(project, pip, folder):
    project.python = pip.python
    add_package(project.source / "libs", project.source / "libs")
    body = """
    include(PrebuiltLibraries)
    opbuilder_find_prebuilt(vendor PATTERNS _ext*.so PATHS libs)
    show(vendor_FILES)
    add_executable(tool tool.cpp)
    target_link_libraries(tool vendor)
    """
    code = "#include <cstdio>\nconst char* outer();\nint main() { puts(outer()); }"
    result = project.write(body, files={"tool.cpp": code}).configure().ok()
    assert result.value("vendor_FILES") == str(project.source / f"libs/_ext{SUFFIX}")
    project.build().ok()
    project.run(project.binary / "tool").ok("deep")


def test_a_miss_lists_where_it_looked(cpu, folder):
    junk = write(folder / "junk/libcore.so", "not a library")
    cpu.write(BODY.format(f"PATHS [[{junk.parent}]] PACKAGES acme SDK corex"), files=FILES)
    cpu.configure().fails(
        "no library matches _ext*.so or libcore*.so",
        f"{junk} is no shared library",
        "the package acme",
        "/usr/local/corex",
        "Fix: set COREX_ROOT",
    )
    body = """
    include(PrebuiltLibraries)
    opbuilder_find_prebuilt(v PATTERNS x.so OPTIONAL)
    show(v_FOUND)
    """
    assert cpu.write(body).configure().ok().value("v_FOUND") == "0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no file is named"),
        ("PATTERNS a.so PACKAGE b", "stray argument 'PACKAGE'"),
        ("PATTERNS a.so PACKAGES b-c", "no name that Python imports"),
        ("PATTERNS a.so SDK tpu", "Fix: use one of corex, rocm"),
    ],
)
def test_bad_arguments(project, arguments, message):
    body = f"include(PrebuiltLibraries)\nopbuilder_find_prebuilt(v {arguments})"
    project.write(body, "NONE").configure().fails(message)
