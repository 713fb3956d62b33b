"""load, load_inline and load_project, with a mock torch."""

import json

import pytest
from support import mocks
from support.jit import FORBID_PROCESSES, USES_EXTRA
from support.project import write

ANSWER = 'const char* extra() { return "extra"; }'
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(two CXX)
find_package(OpBuilder REQUIRED)
file(GLOB core core/*.cpp)
add_torch_library(core SHARED SOURCES ${core})
add_torch_extension(a SOURCES a.cpp MODULE_NAME pkg._a LIBRARIES core)
add_torch_extension(b SOURCES m.cpp DEFINITIONS VALUE="${TEXT}")
"""


def test_a_warm_load_starts_no_process(jit):
    jit.load().ok("<default>")
    jit.load(before=FORBID_PROCESSES).ok("<default>")
    assert jit.compiles == 1


def test_a_first_build_makes_no_trial_compile_and_imports_torch_once(jit, folder):
    imports, log = folder / "imports", folder / "commands"
    script = f'#!/bin/sh\necho "$*" >>"{log}"\nexec /usr/bin/c++ "$@"'
    compiler = write(folder.parent / "logging/g++", script, executable=True)
    jit.env.update(COUNT_IMPORTS=imports, CXX=compiler)
    jit.load().ok("<default>")
    assert "m.cpp" in log.read_text() and "trial.cpp" not in log.read_text()
    assert imports.read_text() == "x"


def test_a_warning_of_the_configure_step_is_passed_on(jit, folder):
    lists = """
    cmake_minimum_required(VERSION 3.25)
    project(p CXX)
    find_package(OpBuilder REQUIRED)
    message(WARNING "first\\nsecond")
    add_torch_extension(m SOURCES m.cpp)
    """
    write(folder / "src/CMakeLists.txt", lists)
    assert jit.run("opbuilder.load_project('src')").ok().output == "first\n\nsecond\n"


def test_the_process_is_left_as_it_was(jit):
    jit.run(
        f"""
        import os, threading
        before = dict(os.environ), os.getcwd()
        module = opbuilder.load("m", {str(jit.source)!r})
        assert (dict(os.environ), os.getcwd()) == before and threading.active_count() == 1
        assert module is opbuilder.load("m", {str(jit.source)!r}) and module.__name__
        """
    ).ok()


def test_an_edit_is_picked_up_in_the_same_process(jit):
    jit.run(
        f"""
        for text in ("one", "two", "one"):
            code = f'#define VALUE "{{text}}"' + {mocks.MODULE!r}
            assert opbuilder.load_inline("m", code, no_implicit_headers=True).value() == text
        """
    ).ok()
    assert jit.compiles == 2


def test_a_compile_error_raises_with_the_compilers_message(jit):
    write(jit.source, "int x = not_declared;")
    jit.load().fails("BuildError", "m.cpp:1:9: error", "not_declared")
    jit.set_value("mended")
    jit.load().ok("<mended>")


def test_a_refusal_raises_with_its_fix(jit):
    jit.load("extra_ldflags=['-lnosuch']").fails("BuildError", "libnosuch is not in", "Fix: ")


def test_a_module_under_another_name(jit):
    write(jit.source, mocks.MODULE.replace("INIT(TORCH_EXTENSION_NAME)", "INIT(other)"))
    jit.load().fails("ImportError", "define the module other")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("load('my-op', 'src/m.cpp')", "ValueError: a module's name must be"),
        ("load_inline('../up', '')", "ValueError: a module's name must be"),
        ("load('m', ['gone.cpp'])", "gone.cpp does not exist"),
        ("load('m', [])", "has no sources"),
        ("load('m', 'src/m.cpp', is_standalone=True)", "needs is_python_module=False"),
        ("load('m', 'src/m.cpp', with_sycl=True, with_cuda=True)", "both SYCL and CUDA"),
        ("load('m', 'src/m.cpp', [], [], ['-lm'])", "Pass arguments by keyword"),
        ("load('m', 'src/m.cpp', build_directory='src/m.cpp/x')", "cannot be used for builds"),
        ("load_inline('m', '', functions=3)", "must be a list or a dict"),
        ("load_project('src')", "holds no CMakeLists.txt"),
    ],
)
def test_bad_input_raises_at_once(jit, call, message):
    jit.run(f"{FORBID_PROCESSES}\nopbuilder.{call}").fails(message)


@pytest.mark.parametrize("suffix", ["cpp", "cu"])
def test_flags_and_paths_stay_text(request, suffix):
    jit = request.getfixturevalue("jit" if suffix == "cpp" else "cuda_jit")
    text = "a b;c $HOME 'd' `e` ,f"
    odd = jit.folder / "x;y $z 'q\" [w"
    code = '#include "near.h"\n#include "../up.h"\n#include <far.h>\n#include <flag.h>\n'
    jit.source = write(odd / f"src/m $;.{suffix}", code + mocks.MODULE)
    write(odd / "src/near.h", "")
    write(odd / "a $b/far.h", "")
    write(odd / "c;d/flag.h", "")
    up = write(odd / "up.h", "#define VALUE TEXT")
    flags = [f'-DTEXT="{text}"', f"-I{odd}/c;d"]
    arguments = f"{flags!r}, {flags!r}, extra_include_paths=[{str(odd / 'a $b')!r}]"
    jit.load(arguments).ok(f"<{text}>")
    write(up, '#define VALUE "edited"')
    jit.load(arguments).ok("<edited>")


def test_flags_as_torchs_users_write_them(jit):
    flags = ["-O1 -ffast-math", "-include cmath", r"-DVALUE=\"escaped\"", "-D", "NAME"]
    jit.load(f"{flags!r}, build_directory='out'").ok("<escaped>")
    (entry,) = json.loads((jit.folder / "out/compile_commands.json").read_text())
    assert "-O1 -ffast-math -include cmath" in entry["command"] and "-O3" not in entry["command"]


def test_link_flags(jit):
    library = mocks.library(jit.folder / "my $libs/libextra.so", ANSWER)
    write(jit.source, USES_EXTRA)
    for flags in ([f"-L{library.parent}", "-lextra", "-Wl,-rpath,/a b/$ORIGIN"], [str(library)]):
        jit.load(f"extra_ldflags={flags!r}").ok("<extra>")


def test_a_library_and_a_program_give_their_paths(jit):
    write(jit.folder / "main.c", '#include <cstdio>\nint main() { std::puts("ran"); }')
    jit.run(
        """
        import os, subprocess
        assert opbuilder.load("test", "src/m.cpp", is_python_module=False).endswith(".so")
        subprocess.run(opbuilder.load("tool", "main.c", is_python_module=False, is_standalone=True))
        """
    ).ok("ran")


def test_a_long_build_shows_progress(jit):
    jit.stall.touch()
    process = jit.start_load()
    assert "opbuilder: m: " in process.stdout.readline()
    jit.stall.unlink()
    assert "<default>" in process.communicate()[0]


def test_cuda_architectures_are_part_of_the_key_and_ptxas_can_report(cuda_jit):
    cuda_jit.source = write(cuda_jit.folder / "m.cu", "__global__ void k() {}" + mocks.MODULE)
    cuda_jit.load().ok()
    cuda_jit.env.update(TORCH_CUDA_ARCH_LIST="9.0", OPBUILDER_PTXAS_VERBOSE="1")
    cuda_jit.load().ok("ptxas info", "sm_90", "registers")
    cuda_jit.env.update(TORCH_CUDA_ARCH_LIST="8.0", OPBUILDER_PTXAS_VERBOSE="")
    cuda_jit.load(before=FORBID_PROCESSES).ok()


def test_load_project(jit):
    write(jit.folder / "src/CMakeLists.txt", PROJECT)
    write(jit.folder / "src/a.cpp", USES_EXTRA)
    core = write(jit.folder / "src/core/one.cpp", ANSWER)
    load = "opbuilder.load_project('src', {}, cmake_options=['-DTEXT=b'])"
    jit.run(load.format(None)).fails("ValueError", "pkg._a, b")
    first, second = load.format("'pkg._a'"), load.format("'b'")
    both = f"print({first}.value(), {second}.value())"
    jit.run(FORBID_PROCESSES + both).ok("extra b")

    write(core.with_name("two.cpp"), 'const char* two() { return "globbed"; }')
    write(core, "const char* two();\nconst char* extra() { return two(); }")
    jit.run(both).ok("globbed b")
    edit = f"open({str(core)!r}, 'a').write('int more;')"
    jit.run(f"{both}\n{edit}\n{both}").fails("another libcore.so", "restart Python")


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        (['-DVALUE="$<1:x>"'], "$<1:x>"),
        (['-DVALUE="a[b"', "-DOTHER"], "a[b"),
        (["""-DVALUE='"for a shell"'"""], "for a shell"),
        (["-DOTHER -I /nowhere -I {} -include value.h"], "included"),
    ],
)
def test_awkward_flags(jit, flags, value):
    write(jit.folder / "inc/value.h", '#define VALUE "included"')
    jit.load(repr([flag.format(jit.folder / "inc") for flag in flags])).ok(f"<{value}>")


def test_a_project_with_a_plain_library_and_cached_defaults(jit):
    lists = """
    cmake_minimum_required(VERSION 3.25)
    project(plain CXX)
    find_package(OpBuilder REQUIRED)
    set(TEXT {} CACHE STRING "")
    add_library(plain SHARED plain.cpp)
    target_compile_definitions(plain PRIVATE TEXT="${{TEXT}}")
    add_torch_extension(m SOURCES m.cpp LIBRARIES plain)
    """
    write(jit.source, USES_EXTRA)
    write(jit.folder / "src/plain.cpp", "const char* extra() { return TEXT; }")
    for text in ("one", "two"):
        write(jit.folder / "src/CMakeLists.txt", lists.format(text))
        jit.run("print(opbuilder.load_project('src').value())").ok(text)


def test_a_compiler_that_fails_the_build_and_its_trial_is_replaced(jit, pip):
    write(pip.torch / "include/c10/core/ScalarType.h", "int picky = PICKY;")
    write(jit.source, "#include <c10/core/ScalarType.h>\n" + mocks.MODULE)
    script = '#!/bin/sh\nexec /usr/bin/c++ -DPICKY=1 "$@"'
    fitting = write(jit.folder.parent / "other/g++", script, executable=True)
    jit.env["PATH"] = f"{fitting.parent}:{jit.env['PATH']}"
    jit.load().ok("<default>")
    jit.load(before=FORBID_PROCESSES).ok("<default>")
    assert jit.compiles == 1


def test_a_killed_compiler_is_explained(jit, folder):
    script = """
    #!/bin/sh
    case "$*" in *.jit.dir/*" -c "*)
      echo "g++: fatal error: Killed signal terminated program cc1plus" >&2
      exit 1 ;;
    esac
    exec /usr/bin/c++ "$@"
    """
    jit.env["CXX"] = write(folder.parent / "killed/g++", script, executable=True)
    jit.load().fails("memory ran out", "Fix: export MAX_JOBS=1")


def test_a_module_that_does_not_load_points_to_explain(jit):
    write(jit.source, "int gone();\nint use() { return gone(); }\n" + mocks.MODULE)
    jit.load().fails("undefined symbol: _Z4gonev", "opbuilder explain ")


@pytest.mark.parametrize("command", ["explain", "install"])
def test_a_clone_names_the_package_that_a_command_lacks(jit, command):
    jit.command(command, "six").fails("No module named", "Fix: ", " -m pip install ")
