"""A package's own build stands in for the trial compiles, until it fails."""

import shutil

import pytest
from support import foreign
from support.project import write

HIDES_ERRORS = """
def run(self):
    try: build_ext.run(self)
    except Exception: pass
Build.run = run
"""


@pytest.fixture
def compiler(site):
    """Makes CXX a script that refuses sources of that pattern. Gives its log."""

    def make(pattern):
        log = write(site.index.parent / "runs", "")
        script = f"""#!/bin/sh
        echo "$*" >>"{log}"
        case " $* " in {pattern}) echo "a.h:1:1: error: too old" >&2; exit 1 ;; esac
        exec {shutil.which("g++")} "$@"
        """
        site.env["CXX"] = write(site.index.parent / "bin/odd-g++", script, True)
        return log

    return make


def test_a_build_that_works_needs_none(site, compiler):
    log = compiler("never")
    foreign.publish(site.index)
    site.add("demo").ok("odd-g++", "installed demo")
    assert "module.cpp" in log.read_text() and "trial.cpp" not in log.read_text()


@pytest.mark.parametrize("code", ["", HIDES_ERRORS], ids=["fails", "hides it"])
def test_a_compiler_that_fails_both_is_passed_over(site, compiler, code):
    compiler("*trial.cpp* | *module.cpp*")
    foreign.publish(site.index, code=code)
    site.add("demo").ok("cannot build a small test file either", "installed demo")
    assert site.answer() == 42


def test_a_source_that_is_wrong_keeps_its_error(site, compiler):
    log = compiler("*module.cpp*")
    foreign.publish(site.index)
    assert "passed over" not in site.refuses("demo", saying=["module.cpp did not compile"]).output
    assert "trial.cpp" in log.read_text()


def test_a_users_folder_sees_only_a_compiler_that_has_passed(site, compiler):
    log = compiler("*trial.cpp*")
    site.add(foreign.project(site.source)).ok("installed demo")
    assert "module.cpp" not in log.read_text()
