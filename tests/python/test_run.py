"""opbuilder run and env, with builds that call the compilers as setuptools does."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from support import mocks
from support.project import dynamic, run, write

KERNEL = """
#include <cuda_runtime.h>
__global__ void kernel() {}
int launch() { kernel<<<1, 1>>>(); return cudaGetLastError(); }
"""
BUILD = """
"$CUDA_HOME/bin/nvcc" -ccbin /no/such/g++ -gencode arch=compute_35,code=sm_35 -std=c++14 \
  -DTORCH_EXTENSION_NAME=m -Xcompiler -fPIC -c k.cu -o k.o
$CXX -B /no/such/compiler_compat -shared k.o "-L$CUDA_HOME/lib64" "-Wl,-rpath,$CUDA_HOME/lib64" \
  "-L$0/lib" -lc10 -lcudart -o m.so
"""
AWKWARD = 'it\'s "a" $HOME `id` \\ ! \u2019 é'


def variables(project, *options):
    """Only standard output, which is what a shell evaluates."""
    command, env = project.opbuilder_command("env", *options)
    return subprocess.run(command, env=env, capture_output=True, check=True).stdout


def test_a_build_gets_the_toolkit_and_outlives_the_cache(cuda, cuda_environment, folder, tmp_path):
    write(folder / "k.cu", KERNEL)
    wrong = mocks.toolkit(folder / "wrong", "10.2")
    cuda.env.update(CUDACXX=f"{cuda.env['CUDA_HOME']}/bin/nvcc", CUDA_HOME=wrong)
    cuda.env.update(NVCC_APPEND_FLAGS="-ccbin=/no/such/g++", OPBUILDER_CACHE_DIR=tmp_path / "cache")
    build = "sh", "-ec", BUILD, cuda_environment.torch
    result = cuda.under_run(*build, options=["--arch", "8.6"], cwd=folder)
    result.ok("left out sm_35", "raised C++14 to C++17", "architecture 8.6")
    assert "never called" not in result.output
    assert "GPU code for sm_86" in cuda.opbuilder("explain", folder / "m.so").output
    assert "/views/" not in " ".join(dynamic(folder / "m.so", "R(?:UN)?PATH"))

    cuda.opbuilder("cache").ok("views/cuda")
    cuda.opbuilder("cache", "prune", "--size", "0").ok("removed 0 ")
    cuda.opbuilder("cache", "clear").ok("removed 1 ")
    files = [str(cuda_environment.torch / "lib/libc10.so"), str(folder / "m.so")]
    cuda.execute(f"import ctypes\nfor file in {files}: ctypes.CDLL(file)").ok()


def test_a_fallback_to_cpu_code_is_warned_of(cuda, cuda_environment, folder):
    write(folder / "m.cpp", "")
    build = "sh", "-c", '$CXX -shared m.cpp "-L$0/lib" -lc10', cuda_environment.torch
    cuda.under_run(*build, cwd=folder).ok("nvcc was never called")
    assert "never called" not in cuda.under_run("true").ok().output
    cuda.env["FORCE_CUDA"] = "0"
    assert "never called" not in cuda.under_run(*build, cwd=folder).ok().output


def test_what_is_set(cuda, folder):
    chosen = mocks.compiler(folder / "g++-10", 10)
    cuda.env["MAX_JOBS"] = "3"
    options = "--shell", "json", "--arch", "8.0", "--arch", "90", "--host-compiler", chosen
    found = json.loads(variables(cuda, *options))
    expected = {"TORCH_CUDA_ARCH_LIST": "8.0;9.0+PTX", "FORCE_CUDA": "1", "MAX_JOBS": "3"}
    assert expected.items() <= found.items()
    assert shutil.which("nvcc", path=found["PATH"]) == f"{found['CUDA_HOME']}/bin/nvcc"
    assert shutil.which("python", path=found["PATH"]) == str(cuda.python)
    run(found["CXX"], "-E", "-dM", "identify.cpp").ok("__GNUC__ 10")

    # As when a library calls activate() under run.
    cuda.env.update(found)
    assert json.loads(variables(cuda, *options)) == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--arch", "banana"], "unknown CUDA architecture 'banana' in --arch"),
        (["--host-compiler", "/no/such/g++"], "Fix: leave out --host-compiler"),
    ],
)
def test_bad_options_stop_before_the_command(cuda, options, message):
    result = cuda.under_run("echo", "the command ran", options=options).fails(message)
    assert "the command ran" not in result.output and "Traceback" not in result.output


@pytest.mark.parametrize("flag", ["--bogus", "-Xcompiler=-fbogus"])
def test_a_bad_flag_in_nvccs_variable_is_not_blamed_on_the_compiler(cuda, flag):
    cuda.env["NVCC_APPEND_FLAGS"] = flag
    result = cuda.under_run("true", options=["--arch", "9.0"])
    assert result.fails("flags in NVCC_APPEND_FLAGS", "bogus").fix == "unset NVCC_APPEND_FLAGS"


def test_with_no_toolkit_only_cuda_code_is_refused(isolated, pip, folder):
    isolated.python = pip.add_torch(cuda="99.0").python
    isolated.env["PATH"] = f"{mocks.toolkit(folder / 'wrong', '10.2')}/bin:/usr/bin:/bin"
    isolated.under_run("true").ok("CUDA code cannot be built", "opbuilder provision")
    isolated.under_run("nvcc", "--version").fails("no CUDA toolkit fits")
    isolated.env["FORCE_CUDA"] = "1"
    isolated.under_run("true").fails("no CUDA toolkit fits", "Fix: ")


def test_a_command_in_one_word_is_not_repeated_with_its_password(cpu):
    result = cpu.opbuilder("run", "--", "pip install -i https://me:s3cret@index.invalid x")
    assert "s3cret" not in result.fails("command not found").output


def test_the_exit_status_is_the_commands(cpu, folder):
    assert cpu.under_run("sh", "-c", "exit 7").status == 7
    assert cpu.under_run("sh", "-c", "kill -TERM $$").status == -signal.SIGTERM
    assert cpu.opbuilder("run", "--", "no-such").fails("no-such: command not found").status == 127
    assert cpu.opbuilder("run", "--", folder).fails("Permission denied").status == 126
    cpu.opbuilder("run").fails("run needs a command")
    cpu.under_run("printf", "<%s>", AWKWARD, "--", "--arch").ok(f"<{AWKWARD}><--><--arch>")


@pytest.mark.parametrize("name", ["TERM", "INT"])
def test_signals_reach_the_command(cpu, name):
    script = (
        f"trap 'echo caught; exit 5' {name}; echo ready; for i in $(seq 300); do sleep .1; done"
    )
    command, env = cpu.opbuilder_command("run", "--", "sh", "-c", script)
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=env, **options) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert (process.stdout.read(), process.wait()) == ("caught\n", 5)


@pytest.mark.parametrize(
    ("shell", "program", "script"),
    [
        ("sh", "sh", 'eval "$(cat values)"'),
        ("bash", "bash", 'eval "$(cat values)"'),
        ("zsh", "zsh", 'eval "$(cat values)"'),
        ("fish", "fish", "cat values | source"),
        ("tcsh", "tcsh", 'eval "`cat values`"'),
        ("powershell", "pwsh", "Get-Content -Raw values | Invoke-Expression"),
    ],
)
def test_env_is_quoted_for_each_shell(cpu, folder, shell, program, script):
    if not (program := shutil.which(program)):
        pytest.skip(f"needs {shell}")
    cpu.env["PATH"] += f":/{AWKWARD}"
    expected = json.loads(variables(cpu, "--shell", "json"))
    assert AWKWARD in expected["PATH"]
    (folder / "values").write_bytes(variables(cpu, "--shell", shell))
    env = {"PATH": os.defpath, "HOME": folder, "LANG": "C.UTF-8"}
    output = run(program, "-c", f"{script}; /usr/bin/env", env=env, cwd=folder).ok().output
    assert {f"{name}={value}" for name, value in expected.items()} <= set(output.splitlines())
