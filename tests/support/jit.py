"""Runs Python code that uses the opbuilder package, each time in a new process."""

import os
import subprocess
import textwrap
import time
from pathlib import Path

import pytest

from support import mocks
from support.project import CMAKE, NINJA, ROOT, Result, run, write

FORBID_PROCESSES = """
import sys
def forbid(event, arguments):
    assert event not in ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.system"), event
sys.addaudithook(forbid)
"""
LOAD_OP = "import lib.ops; print(lib.ops.Op().load().value())"
USES_HEADER = '#include "value.h"\n' + mocks.MODULE
USES_EXTRA = "const char* extra();\n#define VALUE extra()\n" + mocks.MODULE


class Jit:
    """Its compiler logs each compile of a source, and stalls while the file `stall` exists."""

    def __init__(self, folder, python):
        if not NINJA:
            pytest.skip("the JIT loader needs ninja")
        self.folder, self.python = folder, python
        self.cache, self.log, self.stall = folder / "cache", folder / "log", folder / "stall"
        self.wrapper = []
        self.source = write(folder / "src/m.cpp", mocks.MODULE)
        compiler = write(
            folder.parent / "bin/g++",
            f"""
            #!/bin/sh
            case "$*" in *.jit.dir/*" -c "*)
              /usr/bin/c++ "$@"
              status=$?
              printf x >> '{self.log}'
              for _ in $(seq 600); do [ -e '{self.stall}' ] && sleep 0.1; done
              exit $status ;;
            esac
            exec /usr/bin/c++ "$@"
            """,
            executable=True,
        )
        tools = [str(Path(tool).parent) for tool in (CMAKE, NINJA)]
        self.env = {
            "PATH": os.pathsep.join([*tools, "/usr/bin", "/bin"]),
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "CXX": str(compiler),
            "PYTHONPATH": str(ROOT / "python"),
            "OPBUILDER_CACHE_DIR": str(self.cache),
        }

    @property
    def compiles(self):
        return len(self.log.read_text()) if self.log.exists() else 0

    def start(self, *arguments):
        return subprocess.Popen(
            [*self.wrapper, self.python, "-B", *arguments],
            env={name: str(value) for name, value in self.env.items()},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def start_load(self, arguments="", before=""):
        code = (
            f"print('<' + opbuilder.load('m', [{str(self.source)!r}], {arguments}).value() + '>')"
        )
        return self.start("-c", f"import torch, opbuilder\n{before}\n{code}")

    def load(self, arguments="", before=""):
        return finish(self.start_load(arguments, before))

    def run(self, code):
        return finish(self.start("-c", "import torch, opbuilder\n" + textwrap.dedent(code)))

    def command(self, *arguments):
        return finish(self.start("-m", "opbuilder", *arguments))

    def set_value(self, text):
        write(self.source, f'#define VALUE "{text}"\n{mocks.MODULE}')


def declare(jit, *lines, source="m.cpp", code=mocks.MODULE):
    write(jit.folder / "lib" / source, code)
    body = "".join(f"    {line}\n" for line in ["name = 'op'", f"sources = [{source!r}]", *lines])
    write(jit.folder / "lib/ops.py", f"import opbuilder\nclass Op(opbuilder.OpBuilder):\n{body}")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def static_library(path, text):
    """Its extra() gives `text`."""
    write(path.with_name("x.cpp"), f'const char* extra() {{ return "{text}"; }}')
    command = f"c++ -fPIC -c x.cpp && rm -f {path.name} && ar rcs {path.name} x.o"
    run("sh", "-c", command, cwd=path.parent).ok()
    return path


def finish(process):
    output = process.communicate(timeout=900)[0]
    return Result(process.returncode, output)
