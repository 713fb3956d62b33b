"""A prebuilt op is used only while it is what its declaration and its files would give."""

import shutil

import pytest
from support import mocks
from support.jit import FORBID_PROCESSES, LOAD_OP, USES_EXTRA, declare, static_library
from support.project import write

USES_TPP = '#include "value.tpp"\n' + mocks.MODULE
DIVIDES = '#define VALUE (V == 1 ? "one" : "two")\n' + mocks.MODULE


def value(jit, path, text, rest=""):
    write(jit.folder / path, f'#define VALUE "{text}"\n{rest}')


def prebuild(jit):
    jit.command("build", "lib.ops").ok()
    jit.run(FORBID_PROCESSES + LOAD_OP).ok("one")


def test_a_definition_with_a_slash(jit):
    declare(jit, "definitions = ['V=8/8']", code=DIVIDES)
    prebuild(jit)
    declare(jit, "definitions = ['V=8/4']", code=DIVIDES)
    jit.run(LOAD_OP).ok("its definitions changed", "two")


def test_a_source_of_the_same_name_in_another_folder(jit):
    value(jit, "lib/v1/k.cpp", "one", mocks.MODULE)
    value(jit, "lib/v2/k.cpp", "two", mocks.MODULE)
    declare(jit, "sources = ['v1/k.cpp']")
    prebuild(jit)
    declare(jit, "sources = ['v2/k.cpp']")
    jit.run(LOAD_OP).ok("v2/k.cpp in place of", "two")


@pytest.mark.parametrize("line", ["include_dirs = [{!r}]", "cxx_flags = ['-I' + {!r}]"])
def test_another_include_folder(jit, line):
    for name in ("one", "two"):
        value(jit, f"{name}/value.tpp", name)
    declare(jit, line.format(str(jit.folder / "one")), code=USES_TPP)
    prebuild(jit)
    declare(jit, line.format(str(jit.folder / "two")), code=USES_TPP)
    jit.run(LOAD_OP).ok("in place of", "two")


def test_included_files_of_any_name_anywhere(jit):
    value(jit, "common/value.tpp", "one")
    declare(jit, "include_dirs = ['a']", code='#include "../common/value.tpp"\n' + mocks.MODULE)
    prebuild(jit)
    value(jit, "common/value.tpp", "two")
    jit.run(LOAD_OP).ok("../common/value.tpp has changed", "two")


def test_a_header_that_hides_another_or_no_longer_does(jit):
    value(jit, "lib/b/value.tpp", "one")
    value(jit, "lib/c/value.tpp", "three")
    declare(jit, "include_dirs = ['a', 'b', 'c']", code=USES_TPP)
    prebuild(jit)
    value(jit, "lib/a/value.tpp", "two")
    jit.run(LOAD_OP).ok("a search for value.tpp may now find another file", "two")
    shutil.rmtree(jit.folder / "lib/a")
    shutil.rmtree(jit.folder / "lib/b")
    jit.run(LOAD_OP).ok("three")


def test_a_static_library(jit):
    library = static_library(jit.folder / "vendor/libx.a", "one")
    declare(jit, f"link_flags = [{str(library)!r}]", code=USES_EXTRA)
    prebuild(jit)
    static_library(library, "two")
    jit.run(LOAD_OP).ok("libx.a has changed", "two")


def test_it_serves_where_its_package_is_installed(jit):
    """Each machine has the other package's headers elsewhere, and a wheel may lack the sources."""
    value(jit, "lib/inc/value.tpp", "one")
    line = "include_dirs = ['inc', __import__('os').environ['OTHER']]"
    declare(jit, line, code="#include <other.h>\n" + USES_TPP)
    jit.env["OTHER"] = write(jit.folder / "env/other.h", "// 1.0").parent
    prebuild(jit)

    installed = shutil.copytree(jit.folder / "lib", jit.folder / "site/packages/lib")
    jit.env["OTHER"] = write(jit.folder / "site/include/other.h", "// 2.0").parent
    value(jit, "lib/inc/value.tpp", "the checkout's")
    load = f"import sys; sys.path.insert(0, 'site/packages')\n{LOAD_OP}"
    jit.run(FORBID_PROCESSES + load).ok("one")
    value(jit, installed / "inc/value.tpp", "two")
    jit.run(load).ok("inc/value.tpp has changed", "two")
    shutil.rmtree(installed / "inc")
    (installed / "m.cpp").unlink()
    jit.run(FORBID_PROCESSES + load).ok("one")


def test_a_stamp_of_another_format_is_not_misread(jit):
    declare(jit)
    write(jit.folder / "lib/prebuilt/op.opbuilder.json", '{"format": 1}')
    jit.run(LOAD_OP).ok("another release of OpBuilder built it", "default")


def test_it_needs_code_for_this_machines_gpus(cuda_jit):
    jit = cuda_jit
    declare(jit, source="m.cu", code="__global__ void k() {}" + mocks.MODULE)
    jit.command("build", "lib.ops").ok()
    jit.env["OPBUILDER_JIT"] = "OFF"
    tools = jit.env["PATH"]

    def load(*gpus):
        jit.env["PATH"] = f"{mocks.gpus(jit.folder / 'smi', *gpus)}:{tools}"
        return jit.run(LOAD_OP)

    load("7.5").fails("it has code for sm_80, and none for this machine's sm_75")
    load("8.6", "9.0").fails("none for this machine's sm_90")
    # Torch has no code for the second either.
    load("8.6", "3.0").ok("default")
    del jit.env["OPBUILDER_JIT"]
    jit.env["TORCH_CUDA_ARCH_LIST"] = "7.5"
    load("7.5").ok("cannot be used", "default")
