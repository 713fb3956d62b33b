"""Runs pip, answers for the build backends that it calls, and says briefly why it failed."""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import _installing
from .._errors import BuildError
from .._run import first_error, watch
from .._runtime.foreign import hooks
from .log import Log
from .progress import PipProgress, Progress
from .target import Target

#: Takes a call of a build backend, as _runtime/foreign/backend.py sends it.
Backend = Callable[[dict[str, Any]], str]


class Unresolved(BuildError):
    """Pip's index has no release that fits."""


def _why(output: str) -> BuildError:
    if first_error.NO_SPACE.search(output):
        return BuildError(f"{first_error.FULL_DISK.text}\nFix: {first_error.FULL_DISK.fix}")
    if conflict := re.search(r"The conflict is caused by:\n((?: +.*\n)+)", output):
        lines = re.sub(
            r"The user requested \(constraint\) (.*)", r"\1 is installed, and stays", conflict[1]
        )
        fix = "name releases that fit these, or leave out what they require with --no-deps"
        return Unresolved(f"the requirements conflict:\n{lines}Fix: {fix}")
    if network := re.search(r"connection broken by '(\w+)|Could not fetch URL|Max retries", output):
        fix = "check the network, the proxy and pip's index-url"
        return BuildError(
            f"pip could not reach its index ({network[1] or 'no answer'}).\nFix: {fix}"
        )
    if missing := re.search(r"No matching distribution found for (.*)", output):
        versions = re.search(r"\(from versions: (?!none)(.*)\)", output)
        known = f" It has {', '.join(versions[1].split(', ')[-5:])}." if versions else ""
        fix = "check the name and the version, or give the address of its repository"
        return Unresolved(f"pip's index has no {missing[1]} for this Python.{known}\nFix: {fix}")
    errors = re.findall(
        r"(?m)^ *(?:fatal|ERROR|error): (?!subprocess-exited|Exception:)(.*(?:\n +\S.*)*)", output
    )
    return BuildError(f"pip stopped: {errors[0][:600] if errors else first_error.excerpt(output)}")


class Pip:
    def __init__(self, target: Target, folder: Path, log: Log, index: Sequence[str]) -> None:
        """`index` has the user's options on where packages come from."""
        if not importlib.util.find_spec("pip"):
            raise ImportError(f"this needs pip.\nFix: {_installing.command('pip')}")
        self.target, self.folder, self.log, self.index = target, folder, log, list(index)
        self.cache = folder / "pip-cache"
        self.cache.mkdir()
        self.environment = {
            **{name: value for name, value in os.environ.items() if name != "PIP_PYTHON"},
            "TMPDIR": tempfile.mkdtemp(dir=folder),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_INPUT": "1",
            "PIP_PROGRESS_BAR": "off",
            "PIP_ROOT_USER_ACTION": "ignore",
        }
        self._check_settings()

    def command(self, python: str) -> list[str]:
        return watch.pip_command(python, self.folder)

    def _check_settings(self) -> None:
        command = [*self.command(self.target.python), "config", "list"]
        _, output = Log(self.folder, False).run(command, self.environment)
        found = re.findall(r"(?m)^(?:global|install|:env:)\.([\w-]+)=(['\"].*)", output)
        settings = {name: ast.literal_eval(value) for name, value in found}
        for name in ("target", "prefix", "root"):
            if settings.get(name):
                raise BuildError(
                    f"pip's setting `{name}` would install outside {self.target.prefix}.\n"
                    "Fix: remove that setting, or make a wheel with `opbuilder wheel`"
                )
        # Its downloads are shared. The wheels that it keeps may be for any torch.
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pip")
        for name in ("http", "http-v2"):
            shared = Path(settings.get("cache-dir") or home, name).expanduser().absolute()
            if os.access(shared, os.W_OK):
                (self.cache / name).symlink_to(shared)

    def constraints(self, versions: Mapping[str, str]) -> str:
        """The option that holds pip to `versions`, and to the torch that is installed."""
        pins = {**versions, **self.target.torch_pins}
        with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as file:
            file.writelines(f"{name}=={version}\n" for name, version in pins.items())
        return f"--constraint={file.name}"

    def run(self, python: str, verb: str, *arguments: str, backend: Backend | None = None) -> str:
        shutil.rmtree(self.cache / "wheels", ignore_errors=True)
        options = [f"--cache-dir={self.cache}", *self.index]
        if backend:
            options += ["--no-build-isolation", "--use-pep517"]
        command = [*self.command(python), verb, *options, *arguments]
        with PipProgress(self.log) as progress:
            if backend:
                status, output = self._serving(command, backend, progress)
            else:
                status, output = self.log.run(command, self.environment, tick=progress.tick)
        if status:
            raise _why(output)
        return output

    def _serving(self, command: list[str], backend: Backend, progress: Progress) -> tuple[int, str]:
        pipes = tempfile.mkdtemp(dir=self.folder)
        ends = []
        for name in ("calls", "answers"):
            os.mkfifo(os.path.join(pipes, name))
            ends.append(os.open(os.path.join(pipes, name), os.O_RDWR | os.O_NONBLOCK))
        with open(ends[0], "rb", 0) as calls, open(ends[1], "wb", 0) as answers:
            received = bytearray()

            def answer() -> None:
                received.extend(calls.read() or b"")
                if received.endswith(b"\n"):
                    # The build shows its own progress.
                    progress.clear()
                    answers.write(json.dumps(backend(json.loads(received))).encode() + b"\n")
                    received.clear()
                    progress.clear()
                progress.tick()

            environment = watch.with_hooks({**self.environment, hooks.PIPES: pipes})
            return self.log.run(command, environment, tick=answer)
