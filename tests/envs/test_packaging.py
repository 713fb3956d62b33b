"""The opbuilder wheel, and wheels built with it, through the real pip and scikit-build-core."""

import shutil
import sys
import zipfile

import pytest
from support import environments, installers
from support.project import ROOT, dynamic, run, write

NOT_ACTIVATED = {"PATH": "/usr/bin:/bin"}


def pip(python, *arguments, **variables):
    env = environments.installer_env() | variables
    env.pop("PYTHONPATH", None)
    return run(python, "-m", "pip", *arguments, env=env)


def example(python, name, **variables):
    return run(python, ROOT / "examples" / name / "run.py", env=NOT_ACTIVATED | variables)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    pip(environments.get("newest") / "bin/python", "wheel", "--no-deps", "-w", folder, ROOT).ok()
    return folder


@pytest.fixture(scope="module")
def builder(wheels, tmp_path_factory):
    """An interpreter with torch, OpBuilder and scikit-build-core."""
    with environments.copy_of("newest", "builder") as prefix:
        python = prefix / "bin/python"
        pip(
            python, "install", f"{next(wheels.glob('opbuilder-*'))}[stubs]", "scikit-build-core"
        ).ok()
        yield python


def build_wheel(builder, name, folder):
    source = shutil.copytree(ROOT / "examples" / name, folder / name)
    pip(builder, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, source).ok()
    shutil.rmtree(source)
    return next(folder.glob("*.whl"))


def test_it_installs_from_git_with_no_torch(tmp_path):
    run("git", "clone", "-q", ROOT, tmp_path / "clone").ok()
    run(sys.executable, "-m", "venv", tmp_path / "venv").ok()
    python = tmp_path / "venv/bin/python"
    pip(python, "install", f"git+{(tmp_path / 'clone').as_uri()}").ok()
    shutil.rmtree(tmp_path / "clone")
    assert "torch" not in pip(python, "list").ok("cmake", "ninja").output
    folder = run(python.with_name("opbuilder"), "cmake-dir", env={}).ok().output.strip()
    run("ls", f"{folder}/OpBuilderConfig.cmake", f"{folder}/../modules/TorchExtension.cmake").ok()
    code = "from opbuilder._tools import find; print(find('cmake'), find('ninja'))"
    assert run(python, "-c", code, env=NOT_ACTIVATED).ok().output.count(f"{tmp_path}/venv") == 2


@pytest.mark.thorough
def test_the_jit_example_with_nothing_activated(builder, tmp_path):
    settings = {"OPBUILDER_CACHE_DIR": tmp_path}
    for switch in ("ON", "OFF"):
        result = example(builder, "jit", OPBUILDER_JIT=switch, **settings)
        result.ok("twice gives tensor([2., 2.])", "softsign gives tensor([0.5000, 0.5000])")


def test_a_wheel_imports_in_another_environment_but_not_with_another_torch(builder, tmp_path):
    wheel = build_wheel(builder, "package", tmp_path)
    with environments.copy_of("newest", "user") as prefix:
        pip(prefix / "bin/python", "install", "--no-deps", wheel).ok()
        example(prefix / "bin/python", "package").ok("both modules share one library")
    zipfile.ZipFile(wheel).extractall(tmp_path / "files")
    for binary in (tmp_path / "files").rglob("*.so"):
        assert all(entry.startswith("$ORIGIN") for entry in dynamic(binary, "RPATH"))
    result = example(
        environments.get("oldest") / "bin/python", "package", PYTHONPATH=tmp_path / "files"
    )
    result.fails("was built for", "Rebuild it in this environment")
    assert "undefined symbol" not in result.output


@pytest.mark.thorough
def test_an_editable_install_rebuilds_and_has_stubs(builder, tmp_path):
    source = shutil.copytree(ROOT / "examples/package", tmp_path / "package")
    lists = source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("shapes._circles", "shapes._circles STUBS"))
    pip(builder, "install", "--no-deps", "--no-build-isolation", "-e", source).ok()
    try:
        # Which of the two holds the installed files depends on scikit-build-core's version.
        places = [source, *builder.parents[1].glob("lib/*/site-packages")]
        stub = next(path for place in places for path in place.rglob("shapes/_circles.pyi"))
        assert "def calls() -> int" in stub.read_text()
        core = source / "src/core.cpp"
        write(core, core.read_text().replace("counter{0}", "counter{40}"))
        env = {"PATH": f"{builder.parent}:/usr/bin:/bin"}
        run(builder, "-c", "import shapes; print('calls', shapes.calls())", env=env).ok("calls 40")
    finally:
        pip(builder, "uninstall", "-y", "shapes").ok()


@pytest.mark.thorough
def test_one_stable_wheel_for_three_torches_and_two_pythons(builder, tmp_path):
    wheel = build_wheel(builder, "stable", tmp_path)
    assert "-cp310-abi3-" in wheel.name
    zipfile.ZipFile(wheel).extractall(tmp_path / "files")
    versions = set()
    for name in ("newest", "cpu", "minimal"):
        python = environments.get(name) / "bin/python"
        example(python, "stable", PYTHONPATH=tmp_path / "files").ok("squared matches torch")
        versions.add(run(python, "-V").output.rpartition(".")[0])
    assert len(versions) > 1
    oldest = environments.get("oldest") / "bin/python"
    example(oldest, "stable", PYTHONPATH=tmp_path / "files").fails("torch 2.10 or later")


def test_build_isolation_with_another_torch_than_the_real_one(builder, wheels, tmp_path):
    source = shutil.copytree(ROOT / "examples/package", tmp_path / "package")
    other = installers.torch_wheel(tmp_path, "9.0", "9.0")
    links = "--find-links", wheels, "--find-links", other.parent
    result = pip(builder, "install", "--no-deps", *links, source)
    result.fails("build isolation brought torch 9.0", "has torch 2.", "--no-build-isolation")


@pytest.mark.thorough
def test_an_editable_install_and_then_a_wheel_for_another_real_torch(builder, wheels, tmp_path):
    """They share one build-dir, and the first has the oldest scikit-build-core."""
    source = installers.package(tmp_path / "source")
    for name in ("CMakeLists.txt", "softsign.cpp"):
        shutil.copy(ROOT / "examples/cpu" / name, source)
    options = "--no-deps", "--no-build-isolation"
    with environments.copy_of("oldest", "editable") as prefix:
        first = prefix / "bin/python"
        pip(first, "install", *wheels.glob("opbuilder-*"), "scikit-build-core==0.10.*").ok()
        pip(first, "install", *options, "-e", source).ok()
        pip(builder, "wheel", *options, "-w", tmp_path, source).ok()
        example(first, "cpu").ok("Building CXX")
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "files")
    example(builder, "cpu", PYTHONPATH=tmp_path / "files").ok()
