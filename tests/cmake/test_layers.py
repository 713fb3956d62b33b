"""What docs/architecture.md says of the layers, and the check that holds the code to it."""

import shutil
import sys

import pytest
from support import mocks, scripts
from support.project import ROOT, run, write


@pytest.fixture
def copy(folder):
    for name in ("cmake", "modules", "toolchains", "python"):
        shutil.copytree(ROOT / name, folder / "copy" / name)
    return folder / "copy"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_check_finds_each_kind_of_fault(copy):
    faults = {
        "base/json": "_opbuilder_print_summary()",
        "choose/torch": "set(ENV{CXX} g++)",
        "explain/pixi": "_opbuilder_choose_cxx(x)",
        "targets/jobs": 'if(why_text MATCHES "^no ")',
        "probe/pe": "_opbuilder_struct(x code=unheard_of)\n_opbuilder_misspelt()",
        "backends/clang/targets": "_opbuilder_sdk_define_runtime()",
    }
    for name, line in faults.items():
        with open(copy / f"cmake/detail/{name}.cmake", "a") as file:
            file.write(f"{line}\n")
    run(sys.executable, ROOT / ".ci/layers.py", cwd=copy).fails(
        "base/json.cmake: calls _opbuilder_print_summary in explain/summary, which is not below",
        "base/json.cmake: does not include just what it calls",
        "choose/torch.cmake: choosing changes nothing",
        "explain/pixi.cmake: calls _opbuilder_choose_cxx",
        "targets/jobs.cmake: branches on the words of a message",
        "nothing puts the code unheard_of into words",
        "_opbuilder_misspelt is not defined",
        "these folders call each other",
    )


def test_an_include_in_a_block_serves_only_that_block(copy):
    finish = copy / "cmake/detail/targets/finish.cmake"
    edit(finish, "    _opbuilder_guard_device_link(${target})\n  endif()", "  endif()")
    check = sys.executable, ROOT / ".ci/layers.py"
    run(*check, cwd=copy).fails("includes targets/device_code in a block that does not call it")
    edit(finish, "  _opbuilder_write_record()", "  _opbuilder_guard_device_link(x)")
    run(*check, cwd=copy).fails("targets/finish.cmake: does not include just what it calls")


def test_a_cpu_build_parses_neither_device_code_nor_failures(project, pip, folder):
    project.python = pip.add_torch(cuda="12.6").python
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"
    project.write(body, files={"m.cpp": mocks.MODULE})
    project.configure(f"--trace-redirect={folder}/trace").ok()
    trace = (folder / "trace").read_text()
    assert "/targets/finish.cmake(" in trace
    for name in ("nvcc/steps", "choose/toolkit_judge", "targets/device_code", "explain/torch"):
        assert f"/{name}.cmake(" not in trace


def test_each_file_can_be_included_first(folder):
    # The others are scripts, which do their work as they are read.
    files = [p for p in scripts.DETAIL.glob("*/**/*.cmake") if "include.cmake" not in p.read_text()]
    for path in files:
        name = path.relative_to(scripts.DETAIL).with_suffix("").as_posix()
        if not name.startswith(("verify/", "scripts/", "entry/provider")):
            scripts.cmake(folder, name, "").ok()


@pytest.mark.parametrize(
    ("file", "old", "new", "error"),
    [
        ("steps", "HAVE_BF16", "HAVE_BF61", "has no function for its"),
        ("steps", "HAVE_BF16 _opbuilder_sdk_have_bf16", "", "has no function for its"),
        ("backend", "COMPILER clang", "", "does not name its tools"),
    ],
)
def test_an_incomplete_back_end_is_an_error(project, pip, copy, file, old, new, error):
    edit(copy / f"cmake/detail/backends/sdk/{file}.cmake", old, new)
    project.python = mocks.other_makers_torch(pip, "2.1.0+corex.3.2.3", cuda="10.2")
    project.write("find_package(OpBuilder REQUIRED COMPONENTS CUDA)")
    project.configure(f"-DOpBuilder_DIR={copy}/cmake").fails(f"back end sdk {error}")


def test_a_struct_keeps_any_text(folder):
    text = 'a;b [c \\ "d" ${e} $ENV{HOME} %3B%25 &f=g ]] @h@ \\; \u00e9\t#'
    body = """
    _opbuilder_struct(inner "text=$ENV{TEXT}" empty=)
    _opbuilder_struct(outer "list=${inner};${inner}" text=old "${inner}")
    _opbuilder_unpack(outer "${outer}")
    list(GET outer_list 1 second)
    _opbuilder_field(nested "${second}" text)
    show(outer_text)
    show(nested)
    """
    result = scripts.cmake(folder, "base/struct", body, env={"TEXT": text}).ok()
    assert result.value("outer_text") == result.value("nested") == text


def test_a_trial_gets_its_variables_whole(folder):
    program = write(folder / "a=b/show", '#!/bin/sh\nprintf "%s" "$LIB"', executable=True)
    body = f"""
    _opbuilder_struct(variables "LIB=$ENV{{VALUE}}")
    _opbuilder_env_command(env "${{variables}}")
    _opbuilder_run(it 30 ${{env}} [[{program}]])
    show(it_output)
    """
    result = scripts.cmake(folder, "base/run", body, env={"VALUE": "C:\\a\\;C:\\b c;D:\\"}).ok()
    assert result.value("it_output") == "C:\\a/;C:\\b c;D:/"


def test_choosing_prints_and_changes_nothing(cuda, folder):
    """With an ambient compiler to pass over, and a toolkit variable to complain of."""
    cuda.env["NVCC_APPEND_FLAGS"] = f"-ccbin {folder.parent}/gone"
    cuda.env["CUDA_HOME"] += "/bin"
    cuda.write(
        f"""
        include([[{scripts.DETAIL}/include.cmake]])
        _opbuilder_include(backends/all choose/choose)
        _opbuilder_register_backends()
        function(state out)
          get_cmake_property(cache CACHE_VARIABLES)
          execute_process(COMMAND env OUTPUT_VARIABLE environment)
          get_property(record GLOBAL PROPERTY _opbuilder_record.toolkit)
          _opbuilder_load(python torch backend toolkit host cxx archs)
          set(known "${{python_known}}${{torch_known}}${{toolkit_known}}${{host_known}}")
          string(MD5 ${{out}} "${{cache}}${{environment}}${{record}}${{known}}${{archs_known}}")
          return(PROPAGATE ${{out}})
        endfunction()
        state(before)
        _opbuilder_choose(first CXX DEVICE REQUIRED)
        _opbuilder_choose(second CXX DEVICE REQUIRED)
        state(after)
        string(COMPARE EQUAL "${{first_choices}}" "${{second_choices}}" same)
        foreach(name IN ITEMS before after same first_device)
          show(${{name}})
        endforeach()
        """,
        "NONE",
    )
    result = cuda.configure().ok("same=<1>", "first_device=<1>")
    assert result.value("before") == result.value("after")
    assert "OpBuilder:" not in result.output


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_build_folder_of_the_first_release_still_builds(cuda, folder, generator):
    """Made under `opbuilder run`, whose toolchain file it keeps, and then OpBuilder is upgraded."""
    package, archive = folder.parent / "package", folder / "release.tar"
    if run("git", "-C", ROOT, "archive", "-o", archive, "8f9c4d1").status:
        pytest.skip("needs the history of the repository")
    if generator == "Ninja" != cuda.generator:
        pytest.skip("needs Ninja")
    shutil.unpack_archive(archive, package)
    cuda.generator = generator
    cuda.options = [f"-DCMAKE_TOOLCHAIN_FILE={package}/cmake/detail/scripts/run_toolchain.cmake"]
    cuda.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    body = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
    body += "add_torch_extension(m SOURCES m.cpp k.cu)"
    cuda.write(body, files={"m.cpp": mocks.MODULE, "k.cu": "__global__ void k() {}"})
    cuda.configure().ok()
    cuda.build().ok()

    for name in ("cmake", "modules", "toolchains", "python"):
        shutil.rmtree(package / name)
        shutil.copytree(ROOT / name, package / name, copy_function=shutil.copy)
    del cuda.env["TORCH_CUDA_ARCH_LIST"]
    write(cuda.source / "m.cpp", f'#define VALUE "upgraded"\n{mocks.MODULE}')
    cuda.build().ok()
    cuda.execute("import m; print(m.value())").ok("upgraded")
    assert cuda.record["architectures"]["list"] == ["80-real"]
