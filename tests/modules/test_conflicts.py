"""Second copies of pybind11, libstdc++ and the OpenMP runtime."""

import pytest
from support import mocks
from support.project import write

FIND = "find_package(OpBuilder REQUIRED)\n"
USES_PYBIND11 = "#include <pybind11/pybind11.h>\n" + mocks.MODULE
OTHER_TARGET = """
add_library(bindings INTERFACE)
target_include_directories(bindings SYSTEM INTERFACE $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/other>)
"""


def other_pybind11(project, internals):
    folder = project.source / "other"
    write(folder / "pybind11/pybind11.h", '#define VALUE "other"')
    write(folder / "pybind11/detail/internals.h", f"#define PYBIND11_INTERNALS_VERSION {internals}")
    return folder


def built_value(project, arguments):
    body = f"{FIND}{OTHER_TARGET}add_torch_extension(m SOURCES m.cpp {arguments})"
    configured = project.write(body, files={"m.cpp": USES_PYBIND11}).configure().ok()
    project.build().ok()
    return project.execute("import m; print(m.value())").ok().output.strip(), configured


@pytest.mark.parametrize(
    "way", ["INCLUDE_DIRECTORIES other", "LIBRARIES bindings", "CXX_OPTIONS", "CPATH", "CXXFLAGS"]
)
def test_torchs_pybind11_goes_before_one_with_other_internals(cpu, way):
    folder = other_pybind11(cpu, 41)
    if way == "CXX_OPTIONS":
        way += f" -I [[{folder}]]"
    elif " " not in way:
        cpu.env[way], way = folder if way == "CPATH" else f'-I"{folder}"', ""
    value, configured = built_value(cpu, way)
    assert value == "default"
    configured.ok(f"using torch's pybind11, and not the one in {folder}")


def test_a_projects_pybind11_with_torchs_internals_stands(cpu):
    other_pybind11(cpu, 4)
    assert built_value(cpu, "INCLUDE_DIRECTORIES other")[0] == "other"


@pytest.mark.parametrize(
    "way",
    [
        "target_link_options(m PRIVATE -static-libstdc++)",
        "target_link_libraries(m PRIVATE -static-libstdc++)",
        'string(APPEND CMAKE_MODULE_LINKER_FLAGS " -static-libstdc++")',
    ],
)
def test_a_static_libstdcxx_gets_a_warning(cpu, way):
    body = f"{FIND}add_torch_extension(m SOURCES m.cpp)\n"
    assert "Warning" not in cpu.write(body, files={"m.cpp": mocks.MODULE}).configure().ok().output
    cpu.write(body + way).configure().ok("Warning", "second C++ runtime", "Fix: remove that")


def test_a_second_openmp_runtime_gets_a_warning(project, pip, folder):
    own = mocks.library(pip.torch / "lib/libgomp-a34b3233.so.1")
    project.python = pip.add_torch(loads=[own]).python
    second = mocks.library(folder / "intel/libiomp5.so")
    body = FIND + "add_torch_extension(m SOURCES m.cpp NO_OPENMP {})"
    project.write(body.format(""), files={"m.cpp": mocks.MODULE}).configure().ok()
    assert "OpenMP" not in project.build().ok().output
    project.write(body.format(f"LIBRARIES [[{second}]]"))
    project.build().ok(f"a second OpenMP runtime, {second}, beside torch's {own}")
