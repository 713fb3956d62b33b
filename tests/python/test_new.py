"""opbuilder new. tests/envs/test_publishing.py builds what it makes."""

import pytest
from support.project import ROOT, Project, write


@pytest.fixture
def new(folder):
    return lambda *arguments: Project(folder).opbuilder("new", *arguments, cwd=folder)


def test_every_file_has_the_new_name(new, folder):
    new("My_ops2").ok("cd My_ops2", "opbuilder install -e")
    files = [file for file in (folder / "My_ops2").rglob("*") if file.is_file()]
    assert (folder / "My_ops2/src/My_ops2/__init__.py") in files
    assert {file.name for file in files} >= {"ci.yml", ".gitignore", "swiglu_cuda.cu"}
    assert not any("starter" in f"{file.name}{file.read_text()}" for file in files)
    assert "starter" in (ROOT / "examples/starter/README.md").read_text()


@pytest.mark.parametrize(
    "name", ["my-ops", "1st", "a/b", "..", "", "class", "_a", "caf\u00e9", "a\n"]
)
def test_a_name_that_is_no_identifier(new, folder, name):
    new(name).fails("is no identifier")
    assert not list(folder.iterdir())


@pytest.mark.parametrize("name", ["torch", "json", "test", "aten"])
def test_a_name_that_is_taken(new, name):
    new(name).fails(f"the name {name} is taken")


def test_only_an_empty_folder_is_filled(new, folder):
    mine = write(folder / "ops/.notes", "mine")
    for place in ("ops", mine):
        new("ops", "--dest", place).fails("is not an empty folder")
    assert list(mine.parent.iterdir()) == [mine]
    mine.unlink()
    new("ops").ok()
    new("ops", "--dest", "a/b c").ok("cd 'a/b c'")
