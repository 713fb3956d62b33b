"""A CMake project in a temporary folder, driven the way a user would."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CMAKE = os.environ.get("OPBUILDER_TEST_CMAKE") or shutil.which("cmake")
NINJA = shutil.which("ninja")
TOOLCHAIN = ROOT / "toolchains" / "conda.cmake"


@dataclass
class Result:
    status: int
    output: str

    def ok(self, *expected):
        assert self.status == 0, self.output
        return self._has(expected)

    def fails(self, *expected):
        assert expected, "a failure test must name the message"
        assert self.status != 0, self.output
        return self._has(expected)

    def _has(self, expected):
        for text in expected:
            assert str(text) in self.output, f"{text!r} is not in:\n{self.output}"
        return self

    @property
    def fix(self):
        return re.findall(r"Fix: (.*)", self.output)[-1]

    @property
    def json(self):
        return json.loads(self.output)

    def value(self, name):
        """What the project printed with show(name)."""
        return re.findall(rf"^-- {name}=<(.*)>$", self.output, re.MULTILINE)[-1]


def with_sources(**variables):
    """The environment for a Python that is to import opbuilder and support from this checkout."""
    paths = [ROOT / "python", ROOT / "tests", *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), **variables}


def run(*command, env=None, cwd=None):
    done = subprocess.run(
        [str(word) for word in command],
        env=None if env is None else {name: str(value) for name, value in env.items()},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    return Result(done.returncode, done.stdout)


def write(path, text, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    if executable:
        path.chmod(0o755)
    return path


def dynamic(binary, tag):
    """The NEEDED or RPATH entries of an ELF file."""
    found = re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "-d", binary).ok().output)
    return [entry for text in found for entry in text.split(":")]


class Project:
    """Runs with nothing activated and no CUDA variable set, unless a test adds to `env`."""

    def __init__(self, folder, python=None, cache=None):
        self.source = folder / "source"
        self.binary = folder / "build"
        self.python = python
        self.names_python = True
        self.wrapper = []
        self.cmake = CMAKE
        self.generator = "Ninja" if NINJA else "Unix Makefiles"
        self.options = [f"-DOpBuilder_DIR={ROOT / 'cmake'}"]
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": folder / "home",
            "LANG": "C.UTF-8",
            "OPBUILDER_CACHE_DIR": cache or folder / "cache",
        }

    def inherit_environment(self):
        """For the caller's own torch, which may depend on any of the caller's variables."""
        self.env = {**os.environ, **{k: v for k, v in self.env.items() if "OPBUILDER" in k}}
        return self

    def write(self, body, languages="CXX", files=None):
        head = f"cmake_minimum_required(VERSION 3.25)\nproject(sample {languages})\n"
        show = 'macro(show name)\n  message(STATUS "${name}=<${${name}}>")\nendmacro()\n'
        modules = f"list(APPEND CMAKE_MODULE_PATH [[{ROOT / 'modules'}]])\n"
        write(self.source / "CMakeLists.txt", head + show + modules + textwrap.dedent(body))
        for name, text in (files or {}).items():
            write(self.source / name, text)
        return self

    def example(self, name):
        shutil.copytree(ROOT / "examples" / name, self.source)
        return self

    def configure(self, *options):
        command = [self.cmake, "-S", self.source, "-B", self.binary, "-G", self.generator]
        if self.generator == "Ninja":
            command.append(f"-DCMAKE_MAKE_PROGRAM={NINJA}")
        if self.python and self.names_python:
            command.append(f"-DPython3_EXECUTABLE={self.python}")
        command += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "--no-warn-unused-cli", "-Werror=dev"]
        return self.run(*command, *self.options, *options)

    def build(self, *options):
        return self.run(self.cmake, "--build", self.binary, "-j2", *options)

    def install(self):
        prefix = self.binary.parent / "installed"
        self.run(self.cmake, "--install", self.binary, "--prefix", prefix).ok()
        return prefix

    def run(self, *command, cwd=None):
        return run(*self.wrapper, *command, env=self.env, cwd=cwd)

    def shell(self, command):
        """Runs a printed fix."""
        tools = os.pathsep.join([str(Path(self.cmake).parent), self.env["PATH"]])
        return run("/bin/sh", "-c", command, env={**self.env, "PATH": tools})

    def opbuilder_command(self, name, *arguments):
        """A command of the package, from outside the project's environment, and its variables."""
        path = [str(ROOT / "python"), *sys.path]
        code = f"import sys; sys.path[:] = {path!r}; import opbuilder.__main__"
        folders = [*self.env["PATH"].split(os.pathsep), str(Path(self.cmake).parent)]
        tools = os.pathsep.join(dict.fromkeys(folders))
        python = ["--python", self.python] if self.python and name not in ("cache", "new") else []
        command = [*self.wrapper, sys.executable, "-B", "-c", code, name, *python, *arguments]
        return [str(word) for word in command], {
            name: str(value) for name, value in {**self.env, "PATH": tools}.items()
        }

    def under_run(self, *command, options=(), cwd=None):
        words, env = self.opbuilder_command("run", *options, "--", *command)
        return run(*words, env=env, cwd=cwd)

    def opbuilder(self, *arguments, cwd=None):
        command, env = self.opbuilder_command(*arguments)
        result = run(*command, env=env, cwd=cwd)
        assert "Traceback" not in result.output, result.output
        return result

    def execute(self, code, path=None):
        """Runs Python in an empty environment, as under `env -i`."""
        prelude = f"import sys; sys.path.insert(0, {str(path or self.binary)!r})\n"
        command = ["/usr/bin/env", "-i", self.python, "-B", "-c", prelude + textwrap.dedent(code)]
        return run(*self.wrapper, *command, cwd="/")

    def run_example(self, path=None):
        return self.execute((self.source / "run.py").read_text(), path)

    def module(self, name="", folder=None):
        (found,) = (folder or self.binary).glob(f"{name}*.so")
        return found

    def flags(self, source, target=""):
        entries = json.loads((self.binary / "compile_commands.json").read_text())
        (command,) = [
            entry["command"]
            for entry in entries
            if entry["file"].endswith(f"/{source}") and f"CMakeFiles/{target}" in entry["command"]
        ]
        return shlex.split(command)

    @property
    def record(self):
        return json.loads((self.binary / "opbuilder-environment.json").read_text())
