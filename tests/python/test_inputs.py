"""The JIT loader serves no old code: whatever the compiler or the linker read counts."""

import shutil

import pytest
from support import mocks
from support.jit import (
    FORBID_PROCESSES,
    USES_EXTRA,
    USES_HEADER,
    finish,
    static_library,
    wait_until,
)
from support.project import write


def header(path, text):
    return write(path, f'#define VALUE "{text}"')


@pytest.mark.parametrize(
    "form",
    [
        "-lx",
        "-L{} -l:libx.a",
        "-Wl,--whole-archive,{}/libx.a,--no-whole-archive",
        "{}/script.a",
        "-lx -flto",
        "-lx -fuse-ld=lld",
    ],
)
def test_a_static_library_counts_however_it_is_found(jit, tmp_path, form):
    if "lld" in form and not shutil.which("ld.lld"):
        pytest.skip("needs lld")
    write(jit.source, USES_EXTRA)
    jit.env["LIBRARY_PATH"] = jit.folder / "libs"
    (tmp_path / "libs").symlink_to(jit.folder / "libs")
    write(jit.folder / "libs/script.a", f"INPUT({tmp_path}/libs/libx.a)")
    arguments = f"['-flto'] * {'-flto' in form}, None, None, [{form.format(tmp_path / 'libs')!r}]"
    for text in ("one", "two"):
        static_library(jit.folder / "libs/libx.a", text)
        jit.load(arguments).ok(f"<{text}>")
    jit.load(arguments, FORBID_PROCESSES).ok("<two>")
    assert jit.compiles == 1


def test_a_linker_that_writes_no_depfile_is_asked_for_its_map(jit):
    script = """
    #!/bin/sh
    case "$*" in *--help* | *--dependency-file*) echo "ld: unrecognized option"; exit 1 ;; esac
    exec /usr/bin/c++ "$@"
    """
    jit.env["CXX"] = write(jit.folder.parent / "old/g++", script, executable=True)
    jit.env["LIBRARY_PATH"] = jit.folder / "libs"
    write(jit.source, USES_EXTRA)
    for text in ("one", "two"):
        static_library(jit.folder / "libs/libx.a", text)
        jit.load("extra_ldflags=['-lx']").ok(f"<{text}>")
    jit.load("extra_ldflags=['-lx']", FORBID_PROCESSES).ok("<two>")


def test_a_new_library_that_hides_the_one_in_use(jit):
    write(jit.source, USES_EXTRA)
    for folder in ("b", "a"):
        static_library(jit.folder / folder / "libx.a", folder)
        jit.load("extra_ldflags=['-La', '-Lb', '-lx']").ok(f"<{folder}>")


def test_response_files_count(jit, tmp_path):
    outer = write(jit.folder / "flags", f"@{tmp_path}/inner")
    for text in ("one", "two"):
        write(tmp_path / "inner", f"""'-DVALUE="{text}"'""")
        jit.load(f"['@{outer}']").ok(f"<{text}>")
    jit.load(f"['@{outer}']", FORBID_PROCESSES).ok()

    write(jit.source, USES_EXTRA)
    for text in ("three", "four"):
        write(outer, f"'{static_library(jit.folder / text / 'libx.a', text)}'")
        jit.load(f"extra_ldflags=['@{outer}']").ok(f"<{text}>")


def test_nvccs_options_file_and_headers_count(cuda_jit, tmp_path):
    cuda_jit.source = write(cuda_jit.folder / "m.cu", USES_HEADER)
    arguments = f"extra_cuda_cflags=['--options-file', '{tmp_path}/flags']"
    for text in ("one", "two"):
        header(tmp_path / text / "value.h", text)
        write(tmp_path / "flags", f"-I{tmp_path / text}")
        cuda_jit.load(arguments).ok(f"<{text}>")
    cuda_jit.load(arguments, FORBID_PROCESSES).ok()


def test_a_header_in_a_folder_named_like_the_compilers(jit):
    write(jit.source, '#include "far.h"\n' + USES_HEADER)
    jit.env["CPLUS_INCLUDE_PATH"] = jit.folder / "include/c++/12"
    for near, far in [("a", "b"), ("c", "b"), ("c", "d")]:
        write(jit.folder / "lib/gcc/value.h", f'#define VALUE "{near}" FAR')
        write(jit.folder / "include/c++/12/far.h", f'#define FAR "{far}"')
        jit.load("extra_include_paths=['lib/gcc']").ok(f"<{near}{far}>")


def during_the_build(jit, action, arguments=""):
    jit.stall.touch()
    process = jit.start_load(arguments)
    wait_until(lambda: jit.compiles == 1)
    action()
    jit.stall.unlink()
    return finish(process)


def test_a_header_that_was_absent_as_the_build_ended(jit):
    write(jit.source, '#include "../value.h"\n' + mocks.MODULE)
    path = header(jit.folder / "value.h", "one")
    during_the_build(jit, path.unlink).ok("<one>")
    header(path, "two")
    jit.load().ok("<two>")


def test_a_hiding_header_that_appeared_during_the_build(jit):
    write(jit.source, USES_HEADER)
    header(jit.folder / "b/value.h", "b")
    arguments = "extra_include_paths=['a', 'b']"
    during_the_build(jit, lambda: header(jit.folder / "a/value.h", "a"), arguments).ok("<b>")
    jit.load(arguments).ok("<a>")


def test_a_build_with_no_depfile_is_not_taken_for_current(jit):
    script = """
    #!/bin/sh
    /usr/bin/c++ "$@" || exit
    for word do case $word in *.o.d) rm -f "$word" ;; esac; done
    """
    jit.env["CXX"] = write(jit.folder.parent / "mute/g++", script, executable=True)
    write(jit.source, USES_HEADER)
    for text in ("one", "two"):
        header(jit.source.with_name("value.h"), text)
        jit.load().ok(f"<{text}>")


def test_a_new_header_that_hides_the_one_in_use(jit):
    write(jit.source, "#include <outer.h>\n" + mocks.MODULE)
    write(jit.folder / "c/outer.h", '#include "sub/value.h"')
    for name in ("quote", "a", "path", "system", "c"):
        write(jit.folder / name / "sub/unrelated.h", "")
    jit.env["CPATH"] = jit.folder / "path"
    flags = [f"-iquote{jit.folder}/quote", "-isystem", f"{jit.folder}/system"]
    flags += ["-idirafter", f"{jit.folder}/last", "-idirafter", f"{jit.folder}/c"]
    arguments = f"{flags!r}, extra_include_paths=['a']"
    for name in ("last", "system", "path", "a", "quote", "c"):
        header(jit.folder / name / "sub/value.h", name)
        jit.load(arguments).ok(f"<{name}>")
    write(jit.folder / "a/sub/more.h", "")
    write(jit.folder / "a/value.h", "")
    jit.load(arguments, FORBID_PROCESSES).ok()


def test_a_new_header_that_hides_one_of_torchs(jit):
    write(jit.source, "#include <ATen/ATen.h>\n" + mocks.MODULE)
    (jit.folder / "inc/ATen").mkdir(parents=True)
    jit.load("extra_include_paths=['inc']").ok("<default>")
    header(jit.folder / "inc/ATen/ATen.h", "mine")
    jit.load("extra_include_paths=['inc']").ok("<mine>")


def test_a_header_that_the_source_only_asked_about(jit):
    asks = '#if __has_include("switch.h")\n#define VALUE "on"\n#endif\n'
    write(jit.source, asks + mocks.MODULE)
    jit.load().ok("<default>")
    switch = write(jit.source.with_name("switch.h"), "")
    jit.load().ok("<on>")
    switch.unlink()
    jit.load().ok("<default>")


def test_a_relative_library_folder_is_that_of_each_caller(jit):
    write(jit.source, USES_EXTRA)
    for name in ("one", "two"):
        static_library(jit.folder / name / "lib/libx.a", name)
        before = f"import os; os.chdir({name!r})"
        jit.load("extra_ldflags=['-Llib', '-lx']", before).ok(f"<{name}>")
