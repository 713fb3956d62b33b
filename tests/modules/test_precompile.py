"""Precompiled headers, with a real compiler and a mock torch."""

import shutil
import time

import pytest
from support import environments, mocks
from support.project import write

# It speaks each time that the compiler reads it.
HEADER = """
#pragma once
#warning "parsed torch"
template <class T> const char* text() { return "generic"; }
#ifndef TORCH_VALUE
#define TORCH_VALUE "first"
#endif
"""
OPENING = "// A comment.\n#include <vector>\n#include <torch/extension.h>\n"


@pytest.fixture
def project(project, pip, folder):
    project.python = pip.add_torch().python
    project.header = write(pip.torch / "include/torch/extension.h", HEADER)
    del project.env["OPBUILDER_PRECOMPILE"]
    project.options.append("-DSKBUILD_STATE=editable")
    write(folder / "root/proc/meminfo", f"MemAvailable: {2**30} kB")
    environments.replace_folders(project, folder / "root", "proc/meminfo")
    if shutil.disk_usage(folder).free < 5 << 30:
        pytest.skip("headers are precompiled only with 5 GB of free disk")
    return project.write("find_package(OpBuilder REQUIRED)\nadd_torch_extension(m SOURCES m.cpp)")


def entries(project):
    return list(project.env["OPBUILDER_CACHE_DIR"].glob("headers/*/manifest.json"))


def build(project, opening=OPENING, value="TORCH_VALUE"):
    write(project.source / "m.cpp", f"{opening}#define VALUE {value}\n{mocks.MODULE}")
    project.configure().ok()
    return project.build()


def warm(project, *expected):
    build(project).ok("parsed torch", *expected)
    deadline = time.monotonic() + 120
    while not entries(project):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return entries(project)[0].parent


def value(project):
    return project.execute("import m; print(m.value())").ok().output.strip()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_it_serves_a_rebuild_and_other_build_folders(project, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    project.env["CXX"] = compiler
    warm(project)
    shutil.rmtree(project.binary)
    project.binary = project.binary.with_name("other")
    write(project.source / "own.h", f"#ifndef OWN_H\n#define OWN_H\n{OPENING}#endif")
    for opening in (OPENING, '#include "own.h"\n'):
        assert "parsed torch" not in build(project, opening, "text<int>()").ok().output
        assert value(project) == "generic"
    assert "m.cpp" not in project.build().ok().output


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_it_holds_the_templates_that_torchs_headers_instantiate(project, compiler):
    """Or each compile would make them again. GCC needs our plugin for that."""
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    project.env["CXX"] = compiler
    # After the first line it is no system header, and so can give a warning.
    instantiates = """
    # 1 "plain.h"
    struct Old { [[deprecated("was instantiated")]] void call() {} };
    template <class T> void use(T old) { old.call(); }
    inline void user() { use(Old()); }
    """
    write(project.header, HEADER + instantiates)
    warm(project, "was instantiated")
    assert "was instantiated" not in build(project, value='"edited"').ok().output


def test_what_comes_before_the_includes_still_counts(project):
    warm(project)
    build(project, '#define TORCH_VALUE "mine"\n' + OPENING).ok("parsed torch")
    assert value(project) == "mine"


def test_an_edited_header_is_seen(project):
    warm(project)
    build(project, value='"" TORCH_VALUE').ok()
    write(project.header, HEADER.replace("first", "second"))
    project.build().ok()
    assert value(project) == "second"


def test_errors_are_those_of_a_plain_compile(project):
    entry = warm(project)
    result = build(project, value="not_declared").fails("not_declared")
    assert result.output.count("error: ") == 1 and (entry / "opening.h.gch").exists()


def test_a_damaged_one_is_not_used(project):
    (warm(project) / "opening.h.gch").write_bytes(b"gpch")
    build(project, value='"edited"').ok()
    assert value(project) == "edited"


@pytest.mark.parametrize("option", ["-DOPBUILDER_PRECOMPILE=OFF", "-DSKBUILD_STATE=wheel"])
def test_it_can_be_off(project, option):
    project.options.append(option)
    assert "precompile.json" not in build(project).ok().output + project.build("-v").output
    assert not (project.binary / "_opbuilder/precompile.json").exists()


def plain_build(project):
    """Returns a file with the arguments of each compiler that it starts."""
    project.options.remove("-DSKBUILD_STATE=editable")
    log = project.source.parent.parent / "log"
    script = f'#!/bin/sh\necho "$*" >>"{log}"\nexec /usr/bin/c++ "$@"'
    project.env["CXX"] = write(log.with_name("bin") / "g++", script, executable=True)
    return log


def test_a_plain_build_writes_none_and_has_the_wheels_flags(project):
    log = plain_build(project)
    for text in ("one", "two"):
        build(project, value=f'"{text}"').ok()
    assert "-fno-devirtualize" not in log.read_text() and "c++-header" not in log.read_text()
    assert not (project.env["OPBUILDER_CACHE_DIR"] / "headers").exists()


def test_a_plain_build_that_asks_for_one_ends_with_it_written(project):
    log = plain_build(project)
    project.options.append("-DOPBUILDER_PRECOMPILE=ON")
    build(project).ok()
    assert "parsed torch" not in build(project, value='"edited"').ok().output
    assert entries(project) and value(project) == "edited"
    assert "-fno-devirtualize" not in log.read_text()


def test_a_header_of_the_projects_that_hides_one_of_torchs_is_seen(project):
    write(project.header, "#include <config.h>\n" + HEADER)
    write(project.header.parents[1] / "config.h", "")
    (project.source / "inc").mkdir()
    project.write("""
    find_package(OpBuilder REQUIRED)
    add_torch_extension(m SOURCES m.cpp INCLUDE_DIRECTORIES inc)
    """)
    warm(project)
    write(project.source / "inc/config.h", '#define TORCH_VALUE "hidden"')
    build(project, value='"" TORCH_VALUE').ok()
    assert value(project) == "hidden"
