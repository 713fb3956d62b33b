"""With ccache, a source is compiled once, whichever folder pip unpacks it to."""

import shutil

import pytest
from support import environments, foreign
from support.project import write

#: Fails while a file of that name is there, after the other source has been compiled.
FILES = {"second.cpp": '#if __has_include("%s")\n#error interrupted\n#endif\nint second = %d;'}


@pytest.fixture
def compiled(site):
    """Gives the sources that the real compiler has seen since it was last asked."""
    (site.venv.prefix / "bin/ccache").symlink_to(environments.ccache())
    log = write(site.index.parent / "runs", "")
    script = f'#!/bin/sh\necho "$*" >>"{log}"\nexec {shutil.which("g++")} "$@"\n'
    site.env["CXX"] = write(site.index.parent / "bin/g++", script, True)
    site.env["CCACHE_SLOPPINESS"] = "include_file_ctime,include_file_mtime"

    def names():
        text = log.read_text()
        log.write_text("")
        return [name for name in ("module.cpp", "second.cpp") if name in text.split()]

    return names


def publish(site, version, number):
    text = FILES["second.cpp"] % (site.index.parent / "stop", number)
    foreign.publish(site.index, version=version, files={"second.cpp": text})


def test_a_build_goes_on_where_it_stopped_and_so_does_the_next_version(site, compiled):
    stop = write(site.index.parent / "stop", "")
    publish(site, "1.0", 1)
    site.add("demo").fails("#error interrupted")
    assert compiled() == ["module.cpp", "second.cpp"]
    stop.unlink()
    assert "install ccache" not in site.add("demo").ok("built in").output
    assert compiled() == ["second.cpp"]

    publish(site, "1.1", 2)
    site.add("-U", "demo").ok("installed demo 1.1")
    assert compiled() == ["second.cpp"] and site.answer() == 42


def test_it_is_offered_where_it_is_missing(site):
    if shutil.which("ccache", path=site.env["PATH"]):
        pytest.skip("needs a machine without ccache")
    foreign.publish(site.index)
    site.add("demo").ok("install ccache or add --provision")
    cached = site.opbuilder("wheel", "demo", "-w", site.binary).ok("from the cache")
    assert "install ccache" not in cached.output
