"""The protocols with no torch: under sanitizers, on other CPUs, and the GPU's in an emulation."""

import re
import shutil
from pathlib import Path

import pytest
from support import cross
from support.project import ROOT, run

HERE = Path(__file__).with_name("allreduce")
HOST = ["cpu/cpu_transport.cpp", "host/channel.cpp", "host/faults.cpp", "host/segment.cpp"]


@pytest.fixture
def kernels(tmp_path):
    """A copy, which a test may damage."""
    return shutil.copytree(ROOT / "kernels", tmp_path / "kernels")


def damage(file, old, new):
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


def build(kernels, *arguments):
    compiler = shutil.which("g++") or pytest.skip("needs g++")
    folders = [HERE / "cuda_on_cpu", kernels / "allreduce", kernels / "common", ROOT / "include"]
    flags = ["-std=c++17", "-O1", "-pthread", "-ffp-contract=off", *(f"-I{f}" for f in folders)]
    run(compiler, *flags, *arguments, "-o", kernels / "program").ok()
    return kernels / "program"


def run_cpu_ranks(kernels, sanitizer):
    sources = [kernels / "allreduce" / name for name in [*HOST, "cpu/kernels.cpp"]]
    unit = kernels / "all.cpp"
    unit.write_text("".join(f'#include "{path}"\n' for path in [*sources, HERE / "cpu_ranks.cpp"]))
    program = build(kernels, f"-fsanitize={sanitizer}", "-DOPBUILDER_ISA=isa_scalar", unit, "-ldl")
    # Older sanitizers cannot start under the wider random layouts of newer kernels.
    fixed = ["setarch", "-R"] if run("setarch", "-R", "true").status == 0 else []
    env = {"TSAN_OPTIONS": "halt_on_error=1", "PATH": "/usr/bin:/bin"}
    return run(*fixed, program, 600, env=env)


@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_the_cpu_protocol_under_a_sanitizer(kernels, sanitizer):
    run_cpu_ranks(kernels, sanitizer).ok("8 ranks", "all sums are right")


def test_thread_sanitizer_would_see_a_missing_release(kernels):
    damage(kernels / "allreduce/host/channel.cpp", "memory_order_seq_cst", "memory_order_relaxed")
    run_cpu_ranks(kernels, "thread").fails("ThreadSanitizer: data race")


@pytest.mark.parametrize(("architecture", "isa"), [("x86_64", "avx2"), ("aarch64", "neon")])
def test_other_cpus_give_the_same_bits(cpu, architecture, isa):
    folder = ROOT / "kernels/allreduce"
    sources = " ".join(
        f"[[{path}]]" for path in [HERE / "cpu_ranks.cpp", *map(folder.joinpath, HOST)]
    )
    body = f"""
    add_torch_library(program STATIC SOURCES {sources}
      INCLUDE_DIRECTORIES [[{folder}]] [[{folder}/../common]] CXX_OPTIONS -O1 -ffp-contract=off)
    opbuilder_target_sources(program SOURCES [[{folder}/cpu/kernels.cpp]] ISAS avx2 neon)
    set_target_properties(program PROPERTIES UNITY_BUILD ON)
    """
    result = cpu.run(*cross.build_program(cpu, architecture, body), 100)
    output = result.ok(f"{isa}: all sums are right").output
    assert re.findall(r"8 ranks, digest (\w+)", output) == ["3c7b8e62bf41bf1"]


def test_the_gemm_on_arm(cpu):
    folder = ROOT / "kernels/allreduce"
    body = f"""
    add_torch_library(program STATIC SOURCES [[{HERE}/products.cpp]]
      INCLUDE_DIRECTORIES [[{folder}]] [[{folder}/../common]] CXX_OPTIONS -O1)
    opbuilder_target_sources(program SOURCES [[{folder}/cpu/multiply.cpp]] ISAS neon)
    """
    cpu.run(*cross.build_program(cpu, "aarch64", body)).ok("neon: all products are right")


def run_gpu_ranks(kernels):
    return run(
        build(kernels, "-Wno-unknown-pragmas", "-fno-strict-aliasing", HERE / "gpu_ranks.cpp")
    )


def test_the_gpu_protocol_in_an_emulation(kernels):
    run_gpu_ranks(kernels).ok("all sums and faults are right")


def test_a_disagreement_reaches_all_ranks_though_a_first_block_starts_late(kernels):
    start = "__shared__ uint64_t epoch;"
    is_late = "peers.rank == 1 && call.count == 18000 && blockIdx.x == 0 && threadIdx.x == 0"
    wait = f"if ({is_late}) std::this_thread::sleep_for(std::chrono::seconds(1));"
    damage(kernels / "allreduce/cuda/exchange.cuh", start, start + wait)
    run_gpu_ranks(kernels).ok("all sums and faults are right")


def test_the_emulation_would_see_a_missing_barrier(kernels):
    damage(kernels / "allreduce/cuda/algorithms.cuh", "exchange.barrier(1);", "")
    run_gpu_ranks(kernels).fails("wrong: ")
