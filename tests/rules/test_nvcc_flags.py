"""The spellings of -ccbin and -gencode, which CMake and the launchers each have to read."""

import shlex
import sys

import pytest
from support import scripts
from support.project import run, write

CCBIN = [
    "-ccbin /a/g++",
    "-ccbin=/a/g++",
    "--compiler-bindir /a/g++",
    "--compiler-bindir=/a/g++",
    '-ccbin "/a b/g++"',
    "-ccbin='/a b/g++'",
    "-ccbin /first/g++ -ccbin /a/g++",
]
GENCODE = [
    "-gencode arch=compute_52,code=sm_52",
    "-gencode=arch=compute_52,code=sm_52",
    "--generate-code arch=compute_52,code=sm_52",
    "--generate-code=arch=compute_52,code=[sm_52,compute_52]",
    "-arch sm_52",
    "-arch=sm_52",
    "--gpu-architecture=compute_52 --gpu-code sm_52",
    "--gpu-architecture compute_52 -code=sm_52",
]


def launch(folder, script, *arguments, flags="", variable=""):
    command = sys.executable, scripts.spy(folder), *shlex.split(f"-O2 {flags} -g")
    env = {"PATH": "/usr/bin:/bin", "NVCC_APPEND_FLAGS": variable}
    return scripts.seen(run("sh", scripts.DETAIL / script, *arguments, *command, env=env))


@pytest.mark.parametrize("flags", CCBIN)
def test_ccbin(folder, flags):
    body = '_opbuilder_split_ccbin(compiler rest "${FLAGS}")\nshow(compiler)\nshow(rest)'
    result = scripts.cmake(folder, "probe/ccbin", body, FLAGS=f"-O2 {flags} -g").ok()
    assert result.value("compiler") == shlex.split(flags)[-1].rpartition("=")[2]
    assert result.value("rest") == "-O2 -g"

    assert launch(folder, "launchers/nvcc.sh", "", variable=f"-O2 {flags} -g")[1] == "-O2 -g"
    assert launch(folder, "launchers/clang.sh", "nvidia", ",", flags=flags)[0] == ["-O2", "-g"]

    # The wrapper of `opbuilder run`, with the spy in place of all that it calls.
    write(folder / "arguments.sh", "correct_word() { :; }")
    wrapper = (scripts.DETAIL / "templates/nvcc.sh.in").read_text().partition("launch ")[0]
    wrapper = wrapper.replace("@view_word@", shlex.quote(str(folder))) + 'exec "$@"'
    assert launch(folder, write(folder / "nvcc", wrapper), flags=flags)[0] == ["-O2", "-g"]


@pytest.mark.parametrize("flags", GENCODE)
def test_gencode(folder, flags):
    body = '_opbuilder_cuda_architectures_in_flags(given pairs "${FLAGS}")\n'
    body += "show(given)\nshow(pairs)"
    result = scripts.cmake(folder, "choose/cuda_default", body, FLAGS=f"-O2 {flags} -g").ok()
    assert result.value("given") == "TRUE" and "52/sm_52" in result.value("pairs")

    words = launch(folder, "launchers/clang.sh", "nvidia", ",", flags=flags)[0]
    assert {word for word in words if "ptx" not in word} == {"-O2", "--cuda-gpu-arch=sm_52", "-g"}

    # A toolkit whose oldest is sm_75 must see none of them.
    arguments = "80/sm_80", "strict", "X", "75"
    words = launch(folder, "launchers/add_architectures.sh", *arguments, flags=flags)[0]
    assert words == ["-O2", "-g"]
