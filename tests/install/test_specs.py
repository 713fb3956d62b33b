"""opbuilder install and wheel take what pip takes, and change only what pip would."""

import json
import zipfile

from support import foreign
from support.project import run, write


def test_a_name_with_its_dependencies_and_build_requirements(site):
    foreign.publish_wheel(site.index, "helper")
    foreign.publish_wheel(site.index, "tool")
    foreign.publish_wheel(site.index, "torch", "9.0")
    pyproject = '[build-system]\nrequires = ["setuptools", "tool", "torch==9.0"]'
    options = {"files": {"pyproject.toml": pyproject}, "requires": ["torch", "helper"]}
    foreign.publish(site.index, code="import tool", **options)
    site.add("-U", "demo", "torch").ok(
        "installed demo 1.0, built in",
        "1 extension loads",
        "built against the installed torch, and not torch==9.0",
        "also installed: helper 1.0",
    )
    assert site.answer() == 42
    names = {path.name.partition("-")[0] for path in site.venv.site.glob("*.dist-info")}
    assert names == {"demo", "helper", "setuptools", "torch"}
    assert (site.venv.site / "torch-2.5.1.dist-info").exists()
    site.add("demo").ok("demo 1.0 is already installed")


def test_a_folder_a_repository_and_a_list(site, folder):
    local = foreign.project(folder / "it's $(local)", "local", answer=1, requires=["absent"])
    repository = foreign.project(folder / "repository", "remote", answer=2)
    git = "git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.com"
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        run(*git, *words).ok()
    foreign.publish(site.index, "listed", answer=3)
    (folder / "list.txt").write_bytes(b"\xef\xbb\xbf# mine\r\n\r\nListed==1.0\r\n")

    site.add(local, "--no-deps", f"git+{repository.as_uri()}", "-r", folder / "list.txt").ok()
    assert [site.answer(name) for name in ("local", "remote", "listed")] == [1, 2, 3]
    origin = json.loads((site.venv.site / "remote-1.0.dist-info/direct_url.json").read_text())
    assert origin["vcs_info"]["commit_id"] == run(*git, "rev-parse", "HEAD").output.strip()


def test_an_editable_install(site):
    foreign.project(site.source)
    site.add("-e", site.source).ok("1 extension loads")
    assert site.answer() == 42
    site.execute("import demo; print(demo.__file__)").ok(site.source)


def test_a_backend_in_the_project_gets_the_settings(site):
    backend = """
    from setuptools.build_meta import *
    import setuptools.build_meta as real
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        open("answer.h", "w").write(config_settings["answer"])
        return real.build_wheel(folder)
    """
    pyproject = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["tools"]'
    files = {"tools/own.py": backend, "pyproject.toml": pyproject}
    foreign.project(site.source, files=files, answer='\n#include "answer.h"\n')
    site.add(site.source, "-C", "answer=7").ok()
    assert site.answer() == 7


def test_a_setup_py_that_calls_pip_changes_nothing(site):
    foreign.publish_wheel(site.index, "helper")
    foreign.publish_wheel(site.index, "other")
    site.add("helper").ok("installed helper 1.0, from a prebuilt wheel")
    code = """
    subprocess.check_call(["pip", "uninstall", "-y", "helper"])
    subprocess.check_call(["pip", "install", "other"])
    """
    site.add(foreign.project(site.source, code=code)).ok()
    assert [path.name for path in site.venv.site.glob("*.py")] == ["helper.py"]


def test_wheel_installs_nothing_and_serves_another_environment(site, make_site, folder):
    foreign.publish(site.index)
    before = foreign.contents(site.venv.prefix)
    site.opbuilder("wheel", "demo", "-w", folder / "new/wheels").ok("checked demo 1.0")
    assert foreign.contents(site.venv.prefix) == before
    (wheel,) = (folder / "new/wheels").iterdir()
    assert zipfile.ZipFile(wheel).testzip() is None

    site.venv.prefix.rename(folder / "gone")
    other = make_site("second")
    other.add(wheel).ok("from a prebuilt wheel")
    assert other.answer() == 42
    other.opbuilder("wheel", "demo", "-w", write(folder / "file", "")).fails("is no folder")
