"""opbuilder.build_meta and wheels for several torches, with the real tools and mock torches."""

import os
import shutil
import zipfile

import pytest
from support import environments, foreign, installers
from support.project import ROOT, run, write

thorough = pytest.mark.thorough
TOOLS = ["uv", pytest.param("pip", marks=thorough)]
PYPI, OLDER, OLDEST = "2.14.1+cu130", "2.11.0+cpu", "2.5.1+cpu"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = installers.opbuilder_wheel(tmp_path_factory.mktemp("index"))
    installers.torch_wheel(folder, "2.14.1", PYPI, "13.0")
    for version in (OLDER, OLDEST):
        installers.torch_wheel(folder, version, version)
    return folder


@pytest.fixture
def user(folder, index, shared_cache):
    def make(torch, name="venv"):
        made = installers.User(folder / name, [index], shared_cache)
        return made.add("pip", *[f"torch=={torch}".removesuffix("+cu130")] * bool(torch))

    return make


@pytest.fixture
def source(folder):
    options = {"build_dir": "", "rebuild": False, "requires": ()}
    return installers.package(folder / "source", **options, backend="opbuilder.build_meta")


def requirements(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        lines = archive.read(name).decode().splitlines()
    return [line.partition(": ")[2] for line in lines if line.startswith("Requires-Dist")]


@pytest.mark.parametrize("tool", TOOLS)
def test_an_isolated_build_takes_the_torch_that_is_there(user, source, index, folder, tool):
    me = user(OLDER)
    # No second one can be had.
    me.links[-1] = shutil.copytree(index, folder / "index", ignore=shutil.ignore_patterns("torch*"))
    me.install(tool, source).ok("0+torch2.11.0")
    me.value().ok(f"<{OLDER}>")


@thorough
@pytest.mark.parametrize("tool", ["uv", "pip"])
@pytest.mark.parametrize("options", [(), ("-e",)])
def test_where_there_is_none_it_takes_the_one_that_comes_along(user, source, tool, options):
    me = user(None)
    me.install(tool, *options, source).ok()
    me.value().ok(f"<{PYPI}>")


@thorough
def test_stubs_in_an_isolated_build(user, source, folder):
    """A stand-in for the tool, which must see the user's torch."""
    code = "import sys, torch\ndef main(_=None): sys.exit(f'stubs with torch {torch.__version__}')"
    foreign.publish_wheel(folder / "more", "pybind11_stubgen", files={"pybind11_stubgen.py": code})
    for name, old, new in (
        ("pyproject.toml", "'opbuilder'", "'opbuilder[stubs]'"),
        ("CMakeLists.txt", "SOURCES", "STUBS SOURCES"),
    ):
        write(source / name, (source / name).read_text().replace(old, new))
    user(OLDER).install("pip", "-f", "more", source).fails(f"stubs with torch {OLDER}")


@thorough
def test_pips_cache_brings_no_torch_into_another_environment(user, source, folder):
    first, second = user(OLDER), user(OLDEST, "second")
    first.run("uv", "build", "--sdist", "--no-index", *first.links, "-o", "dist", source).ok()
    for me, torch in ((first, OLDER), (second, OLDEST)):
        me.install("pip", "-f", folder / "dist", "sample-ops").ok("Successfully installed")
        me.value().ok(f"<{torch}>")
        me.run("pip", "check").ok()


@thorough
def test_pip_takes_the_wheel_for_the_torch_that_it_is_held_to(user, source, folder):
    users = {torch: user(torch, torch) for torch in (OLDER, OLDEST)}
    for me in users.values():
        me.run("uv", "build", "--wheel", "--no-index", *me.links, "-o", "dist", source).ok()
    me.run("uv", "build", "--no-index", *me.links, "-o", "other", source).ok("-1.0-0torch2.5.1-cp")
    wheels = {w.name.split("-")[1]: requirements(w) for w in folder.glob("dist/*.whl")}
    assert wheels == {"1.0+torch2.11.0": ["torch==2.11.0"], "1.0+torch2.5.1": ["torch==2.5.1"]}
    for torch, me in users.items():
        me.install("pip", "-f", "dist", "--only-binary=:all:", "sample-ops", f"torch=={torch}").ok()
        me.value().ok(f"<{torch}>")


@pytest.fixture
def publish(folder, index, source, shared_cache):
    def call(*options, cache=shared_cache):
        python = environments.get("publisher") / "bin/python"
        links = "--no-index", "-f", installers.tools(), "-f", index
        env = {"PYTHONPATH": ROOT / "python", "OPBUILDER_CACHE_DIR": cache, "HOME": folder}
        command = python, "-m", "opbuilder", "wheel", source, *links, "-w", folder / "out"
        result = run(*command, "--no-manylinux", *options, env={**env, "PATH": os.defpath})
        assert "Traceback" not in result.output, result.output
        return result

    return call


def test_one_wheel_for_two_torches(user, publish, source, folder):
    first, second, third = user(OLDEST), user(OLDER, "second"), user(PYPI, "third")
    settings = source / "pyproject.toml"
    write(settings, settings.read_text().replace('build-dir = ""', 'build-dir = "build"'))
    publish("--python", first.prefix, "--torch", OLDER).ok("one wheel for torch2.5.1-cp")
    assert not (source / "build").exists()
    shutil.rmtree(source)
    (wheel,) = folder.glob("out/*")
    assert wheel.name.startswith("sample_ops-1.0-cp")
    for me, torch in ((first, OLDEST), (second, OLDER)):
        me.install("uv", wheel).ok()
        me.value().ok(f"<{torch}>")
    assert "torch2.11" not in first.add("opbuilder").run("opbuilder", "explain", "m").ok().output
    third.install("uv", wheel, "torch==2.14.1").fails("No solution", "torch>=2.5.1")
    third.install("uv", "--no-deps", wheel).ok()
    third.value().fails("has no build for", "for torch 2.5.1, and this is torch 2.14.1", "Fix: ")


@thorough
def test_a_wheel_with_its_source_builds_itself_for_another_torch(user, publish, source, folder):
    first, second = user(OLDEST), user(OLDER, "second")
    lists = source / "CMakeLists.txt"
    write(lists, lists.read_text().replace("project(sample", "project(${SKBUILD_PROJECT_NAME}"))
    publish("--python", first.prefix, "--with-source").ok()
    shutil.rmtree(source)
    (wheel,) = folder.glob("out/*")
    assert requirements(wheel) == ["torch"]
    first.add(wheel).value().ok(f"<{OLDEST}>")
    assert second.add(wheel).value().fails("can build itself").fix.endswith("install opbuilder")
    second.add("opbuilder").value().ok(f"<{OLDER}>")


@thorough
def test_one_failure_writes_no_wheel_and_keeps_the_others(user, publish, source, folder):
    both = "--python", user(OLDEST).prefix, "--python", (second := user(OLDER, "second")).prefix
    write(source / "m.cpp", "#include <ATen/ATen.h>\n" + (source / "m.cpp").read_text())
    (header,) = second.prefix.rglob("ATen/ATen.h")
    header.unlink()  # It is a link into uv's cache.
    write(header, "#error not for this one")
    publish(*both).fails("no wheel was written", f"torch {OLDER} failed", "not for this one")
    assert not (folder / "out").exists()
    write(header, "")
    assert publish(*both).ok().output.count("opbuilder: building") == 1


@thorough
def test_a_header_outside_the_project_counts_as_a_change(user, publish, source, folder):
    me = user(OLDER)
    write(source / "m.cpp", f'#include "{folder}/outside.h"\n' + (source / "m.cpp").read_text())
    for value in ("one", "two"):
        write(folder / "outside.h", f'#undef VALUE\n#define VALUE "{value}"')
        publish("--python", me.prefix).ok("-1.0+torch2.11.0-")
        me.install("uv", "--reinstall", "--no-deps", "--no-cache", *folder.glob("out/*")).ok()
        me.value().ok(f"<{value}>")


@thorough
def test_what_cannot_be_merged(user, publish, source):
    both = "--python", user(OLDEST).prefix, "--python", user(OLDER, "second").prefix
    lists = (source / "CMakeLists.txt").read_text()
    write(source / "CMakeLists.txt", lists.replace("SOURCES", "NO_LOADER SOURCES"))
    publish(*both).fails("without NO_LOADER")
    stamp = "file(WRITE ${CMAKE_BINARY_DIR}/v.txt ${OpBuilder_TORCH_VERSION})"
    install = "install(FILES ${CMAKE_BINARY_DIR}/v.txt DESTINATION .)"
    write(source / "CMakeLists.txt", f"{lists}{stamp}\n{install}\n")
    publish(*both).fails("v.txt differs between the builds")


def test_bad_input(user, publish, folder):
    publish("--torch", "latest").fails("'latest' is no version")
    publish("--torch", "1.0").fails("uv could not install torch 1.0")
    publish("--torch", OLDER, "--python", user(None).prefix).fails("has no working torch")
    assert not (folder / "out").exists()
