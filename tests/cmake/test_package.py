"""find_package(OpBuilder): how it is found, its components, and what it leaves alone."""

import re

import pytest
from support import mocks
from support.project import CMAKE, ROOT, run, write

EXTENSION = "add_torch_extension(m SOURCES m.cpp)\n"
FILES = {"m.cpp": mocks.MODULE, "k.cu": ""}
FIND_CUDA = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
FETCH = f"""
include(FetchContent)
FetchContent_Declare(OpBuilder SOURCE_DIR [[{ROOT}]] OVERRIDE_FIND_PACKAGE)
"""
OPTIONAL = """
find_package(OpBuilder REQUIRED OPTIONAL_COMPONENTS CUDA)
add_torch_extension(m SOURCES m.cpp k.cu WITH_CUDA LIBRARIES cudart)
show(OpBuilder_CUDA_FOUND)
"""


def imports(project):
    project.build().ok()
    project.execute("import m; print(m.value())").ok("default")


def test_after_an_install_that_needs_no_torch(cpu, folder):
    env = {"PATH": "/usr/bin:/bin"}
    run(CMAKE, "-S", ROOT, "-B", folder / "own", env=env).ok()
    run(CMAKE, "--install", folder / "own", "--prefix", folder / "first", env=env).ok()
    (folder / "first").rename(folder / "moved")
    cpu.options = [f"-DCMAKE_PREFIX_PATH={folder / 'moved'}"]
    cpu.write("find_package(OpBuilder 0.1 REQUIRED)\n" + EXTENSION, files=FILES).configure().ok()
    imports(cpu)
    cpu.write("find_package(OpBuilder 99 REQUIRED)").configure().fails('requested version "99"')


@pytest.mark.parametrize(
    "how",
    [
        FETCH,
        f"add_subdirectory([[{ROOT}]] opbuilder)",
    ],
    ids=["FetchContent", "add_subdirectory"],
)
def test_as_a_subproject_it_adds_no_tests_and_no_install_rules(cpu, how):
    cpu.options = []
    body = f"enable_testing()\n{how}\nfind_package(OpBuilder REQUIRED)\n{EXTENSION}"
    cpu.write(body, files=FILES).configure().ok()
    imports(cpu)
    assert not any(
        "add_test" in path.read_text() for path in cpu.binary.rglob("CTestTestfile.cmake")
    )
    assert {path.suffix for path in cpu.install().iterdir()} == {".py", ".so"}


def test_fetchcontent_passes_the_component_on(cuda):
    cuda.options = []
    body = f"{FETCH}{FIND_CUDA}add_torch_extension(m SOURCES m.cpp k.cu)"
    cuda.write(body, files=FILES).configure().ok()
    imports(cuda)


def test_it_changes_none_of_the_callers_variables_or_properties(cuda):
    body = f"""
    set(CMAKE_CUDA_FLAGS -lineinfo)
    set(CMAKE_CUDA_ARCHITECTURES 80)
    foreach(name IN ITEMS notes options sources targets)
      set(${{name}} cached CACHE STRING "")
    endforeach()
    set(CMAKE_CXX_STANDARD 20)
    foreach(name IN ITEMS problem rows python_prefix torch_version host_path kit_root arg_SOURCES)
      set(${{name}} mine)
    endforeach()
    get_directory_property(before VARIABLES)
    list(FILTER before EXCLUDE REGEX DEPRECATED)
    foreach(name IN LISTS before)
      set(before.${{name}} "${{${{name}}}}")
    endforeach()
    {FIND_CUDA}{FIND_CUDA}
    find_package(OpBuilder REQUIRED)
    add_torch_extension(m SOURCES m.cpp k.cu)
    get_directory_property(after VARIABLES)
    list(FILTER after EXCLUDE REGEX "DEPRECATED|^before|^name$")
    foreach(name IN LISTS after)
      if(NOT "${{before.${{name}}}}" STREQUAL "${{${{name}}}}")
        if(name IN_LIST before)
          list(APPEND changed ${{name}})
        else()
          list(APPEND added ${{name}})
        endif()
      endif()
    endforeach()
    foreach(name IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
      get_directory_property(value ${{name}})
      string(APPEND properties "${{value}}")
    endforeach()
    show(changed)
    show(added)
    show(properties)
    show(OpBuilder_CUDA_FOUND)
    """
    cuda.write(body, files=FILES).configure().ok()
    # The second run, on which CMake's own compiler detection leaves nothing behind.
    result = cuda.configure().ok()
    # enable_language() itself touches these.
    changed = result.value("changed").split(";")
    assert [name for name in changed if not re.search("^$|_INIT$|_MATCH_|_LIST_FILE$", name)] == []
    assert result.value("properties") == ""
    assert result.value("OpBuilder_CUDA_FOUND") == "TRUE"
    added = result.value("added").split(";")
    assert [name for name in added if not name.startswith(("CMAKE_", "_", "OpBuilder_"))] == []
    assert result.output.count("OpBuilder: torch") == 1


def test_from_two_subdirectories(cuda):
    for name in "ab":
        body = f"{FIND_CUDA}add_torch_extension({name} SOURCES ../m.cpp ../k.cu)"
        write(cuda.source / name / "CMakeLists.txt", body)
    cuda.write("add_subdirectory(a)\nadd_subdirectory(b)", files=FILES).configure().ok()
    cuda.build().ok()
    cuda.execute("import a.a, b.b; print(a.a.value(), b.b.value())").ok("default default")


@pytest.mark.parametrize(
    "call", ["add_subdirectory(a)", f"function(f)\n{FIND_CUDA}endfunction()\nf()"]
)
def test_cuda_enabled_in_the_wrong_scope_is_named(cuda, call):
    write(cuda.source / "a" / "CMakeLists.txt", FIND_CUDA)
    cuda.write(f"{call}\nadd_torch_extension(m SOURCES m.cpp k.cu)", files=FILES)
    cuda.configure().fails("only at file scope, in or above the target's directory")


def test_optional_cuda_is_used_when_there(cuda):
    assert (
        cuda.write(OPTIONAL, files=FILES).configure().ok().value("OpBuilder_CUDA_FOUND") == "TRUE"
    )
    assert "-DOPBUILDER_WITH_CUDA=1" in cuda.flags("k.cu")


@pytest.mark.parametrize(
    ("version", "why"), [(None, "built without it"), ("12.6", "no CUDA toolkit")]
)
def test_cpu_fallback_only_when_asked_for(isolated, pip, version, why):
    isolated.python = pip.add_torch(cuda=version).python
    isolated.write(FIND_CUDA).configure().fails(why, "Fix: ")

    result = isolated.write(OPTIONAL, files=FILES).configure().ok(why, "leaving out k.cu")
    assert result.value("OpBuilder_CUDA_FOUND") == "FALSE"
    assert "-DOPBUILDER_WITH_CUDA=1" not in isolated.flags("m.cpp")
    imports(isolated)

    isolated.env["FORCE_CUDA"] = "1"
    isolated.configure().fails(why)


def test_cpu_code_needs_no_toolkit_even_with_a_cuda_torch(isolated, pip):
    isolated.python = pip.add_torch(cuda="12.6").python
    isolated.write("find_package(OpBuilder REQUIRED)\n" + EXTENSION, files=FILES).configure().ok()
    imports(isolated)
    assert isolated.record["toolkit"] is None


def test_unknown_component(cpu):
    cpu.write("find_package(OpBuilder REQUIRED COMPONENTS cublas)")
    cpu.configure().fails("unknown component 'cublas'")


def test_quiet_and_not_required(project, pip):
    project.python = pip.python
    project.write("find_package(OpBuilder QUIET)\nshow(OpBuilder_FOUND)")
    result = project.configure().ok("OpBuilder_FOUND=<0>")
    pip.add_torch()
    result.output += project.configure().ok("OpBuilder_FOUND=<1>").output
    assert "OpBuilder:" not in result.output


def test_an_unfit_cxx_compiler_is_refused_with_a_command_that_works(cpu, folder):
    cpu.env["CXX"] = mocks.compiler(folder.parent / "g++-7", 7)
    result = cpu.write("find_package(OpBuilder REQUIRED)\n" + EXTENSION, files=FILES).configure()
    result.fails("does not fit torch 2.5.1, which needs GCC 9", "too old for torch", "--toolchain")
    cpu.shell(result.fix).ok("passing over CXX")
    imports(cpu)


def test_a_project_with_no_language_gets_a_compiler(isolated, conda):
    isolated.python = conda.add_torch().python
    isolated.write("find_package(OpBuilder REQUIRED)\n" + EXTENSION, "NONE", FILES)
    isolated.configure().fails("no C++ compiler fits torch 2.5.1", "gxx_linux-")
    chosen = mocks.compiler(conda.prefix / "bin" / mocks.CONDA_CXX, 12)
    isolated.configure().ok("(from the environment)")
    assert isolated.flags("m.cpp")[0] == str(chosen)
    imports(isolated)
