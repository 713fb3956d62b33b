"""The pip, uv or build that started this isolated build, as the process table shows it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# What says where packages come from and go to, and so holds for the build's requirements too.
SOURCES = (
    *("-i", "--index-url", "--extra-index-url", "--index", "--default-index", "--index-strategy"),
    *("-f", "--find-links", "--trusted-host", "--cert", "--proxy"),
)
SWITCHES = ("--no-index", "--offline", "--user", "--break-system-packages")
UV_PROJECT_VERBS = ("sync", "add", "remove", "run")


class Process(NamedTuple):
    words: list[str]
    folder: str
    env: dict[str, str]

    @property
    def program(self) -> str:
        name = self.words[0]
        found = None if os.sep in name else shutil.which(name, path=self.env.get("PATH"))
        return os.path.normpath(os.path.join(self.folder, found or name))

    def values(self, *options: str) -> list[str]:
        """What each use of one of these options was given, however it was spelt."""
        found = []
        for word, following in zip(self.words, [*self.words[1:], ""], strict=True):
            for option in options:
                joined = option + "=" * option.startswith("--")
                if word == option or word.startswith(joined):
                    found.append(following if word == option else word.removeprefix(joined))
        return found


def ancestors() -> Iterator[Process]:
    """The parent first. There are none on a system without /proc."""
    number = os.getppid()
    while number:
        entry = Path("/proc", str(number))
        try:
            words, settings = (
                os.fsdecode((entry / name).read_bytes()).removesuffix("\0").split("\0")
                for name in ("cmdline", "environ")
            )
            env = dict(setting.partition("=")[::2] for setting in settings if "=" in setting)
            yield Process(words, os.readlink(entry / "cwd"), env)
            number = int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1])
        except OSError:
            return


def uv_environment(uv: str, request: list[str], folder: str, env: dict[str, str]) -> str:
    """The interpreter that uv installs into, or ""."""
    command = [uv, "python", "find", "--no-python-downloads", *request]
    try:
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True)
    except OSError:
        return ""
    found = os.fsdecode(done.stdout).rstrip("\r\n")
    return found and os.path.join(folder, found)


class Frontend(NamedTuple):
    #: The environment that the user works in.
    python: str
    #: Whether the build's result is meant for that environment.
    installs: bool
    #: Installs what follows into it.
    install: list[str]
    #: What the user ran, without isolation.
    command: list[str]
    folder: str


def _sources(process: Process) -> list[str]:
    pairs = [(name, value) for name in SOURCES for value in process.values(name)]
    return [word for pair in pairs for word in pair] + [s for s in SWITCHES if s in process.words]


def _inserted(words: list[str], verbs: tuple[str, ...], *option: str) -> tuple[str, list[str]]:
    """The first of the verbs, and the words with the option after it."""
    at = next((at for at, word in enumerate(words) if word in verbs), None)
    return ("", words) if at is None else (words[at], [*words[: at + 1], *option, *words[at + 1 :]])


def _module(process: Process) -> tuple[str, list[str]]:
    """The module or script that an interpreter runs, and its arguments."""
    for at, word in enumerate(process.words[1:], 1):
        if word.startswith("-m") and len(word) > 2:
            return word[2:], process.words[at + 1 :]
        if not word.startswith("-"):
            return word, process.words[at + 1 :]
    return "", []


def _pip(process: Process, python: str) -> Frontend | None:
    module, arguments = _module(process)
    start = [process.program, *([module] if module.endswith(".pyz") else ["-m", "pip"])]
    verbs = "install", "wheel", "download", "lock"
    verb, words = _inserted(arguments, verbs, "--no-build-isolation")
    target = [word for value in process.values("--python") for word in ("--python", value)]
    install = [*start, *target, "install", *_sources(process)]
    return Frontend(python, True, install, [*start, *words], process.folder) if verb else None


def _uv(process: Process, project: str) -> Frontend | None:
    uv, *arguments = process.words
    option = ("--no-build-isolation-package", project) if project else ("--no-build-isolation",)
    verb, words = _inserted(arguments, ("pip", "tool", "build", *UV_PROJECT_VERBS), *option)
    if verb == "sync" and "--inexact" not in words:
        # Or it would remove the tools that an editable install rebuilds with.
        words = _inserted(words, (verb,), "--inexact")[1]
    env = dict(process.env)
    request = process.values("-p", "--python")[-1:] or [*filter(None, [env.get("UV_PYTHON")])]
    if verb == "pip":
        words = _inserted(arguments, ("install", "sync", "compile"), *option)[1]
        request += ["--no-project", *["--system"] * ("--system" in words)]
    elif verb in UV_PROJECT_VERBS and "--active" not in words:
        # These ignore an activated environment, and make the project's before they build.
        request = [f"--project={folder}" for folder in process.values("--project")]
        request += filter(None, [env.get("UV_PROJECT_ENVIRONMENT")])
        env = {k: v for k, v in env.items() if k not in ("VIRTUAL_ENV", "CONDA_PREFIX")}
    elif verb in ("tool", ""):
        return None
    python = uv_environment(process.program, request, process.folder, env)
    if not python:
        return None
    install = [uv, "pip", "install", "--python", python, *_sources(process)]
    # It has already moved to a --directory, which the command still names.
    folder = process.env.get("PWD", "") if process.values("--directory") else process.folder
    elsewhere = verb == "run" and any(word.startswith(("--with", "--isolated")) for word in words)
    return Frontend(python, verb != "build" and not elsewhere, install, [uv, *words], folder)


def identify(chain: list[Process], project: str) -> Frontend | None:
    """`chain` starts with the process that made the isolated environment."""
    if os.path.basename(chain[0].words[0]) == "uv":
        return _uv(chain[0], project)
    python = chain[0].program
    # pip starts itself again for --python, and to build a build's requirements.
    process = next((p for p in chain if not _module(p)[0].endswith("__pip-runner__.py")), chain[0])
    module, arguments = _module(process)
    if re.fullmatch(r"pip[\d.]*(\.pyz)?", os.path.basename(module)):
        return _pip(process, python)
    if os.path.basename(module) in ("build", "pyproject-build"):
        command = [python, "-m", "build", "--no-isolation", *arguments]
        return Frontend(python, False, [], command, process.folder)
    return None
