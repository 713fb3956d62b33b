"""The environment that is installed into, and temporary ones that lie over it."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from .._cmake import Record
from .._diagnose import installed
from .._errors import BuildError
from . import recipe

ASK = """
import importlib.machinery, json, site, sys, sysconfig
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
print("\\n" + json.dumps({
    "path": [entry for entry in sys.path if entry],
    "sites": [entry for entry in sys.path if entry in site.getsitepackages() + user],
    "destinations": [sysconfig.get_path("platlib"), *user],
    "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
    "is_venv": sys.prefix != sys.base_prefix,
}))
"""
#: Of the packages that torch requires, these hold its libraries.
PART_OF_TORCH = re.compile(r"torch|nvidia-.*|cuda-toolkit|(pytorch-)?triton.*|rocm.*")


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd="/")
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BuildError(f"{command[0]} failed: {reason}")
    return done.stdout.decode(errors="replace").splitlines()[-1] if done.stdout else ""


class Target:
    def __init__(self, record: Record) -> None:
        self.python: str = record["python"]["executable"]
        self.prefix = Path(record["python"]["prefix"])
        facts = json.loads(_output(self.python, "-c", ASK))
        self.path: list[str] = facts["path"]
        self.sites: list[str] = facts["sites"]
        #: Where pip may install: the environment's own site-packages, and then the user's.
        self.destinations = [Path(folder) for folder in facts["destinations"]]
        self.suffixes: list[str] = facts["suffixes"]
        self.is_venv: bool = facts["is_venv"]

    def packages(self) -> dict[str, installed.Package]:
        return installed.packages(self.path, self.suffixes)

    @cached_property
    def torch_pins(self) -> dict[str, str]:
        """The installed version of torch, and of each package that holds its libraries."""
        packages, pins, names = self.packages(), {}, ["torch"]
        while names:
            name = names.pop()
            if name in packages and name not in pins and PART_OF_TORCH.fullmatch(name):
                pins[name] = packages[name].version
                names += map(recipe.requirement_name, packages[name].distribution.requires or ())
        return pins

    def show_packages_in(self, folder: Path) -> None:
        """Lets an RPATH that starts at $ORIGIN find there what it will find here."""
        for site in self.sites:
            _link_folders(Path(site), folder)


class Layer:
    """A venv that sees all of the target's packages. Pip changes none of those through it."""

    def __init__(self, target: Target, prefix: Path) -> None:
        self.target, self.prefix, self.python = target, prefix, str(prefix / "bin" / "python")
        _output(target.python, "-m", "venv", "--clear", "--without-pip", prefix)
        (self.site,) = prefix.glob("lib/*/site-packages")
        lines = [f"import site; site.addsitedir({folder!a})\n" for folder in target.sites]
        (self.site / "target.pth").write_text("".join(lines))
        if (target.prefix / "pip.conf").is_file():
            shutil.copy(target.prefix / "pip.conf", prefix)

    def own_packages(self) -> dict[str, installed.Package]:
        return installed.packages([str(self.site)], self.target.suffixes)

    def programs(self, pip: list[str]) -> Path:
        """A folder with its packages' programs and a pip, but not its Python."""
        folder = self.prefix / "programs"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name in ("pip", "pip3"):
            (folder / name).write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(pip)} "$@"\n'))
            (folder / name).chmod(0o755)
        for program in (self.prefix / "bin").iterdir():
            if not re.match(r"(?i)python|activate|pip3?$", program.name):
                (folder / program.name).symlink_to(program)
        return folder


def _link_folders(real: Path, layer: Path) -> None:
    for entry in real.iterdir():
        place = layer / entry.name
        if not entry.is_dir() or entry.suffix in (".dist-info", ".egg-info"):
            continue
        if not os.path.lexists(place):
            place.symlink_to(entry)
        elif entry.name == "nvidia" and not place.is_symlink():
            _link_folders(entry, place)
