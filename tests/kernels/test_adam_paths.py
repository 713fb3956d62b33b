"""Each CPU path for real: forced on this CPU, and on other CPUs under qemu-user."""

import platform
import re
import sys
from pathlib import Path

import pytest
from opbuilder import optim
from support import cross
from support.project import ROOT, run, with_sources

FEATURES = {"scalar": "", "avx2": "avx2", "avx512": "avx512bw", "neon": "asimd"}
# The operator, since an optimizer's imports take minutes under qemu.
# No NumPy, whose own start-up may need a newer CPU than the emulated one.
STEP = """
import sys
sys.modules["numpy"] = None
import hashlib, torch, opbuilder.optim
opbuilder.optim.load_ops()
digest = hashlib.sha256()
for dtype in (torch.float32, torch.bfloat16, torch.float16):
    values = (torch.arange(5 * 20011).remainder(251) / 64).to(dtype).view(5, -1)
    lists = [[row] for row in values[:4]] + [[torch.zeros(())], [values[4]], [], []]
    torch.ops.opbuilder.adam_(*lists, lr=0.1, max_grad_norm=1.0, stochastic_rounding=True)
    digest.update(bytes(values.view(torch.uint8).flatten().tolist()))
print(opbuilder.optim.cpu_isa(), digest.hexdigest())
"""


def step(*wrapper, isa=""):
    optim.load_ops()
    env = with_sources(OPBUILDER_CPU_ISA=isa)
    return run(*wrapper, sys.executable, "-B", "-c", STEP, env=env)


def require_cpu(isa):
    if FEATURES[isa] not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this CPU lacks {isa}")


@pytest.fixture(scope="module")
def digest():
    return step().ok().output.split()[-1]


@pytest.mark.parametrize("isa", FEATURES)
def test_a_forced_path_gives_the_same_bits_and_passes_the_numerical_tests(isa, digest):
    require_cpu(isa)
    step(isa=isa).ok(f"{isa} {digest}")
    if isa != optim.cpu_isa():
        tests = Path(__file__).with_name("test_adam_numerics.py")
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
        run(*command, env=with_sources(OPBUILDER_CPU_ISA=isa)).ok(" passed")


def test_forcing_a_path_that_the_cpu_lacks():
    isa = "avx2" if platform.machine() == "aarch64" else "neon"
    step(isa=isa).fails(f"RuntimeError: OPBUILDER_CPU_ISA is {isa}, but this CPU lacks it")


def test_the_same_binary_on_a_cpu_without_avx(digest):
    step(*cross.emulated_x86("Nehalem")).ok(f"scalar {digest}")


def driver(project, architecture):
    """Builds the kernels and driver.cpp, with no torch, and gives the command that runs them."""
    kernels = ROOT / "kernels"
    body = f"""
    add_torch_library(program STATIC SOURCES [[{Path(__file__).with_name("driver.cpp")}]]
      INCLUDE_DIRECTORIES [[{kernels}/adam]] [[{kernels}/common]] CXX_OPTIONS -ffp-contract=off)
    opbuilder_target_sources(program SOURCES [[{kernels}/adam/cpu/kernels.cpp]]
      ISAS avx2 avx512 neon)
    """
    return cross.build_program(project, architecture, body)


@pytest.mark.parametrize(
    ("architecture", "isa"),
    [("x86_64", "avx2"), ("aarch64", "neon"), ("powerpc64le", "scalar"), ("riscv64", "scalar")],
)
def test_other_cpus_match_float64_and_each_other(cpu, architecture, isa):
    output = cpu.run(*driver(cpu, architecture)).ok(f"{isa}: within bounds").output
    # A change of these bits is a change of the arithmetic, which resumed runs would show.
    assert re.findall(r"digest (\w+)", output) == ["aec4f95032d89621"]
