"""The whole way for an author, with real torches: new, edit, test, one wheel, and its users."""

import shutil
import zipfile

import pytest
from support import environments, installers
from support.project import ROOT, run

pytestmark = pytest.mark.thorough
#: For the CPU, for CUDA 12 and for CUDA 13.
TORCHES = "cpu", "drifted", "newest"
CALL = """
import torch, my_ops
assert my_ops.swiglu(torch.full((2,), 50.0), torch.ones(2)).tolist() == [100, 100]
try:
    my_ops.swiglu(torch.ones(2), torch.ones(3))
except RuntimeError as error:
    print(error)
print("CUDA", torch._C._dispatch_has_kernel_for_dispatch_key("my_ops::swiglu", "CUDA"))
"""


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def env(shared_cache):
    clean = {"PYTHONPATH": "", "CUDA_VISIBLE_DEVICES": "", "TORCH_CUDA_ARCH_LIST": "9.0"}
    return environments.installer_env() | clean | {"OPBUILDER_CACHE_DIR": shared_cache}


@pytest.fixture
def opbuilder(folder, env):
    start = environments.get("publisher") / "bin/python", "-m", "opbuilder"
    return lambda *words: run(*start, *words, env=env | {"PYTHONPATH": ROOT / "python"}, cwd=folder)


def test_it_installs_and_passes_its_tests_as_generated(folder, env, opbuilder):
    opbuilder("new", "my_ops").ok()
    ours = installers.opbuilder_wheel(folder / "index")
    with environments.copy_of("newest", "author") as prefix:

        def python(*words):
            return run(prefix / "bin/python", *words, env=env, cwd=folder / "my_ops")

        output = python("-m", "pip", "install", "-v", "-f", ours, "-e", ".[test]").ok().output
        assert "outside the isolated build" in output and "Collecting torch" not in output
        python("-m", "pytest", "-q").ok("16 passed")
        python("benchmarks/swiglu.py").ok("fused", "1024 x 4096")
    assert '"arguments"' in (folder / "my_ops/build/compile_commands.json").read_text()


def test_one_wheel_for_three_torches(folder, env, opbuilder):
    opbuilder("new", "my_ops").ok()
    replace(folder / "my_ops/csrc/swiglu.h", "static_cast<T>(x /", "static_cast<T>(2 * x /")
    pythons = {name: environments.get(name) / "bin/python" for name in TORCHES}
    options = [word for python in pythons.values() for word in ("--python", python)]
    opbuilder("wheel", "my_ops", *options, "--arch", "9.0", "-w", "dist").ok("one wheel for")
    shutil.rmtree(folder / "my_ops")
    opbuilder("cache", "clear").ok()

    (wheel,) = folder.glob("dist/*")
    assert wheel.name.startswith("my_ops-0.1.0-cp310-abi3-manylinux_2_28_")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if ".libs/" in name.rstrip("/")]
    tools = environments.get("publisher") / "bin"
    run(tools / "twine", "check", "--strict", wheel).ok("PASSED")
    for name, python in pythons.items():
        prefix = folder / name
        run(python, "-m", "venv", "--without-pip", prefix).ok()
        where = "import torch; print(torch.__path__[0].removesuffix('/torch'))"
        (site,) = prefix.glob("lib/python3*/site-packages")
        (site / "torch.pth").write_text(run(python, "-c", where).ok().output)
        python = prefix / "bin/python"
        run(tools / "pip", "--python", python, "install", "--no-index", wheel, env=env).ok()
        run(python, "-c", CALL, env={}, cwd="/").ok("same shape", f"CUDA {name != 'cpu'}")


def test_opbuilders_own_wheel_is_ready_too(folder):
    (wheel,) = installers.opbuilder_wheel(folder).glob("*.whl")
    run(environments.get("publisher") / "bin/twine", "check", "--strict", wheel).ok("PASSED")
    names = zipfile.ZipFile(wheel).namelist()
    assert "opbuilder/examples/starter/.github/workflows/ci.yml" in names
    assert "opbuilder/examples/starter/.gitignore" in names
