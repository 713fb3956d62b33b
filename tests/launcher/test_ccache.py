"""Finished objects, with a real ccache."""

import os
import shutil
import time

import pytest
from support import environments
from support.project import write

HEADER = "namespace at { inline int f() { return 1; } }"
SOURCE = '#include "own.h"\nint main() { return at::f() + OWN; }'


@pytest.fixture
def launcher(launcher):
    launcher.settings["ccache"] = environments.ccache()
    launcher.log = launcher.folder / "runs"
    script = f'#!/bin/sh\necho "$*" >>"{launcher.log}"\nexec {shutil.which("g++")} "$@"\n'
    launcher.compiler = write(launcher.folder / "bin/g++", script, True)
    launcher.env["TMPDIR"] = launcher.folder
    launcher.sources(HEADER, "")
    return launcher


def unpack(launcher, name, own=2):
    launcher.source = launcher.env["_OPBUILDER_PROJECT"] = launcher.folder / f"pip-{name}/demo"
    write(launcher.source / "second/own.h", f"#define OWN {own}\n")
    return launcher.sources(HEADER, SOURCE)


def compiles(launcher, *flags, **settings):
    """Whether the real compiler ran."""
    launcher.log.write_text("")
    # Ccache distrusts a file that is as new as the compile.
    for file in launcher.folder.glob("*/*/**/*.[ch]*"):
        os.utime(file, (time.time() - 10,) * 2)
    launcher.env["CCACHE_SLOPPINESS"] = "include_file_ctime"
    folders = (f"-I{launcher.source / name}" for name in ("first", "second"))
    launcher.compile("-g", *folders, *flags, compiler=launcher.compiler, **settings).ok()
    return bool(launcher.log.read_text())


def test_another_folder_of_pips_compiles_only_what_changed(launcher):
    assert compiles(unpack(launcher, "a"))
    assert not compiles(unpack(launcher, "b")) and launcher.result() == 3
    assert compiles(unpack(launcher, "c", own=3)) and launcher.result() == 4


def test_a_macro_that_changes_nothing_costs_only_the_preprocessor(launcher):
    assert compiles(unpack(launcher, "a"), "-DNAME=a")
    assert compiles(unpack(launcher, "b"), "-DNAME=b") and launcher.result() == 3
    assert "-c" not in launcher.log.read_text().split()
    assert compiles(launcher, "-DNAME=b", "-O1") and "-c" in launcher.log.read_text().split()


def test_a_hit_still_tells_the_build_tool_every_header(launcher):
    assert compiles(unpack(launcher, "a"), "-MMD", "-MF", "m.d")
    assert not compiles(unpack(launcher, "b"), "-MMD", "-MF", "m.d")
    assert "second/own.h" in (launcher.source / "m.d").read_text()


def test_a_new_header_that_hides_an_old_one(launcher):
    assert compiles(unpack(launcher, "a"))
    write(launcher.source / "first/own.h", "#define OWN 5\n")
    assert compiles(launcher) and launcher.result() == 6


def test_a_changed_system_header(launcher):
    flags = "-MMD", "-isystem", launcher.include
    assert compiles(unpack(launcher, "a"), *flags)
    launcher.sources(HEADER.replace("1", "4"), SOURCE)
    assert compiles(launcher, *flags) and launcher.result() == 6


def test_a_changed_compiler_or_mode(launcher):
    assert compiles(unpack(launcher, "a"))
    assert compiles(launcher, trim="OFF")
    launcher.compiler.write_text(launcher.compiler.read_text() + "# Upgraded.\n")
    assert compiles(launcher)


def test_a_users_own_folder_keeps_its_paths(launcher):
    launcher.env["_OPBUILDER_PROJECT"] = launcher.source
    assert compiles(launcher.sources(HEADER, "const char* file = __FILE__;"))
    assert os.fsencode(launcher.file) in launcher.object.read_bytes()


def test_a_cache_that_others_can_write_to_is_not_used(launcher):
    assert compiles(unpack(launcher, "a"))
    (launcher.cache / "objects").chmod(0o777)
    assert compiles(launcher) and launcher.result() == 3


def test_a_ccache_that_cannot_work_is_no_error(launcher):
    launcher.env["CCACHE_MAXFILES"] = "many"
    assert compiles(unpack(launcher, "a")) and launcher.result() == 3
