"""explain and doctor load what looks sound, and so find what no file shows."""

import shlex
import sysconfig

import pytest
from support import environments, mocks
from support.project import run, write

FLAGS = f"-I{sysconfig.get_path('include')}", "-DTORCH_EXTENSION_NAME=m"
STATIC_TLS = """
__attribute__((tls_model("initial-exec"))) thread_local char room[1 << 20];
char* use() { return room; }
"""


def module(pip, code="", *flags, place=""):
    return mocks.library(pip.site / place / "m.so", code + mocks.MODULE, *FLAGS, *flags)


def after(project, fix, *command):
    return project.run("sh", "-c", f"{fix} && {shlex.join(map(str, command))}")


def noexec(project, folder):
    if run("unshare", "--map-root-user", "--mount", "true").status:
        pytest.skip("needs unshare, for a mount of its own")
    folder.mkdir(exist_ok=True)
    path = shlex.quote(str(folder))
    environments.mount(
        project, f"mount --bind {path} {path}", f"mount -o remount,bind,noexec {path}"
    )
    return folder


@pytest.mark.parametrize(
    ("code", "flag", "cause"),
    [("", "-fsanitize=address", "-fsanitize"), (STATIC_TLS, "-O1", "thread-local storage")],
    ids=["asan", "tls"],
)
def test_what_must_be_loaded_first(cpu, pip, code, flag, cause):
    module(pip, code, flag)
    assert cpu.run(cpu.python, "-c", "import m").status
    fix = cpu.opbuilder("explain", "m").fails("will fail", cause).fix
    after(cpu, fix, cpu.python, "-c", "import m").ok()


@pytest.mark.parametrize(
    ("start", "symptom"),
    [
        ("raise(SIGSEGV)", "Segmentation fault"),
        ("raise(SIGILL)", "instructions that this CPU lacks"),
        ("(_exit(0), 0)", "exit status 0"),
    ],
)
def test_a_module_that_ends_the_process(cpu, pip, start, symptom):
    module(pip, f"#include <csignal>\n#include <unistd.h>\nint started = {start};")
    assert "should" not in cpu.opbuilder("explain", "m").fails(symptom).output


def test_a_package_that_raises(cpu, pip):
    path = module(pip, place="package")
    module(pip, place="package/inner")
    write(pip.site / "package/__init__.py", "import absent")
    for subject in ("package", path):
        cpu.opbuilder("explain", subject).fails("ModuleNotFoundError: No module named 'absent'")


def test_a_cache_that_is_mounted_noexec(cpu, folder):
    cache = noexec(cpu, folder / "cache")
    path = mocks.library(cache / "jit/m/builds/0/m.so", mocks.MODULE, *FLAGS)
    cpu.opbuilder("explain", path).fails("failed to map segment", f"{cache}, is on", "noexec")
    result = cpu.opbuilder("doctor").fails("mounted noexec", "adam: no", "your extensions: CPU")
    assert "Nothing blocks" not in result.output
    command, cpu.env = cpu.opbuilder_command("doctor")
    cpu.wrapper = []
    after(cpu, result.fix, *command).ok("Nothing blocks a build")


def test_a_build_folder_that_is_mounted_noexec(cpu):
    noexec(cpu, cpu.binary)
    body = "find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)"
    cpu.write(body, files={"m.cpp": mocks.MODULE}).configure().ok()
    cpu.build().fails("is on a file system mounted noexec")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("CXXFLAGS", "-fsanitize=address", "built with -fsanitize"),
        ("LDFLAGS", "-lgone", "cannot find -lgone"),
    ],
)
def test_doctor_builds_with_the_users_flags(cpu, name, value, cause):
    cpu.env[name] = value
    assert cpu.opbuilder("doctor").fails(cause, "your extensions: no").fix == f"unset {name}"


def test_doctor_compiles_with_the_users_cuda_flags(cuda):
    cuda.env["CUDAFLAGS"] = "--no-such-option"
    cuda.opbuilder("doctor").fails("nvcc fails with CUDAFLAGS", "your extensions: CPU only")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("OPBUILDER_CACHE_DIR", "open/cache", "any user can write to"),
        ("OPBUILDER_CACHE_DIR", "a,b", "cannot be used for builds"),
        ("OPBUILDER_CACHE_SIZE", "plenty", "plenty"),
    ],
)
def test_doctor_knows_what_the_jit_loader_refuses(cpu, folder, name, value, cause):
    (folder / "open").mkdir()
    (folder / "open").chmod(0o777)
    cpu.env[name] = value
    cpu.opbuilder("doctor", cwd=folder).fails("error: ", cause, "adam: no")


def test_clangs_sanitizer_which_is_not_linked(cpu, pip):
    module(pip, 'extern "C" void __asan_init();\nvoid use() { __asan_init(); }')
    fix = cpu.opbuilder("explain", "m").fails("built with -fsanitize").fix
    assert "LD_PRELOAD=$(clang -print-file-name=libclang_rt.asan-" in fix
