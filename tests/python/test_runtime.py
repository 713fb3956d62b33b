"""The package that builds run, in an interpreter that does not have OpBuilder."""

import json
import shutil
import sys

import pytest
from opbuilder import _runtime
from support.project import run, write


@pytest.mark.parametrize("options", [["-B", "-S"], ["-B", "-S", "-I"]])
def test_it_runs_alone_and_hides_none_of_the_users_modules(folder, options):
    copy = shutil.copytree(_runtime.FOLDER, folder / "parent/_runtime")
    write(copy.parent / "__init__.py", "raise SystemExit('the parent was imported')")
    result = run(sys.executable, *options, copy / "__main__.py", "locate", "cache", cwd=folder)
    facts = json.loads(result.ok().output)
    assert facts["missing"] == "cache"
    assert not {str(copy), str(copy.parent)} & set(facts["path"])
