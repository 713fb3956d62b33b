"""Isolated and editable builds under the real installers. Each printed fix is run as printed."""

import os
import shutil
import time
import zipfile

import pytest
from support import environments, installers, mocks
from support.project import write

thorough = pytest.mark.thorough
# CI takes uv's cases, since pip needs several seconds to fill each isolated environment.
TOOLS = ["uv", pytest.param("pip", marks=thorough)]
BUILD_TOOLS = "opbuilder", "scikit-build-core"
PYPI, CU126, OLDER = "2.14.1+cu130", "2.14.1+cu126", "2.5.1+cpu"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """As PyPI, whose torch has no local version in its name."""
    folder = installers.opbuilder_wheel(tmp_path_factory.mktemp("index"))
    installers.torch_wheel(folder, "2.14.1", PYPI, "13.0")
    return folder


@pytest.fixture(scope="module")
def torches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torches")
    builds = {PYPI: "13.0", CU126: "12.6", OLDER: None}
    return {name: installers.torch_wheel(folder, name, name, cuda) for name, cuda in builds.items()}


@pytest.fixture
def user(folder, index, torches, shared_cache):
    def make(torch, *packages, name="venv"):
        made = installers.User(folder / name, [index], shared_cache)
        return made.add("pip", *([torches[torch]] if torch else []), *packages)

    return make


def edit(source):
    # `cmake --install` takes two files of the same second for one, and a mock builds that fast.
    time.sleep(1)
    write(source / "m.cpp", mocks.MODULE.replace("(VALUE)", '("edited")'))


def sdist(user, source, folder):
    options = "--sdist", "--no-index", *user.links, "-o", folder
    user.run("uv", "build", *options, source).ok()
    shutil.rmtree(source)
    return next(folder.glob("*.tar.gz"))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_source_package_by_name_for_another_build_of_the_same_version(user, folder, tool):
    me = user(CU126)
    sdist(me, installers.package(folder / "source"), folder / "packages")
    refusal = me.install(tool, "-f", "packages", "sample-ops")
    refusal.fails(f"brought torch {PYPI}", f"{me.python} has torch {CU126}")
    assert ("uv pip install" in refusal.fix) == (tool == "uv")
    me.follow(refusal).ok()
    me.value().ok(f"<{CU126}>")


@thorough
@pytest.mark.parametrize(
    "command",
    [
        "pip install -r list.txt",
        "pip install --use-feature=venv-isolation packages/sample_ops-1.0.tar.gz",
        "../other/bin/python -m pip --python venv/bin/python install sample-ops",
        "uv pip install --no-index --python=venv sample-ops",
    ],
)
def test_other_ways_to_ask_from_a_shell_with_another_environment(user, folder, command):
    me, other = user(CU126), user(PYPI, name="../other")
    sdist(me, installers.package(folder / "source"), folder / "packages")
    write(folder / "list.txt", "sample-ops\n")
    if "--python" in command:
        me.env = other.env
    refusal = me.run(*command.split(), *me.links, "-f", "packages")
    me.follow(refusal.fails(f"has torch {CU126}")).ok()
    me.value().ok(f"<{CU126}>")


@thorough
@pytest.mark.parametrize("tool", ["uv", "pip"])
@pytest.mark.parametrize("torch", [CU126, None])
def test_a_repository_whose_build_asks_for_no_torch(user, folder, tool, torch):
    me, source = user(torch), installers.package(folder.parent / "repository", requires=())
    commit = "git init -q . && git add . && git -c user.name=a -c user.email=a@a commit -qm a"
    me.run("sh", "-c", commit, cwd=source).ok()
    result = me.install(tool, f"git+{source.as_uri()}")
    (result if torch else me.follow(result.fails("This build is isolated"))).ok()
    me.value().ok(f"<{torch or PYPI}>")


@thorough
@pytest.mark.parametrize("tool", ["uv", "pip"])
@pytest.mark.parametrize(
    ("torch", "needs", "options"),
    [(PYPI, "torch", ""), (OLDER, "torch>=2.14", ""), (OLDER, "torch", "-U torch")],
)
def test_isolation_is_fine_for_the_torch_that_will_be_there(
    user, folder, tool, torch, needs, options
):
    me = user(torch)
    me.install(tool, *options.split(), installers.package(folder / "source", needs=needs)).ok()
    me.value().ok(f"<{PYPI}>")


@thorough
def test_uv_sync(user, folder, torches):
    source = installers.package(folder / "source")
    me = user(PYPI, name="source/.venv")
    del me.env["VIRTUAL_ENV"]
    refusal = me.run("uv", "sync", "--no-index", *me.links).fails("would rebuild on import")
    me.follow(refusal).ok()
    edit(source)
    me.value().ok("<edited>")


@thorough
def test_a_passing_environment_of_uv_run_is_no_isolated_build(user, folder, index):
    me = user(CU126, name=".venv")
    write(folder / "pyproject.toml", "[project]\nname = 'mine'\nversion = '1'")
    packages = "--with", next(index.glob("torch-*")), "--with", "opbuilder"
    uv_run = "uv", "run", "--no-sync", "--no-index", *me.links, *packages
    me.run(*uv_run, "python", "-c", "import sys; print(sys.prefix)").ok("/builds-v")
    me.run(*uv_run, "python", "-m", "opbuilder", "doctor").ok(PYPI, "Nothing blocks")
    me.run(*uv_run, "python", "-m", "opbuilder", "run", "--", "true").ok()


@thorough
def test_build(user, folder):
    me, source = user(CU126, "build"), installers.package(folder / "source", requires=())
    me.env["PIP_FIND_LINKS"] = me.env["UV_FIND_LINKS"] = " ".join(map(str, me.links[1::2]))
    me.run("python", "-m", "build", source).ok("outside the isolated build")
    me.add(*source.glob("dist/*.whl")).value().ok(f"<{CU126}>")


@pytest.mark.parametrize("tool", TOOLS)
def test_an_isolated_editable_install_is_refused_if_it_would_rebuild(user, folder, tool):
    me, source = user(PYPI), installers.package(folder / "source")
    refusal = me.install(tool, "-e", ".", cwd=source).fails("would rebuild on import")
    me.follow(refusal).ok()
    edit(source)
    me.value().ok("<edited>")


@thorough
@pytest.mark.parametrize("tool", ["uv", "pip"])
def test_an_isolated_editable_install_works_if_it_would_not(user, folder, tool):
    me = user(PYPI)
    me.install(tool, "-e", installers.package(folder / "source", rebuild=False)).ok()
    me.value().ok(f"<{PYPI}>")


def build_wheel(user, tool, *options):
    start = (
        ["uv", "build", "--wheel", "--no-index", "-o"] if tool == "uv" else ["pip", "wheel", "-w"]
    )
    return user.run(*start, "wheels", *user.links, *options, "./source")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_wheel_for_another_torch_in_an_editable_installs_build_dir(user, folder, tool):
    first, second = user(OLDER, *BUILD_TOOLS), user(PYPI, *BUILD_TOOLS, "six", name="second")
    source = installers.package(folder / "source")
    first.install(tool, "--no-build-isolation", "-e", source).ok()
    build_wheel(second, tool, "--no-build-isolation").ok()
    second.add(*folder.glob("wheels/sample*.whl")).value().ok(f"<{PYPI}>")
    shutil.rmtree(second.prefix)
    first.value().ok(f"<{OLDER}>")
    edit(source)
    first.value().ok("<edited>")


@thorough
@pytest.mark.parametrize(("tool", "generator"), [("uv", "Unix Makefiles"), ("pip", "Ninja")])
def test_an_editable_install_outlives_isolated_failed_and_refused_builds(
    user, folder, tool, generator
):
    first, second = user(OLDER, *BUILD_TOOLS), user(PYPI, *BUILD_TOOLS, name="second")
    first.env["CMAKE_GENERATOR"] = second.env["CMAKE_GENERATOR"] = generator
    source = installers.package(folder / "source")
    first.install(tool, "--no-build-isolation", "-e", source).ok()
    for _ in range(2):
        build_wheel(second, tool).ok()
    first.value().ok(f"<{OLDER}>")

    broken = "-Ccmake.define.CMAKE_CXX_FLAGS=-DPyObject=+"
    build_wheel(first, tool, "--no-build-isolation", broken).fails("error: expected")
    first.value().ok(f"<{OLDER}>")

    first.install(tool, "--force-reinstall", "--no-deps", "-e", source).fails("is isolated")
    first.value().ok(f"<{OLDER}>")

    refusal = second.install(tool, "--no-build-isolation", "-e", source)
    refusal.fails(f"serves an editable install in {first.prefix}")
    first.value().ok(f"<{OLDER}>")
    second.follow(refusal).ok()
    second.value().ok(f"<{PYPI}>")
    first.value().ok(f"<{OLDER}>")

    first.run("pip", "uninstall", "-y", "sample-ops").ok()
    second.install(
        tool, "--force-reinstall", "--no-deps", "--no-build-isolation", "-e", source
    ).ok()
    second.value().ok(f"<{PYPI}>")


@thorough
def test_a_real_torch_as_an_editable_install_lays_it_out(project, folder):
    """With scikit-build-core's own import hook, and no build of torch."""
    with environments.copy_of("newest", "editable torch") as prefix:
        (site,) = prefix.glob("lib/*/site-packages")
        checkout = prefix / "pytorch"
        sources, built, folders = {}, {}, {}
        for path in [*site.glob("torch/**/*.py"), *site.glob("torch/_C.*.so")]:
            relative = path.relative_to(site)
            parts = [*relative.parent.parts, path.name.partition(".")[0]]
            name = ".".join(parts).removesuffix(".__init__")
            if path.suffix == ".so" or name == "torch.version":
                built[name] = str(relative)
                continue
            os.renames(path, checkout / relative)
            sources[name] = str(checkout / relative)
            if path.name == "__init__.py":
                folders[name] = [str(relative.parent), str(checkout / relative.parent)]
        wheel = zipfile.ZipFile(next(installers.tools().glob("scikit_build_core-*.whl")))
        hook = wheel.read("scikit_build_core/resources/_editable_redirect.py").decode()
        write(site / "_torch_hook.py", f"{hook}\ninstall{(sources, built, folders, [*folders])!r}")
        write(site / "torch.pth", f"import _torch_hook\n{checkout}")

        project.python = prefix / "bin/python"
        project.execute("import torch; print(torch.__file__)").ok(checkout)
        project.example("cpu").configure().ok()
        project.build().ok()
        project.run_example().ok()
