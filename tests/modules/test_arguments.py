"""The arguments of the target functions, and what bad ones are told."""

import pytest
from support import mocks
from support.project import write

FILES = {"m.cpp": mocks.MODULE, "k.cu": "", "plain.c": "int plain;"}


def configure(project, body, *options, languages="CXX"):
    project.write(f"find_package(OpBuilder REQUIRED)\n{body}", languages, FILES)
    return project.configure(*options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("add_torch_extension(m SOURCE m.cpp)", "unknown keyword or stray argument 'SOURCE'"),
        ("add_torch_extension(m SOURCES m.cpp LIBS x)", "stray argument 'LIBS'"),
        ("add_torch_extension(m SOURCES m.cpp CXX_OPTIONS -g NO_OMP)", "argument 'NO_OMP'"),
        ("add_torch_extension(m SOURCES m.cpp LIBRARIES m CUDA_FLAGS -g)", "'CUDA_FLAGS'"),
        ("add_torch_extension(m SOURCES m.cpp DEFINITIONS A CXX_FLAGS -g)", "'CXX_FLAGS'"),
        ("add_torch_extension(m SOURCES m.cpp MODULE_NAME)", "MODULE_NAME has no value"),
        ("add_torch_extension(m)", "no source files were given"),
        ("add_torch_extension(m SOURCES gone.cpp)", "gone.cpp does not exist"),
        ("add_torch_extension(m SOURCES m.cpp k.cu)", "the CUDA component was not asked for"),
        ("add_torch_extension(m SOURCES m.cpp plain.c)", "C is not enabled"),
        ("add_torch_extension(my-ext SOURCES m.cpp)", "cannot import a module named 'my-ext'"),
        ("add_torch_extension(m SOURCES m.cpp MODULE_NAME a..b)", "named 'a..b'"),
        ("add_torch_extension(m SOURCES m.cpp LIBRARIES nosuch)", "libnosuch is not in"),
        ("add_torch_extension(m SOURCES m.cpp LIBRARIES a/libb.so)", "libb.so does not exist"),
        ("add_torch_extension(m SOURCES m.cpp WITH_CUDA)", "was built without it"),
        (
            "add_torch_extension(m SOURCES m.cpp DEFINITIONS _GLIBCXX_USE_CXX11_ABI=0)",
            "torch 2.5.1 was built with 1",
        ),
        ("add_torch_library(m SOURCES m.cpp)", "the kind of library is missing"),
        ("add_torch_library(m STATIC SOURCES m.cpp NO_LOADER)", "argument 'NO_LOADER'"),
        ("opbuilder_target_sources(m SOURCES m.cpp)", "not a target that OpBuilder made"),
        (
            "add_torch_extension(a SOURCES m.cpp MODULE_NAME a._C)\n"
            "add_torch_extension(b SOURCES m.cpp MODULE_NAME b._C)",
            "the second module named _C",
        ),
    ],
)
def test_bad_input_stops_the_configure_run(cpu, call, message):
    configure(cpu, call).fails(message, "Fix: ")
    assert message in cpu.record["problem"]["message"]


def test_a_source_added_later_is_checked_too(cpu):
    body = "add_torch_extension(m SOURCES m.cpp)\ntarget_sources(m PRIVATE k.cu)"
    configure(cpu, body).fails("k.cu", "the CUDA component was not asked for")


def test_c_and_generated_sources_are_built(cpu):
    body = """
    add_torch_extension(m SOURCES made.cpp plain.c)
    add_custom_command(OUTPUT made.cpp VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_SOURCE_DIR}/m.cpp" made.cpp)
    """
    configure(cpu, body, languages="C CXX").ok()
    cpu.build().ok("plain.c")
    cpu.execute("import m; print(m.value())").ok("default")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.parametrize("keyword", ["DEFINITIONS [[VALUE=", "CXX_OPTIONS [[-DVALUE="])
def test_user_text_reaches_the_compiler_unchanged(cpu, keyword, generator):
    text = "a b;c,d $HOME `id` 'e' >f #g (h) \u00e9"
    if generator != "Ninja":
        cpu.generator = generator
    configure(cpu, f'add_torch_extension(m SOURCES m.cpp {keyword}"{text}"]])').ok()
    cpu.build().ok()
    assert cpu.execute("import m; print(ascii(m.value()))").ok().output.strip() == ascii(text)


def test_repeated_option_pairs_and_generator_expressions_survive(cpu):
    options = "-include cmath -include cstdio $<$<CONFIG:Debug>:-DNEVER> $<1:-DALWAYS> -D NAME"
    configure(cpu, f"add_torch_extension(m SOURCES m.cpp CXX_OPTIONS {options})").ok()
    assert "-include cmath -include cstdio -DALWAYS -D NAME" in " ".join(cpu.flags("m.cpp"))


@pytest.mark.parametrize(
    ("arguments", "option", "levels"),
    [
        ("", "-DX=", ["-O3"]),
        ("", "-DCMAKE_BUILD_TYPE=Debug", []),
        ("", "-DCMAKE_CXX_FLAGS=-O1", ["-O1"]),
        ("", "-DCMAKE_CXX_FLAGS=-ftree-vectorize -fPIC -O2", ["-O2", "-O3"]),
        ("CXX_OPTIONS -O0", "-DX=", ["-O0"]),
    ],
)
def test_default_optimisation(cpu, arguments, option, levels):
    configure(cpu, f"add_torch_extension(m SOURCES m.cpp {arguments})", option).ok()
    assert [flag for flag in cpu.flags("m.cpp") if flag.startswith("-O")] == levels


def test_openmp_is_on_unless_refused(cpu):
    body = "add_torch_extension(a SOURCES m.cpp)\nadd_torch_extension(b SOURCES m.cpp NO_OPENMP)"
    configure(cpu, body).ok()
    assert "-fopenmp" in cpu.flags("m.cpp", "a.dir")
    assert "-fopenmp" not in cpu.flags("m.cpp", "b.dir")


@pytest.mark.parametrize(
    ("arguments", "option"), [("CXX_OPTIONS -std=c++14", "-DX="), ("", "-DCMAKE_CXX_STANDARD=14")]
)
def test_torchs_standard_and_abi_win(project, pip, arguments, option):
    project.python = pip.add_torch(standard=20, abi=False).python
    result = configure(project, f"add_torch_extension(m SOURCES m.cpp {arguments})", option)
    result.ok("raised C++14 to C++20")
    flags = project.flags("m.cpp")
    assert [flag[-2:] for flag in flags if flag.startswith("-std=")] == ["20"]
    assert "-D_GLIBCXX_USE_CXX11_ABI=0" in flags


def test_it_is_an_ordinary_target(cpu):
    write(cpu.source / "inc" / "value.h", "#define VALUE TEXT")
    body = """
    add_torch_extension(m SOURCES m.cpp INCLUDE_DIRECTORIES inc)
    target_compile_definitions(m PRIVATE TEXT="later")
    target_compile_options(m PRIVATE -include value.h)
    target_link_libraries(m dl)
    """
    configure(cpu, body).ok()
    cpu.build().ok()
    cpu.execute("import m; print(m.value())").ok("later")


def test_object_paths_keep_within_a_limit_such_as_that_of_windows(cpu, folder):
    source = write(
        folder.joinpath(*["a-long-name-under-a-temporary-folder"] * 7, "m.cpp"), mocks.MODULE
    )
    cpu.write(f"find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES [[{source}]])")
    cpu.configure("-DCMAKE_OBJECT_PATH_MAX=250").ok()
    cpu.build().ok()
    (made,) = (cpu.binary / "CMakeFiles/m.dir").rglob("*.o")
    assert len(str(made)) <= 250 < len(str(source))
