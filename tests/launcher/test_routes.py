"""Each way to build goes through the launcher."""

import pytest
from support import environments, foreign, mocks
from support.project import write

#: Compiles only if it is left out.
UNUSED = "namespace torch { inline void unused() { no_such_function(); } }\n"
INCLUDE = "#include <torch/unused.h>\n"


def add_header(environment):
    write(environment.torch / "include/torch/unused.h", UNUSED)
    if not (proof := environment.torch / "include/c10/macros/Macros.h").exists():
        write(proof, "")


@pytest.fixture
def extension(project, pip, real_toolkit, shared_cache):
    project.python = pip.add_torch(cuda=real_toolkit[1]).python
    project.env.update(CUDA_HOME=real_toolkit[0], OPBUILDER_CACHE_DIR=shared_cache)
    project.env["TORCH_CUDA_ARCH_LIST"] = "9.0"
    add_header(pip)
    files = {"m.cpp": f'{INCLUDE}#define VALUE "x"\n{mocks.MODULE}'}
    files["k.cu"] = INCLUDE + "__global__ void k() {}"
    lists = "find_package(OpBuilder REQUIRED COMPONENTS CUDA)\n"
    return project.write(lists + "add_torch_extension(m SOURCES m.cpp k.cu)", files=files)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_add_torch_extension(extension, generator):
    extension.generator = generator
    extension.configure().ok()
    extension.build().ok()
    assert "Building" not in extension.build().ok().output
    extension.configure("-DOPBUILDER_TRIM=off").ok()
    extension.build().fails("no_such_function")


def test_behind_the_users_ccache(extension):
    ccache = environments.ccache()
    extension.env["CCACHE_SLOPPINESS"] = "include_file_ctime,include_file_mtime"
    extension.configure(*(f"-DCMAKE_{x}_COMPILER_LAUNCHER={ccache}" for x in ("CXX", "CUDA"))).ok()
    extension.build().ok()
    extension.build("--clean-first").ok()
    extension.run(ccache, "--print-stats").ok("direct_cache_hit\t2")


def test_another_launcher_gets_the_real_command(extension):
    extension.configure("-DCMAKE_CXX_COMPILER_LAUNCHER=env").ok()
    extension.build().fails("no_such_function")


def test_a_setting_that_means_nothing(extension):
    extension.configure("-DOPBUILDER_TRIM=maybe").fails("is none of ON, OFF and COMPARE")


def test_run(project, folder, real_toolkit, shared_cache):
    venv = foreign.environment(folder / "other", cuda=real_toolkit[1])
    add_header(venv)
    project.python = venv.python
    project.env.update(CUDA_HOME=real_toolkit[0], OPBUILDER_CACHE_DIR=shared_cache)
    foreign.project(project.source, files={"k.cu": INCLUDE + "__global__ void k() {}"}, cxx=INCLUDE)
    command = venv.python, "setup.py", "build_ext"
    project.under_run(*command, options=["--arch", "9.0"], cwd=project.source).ok()
    project.env["OPBUILDER_TRIM"] = "OFF"
    result = project.under_run(*command, "-f", options=["--arch", "9.0"], cwd=project.source)
    result.fails("no_such_function")
