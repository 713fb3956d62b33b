"""A project's build requirements, in a temporary venv that lies over the target."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement

from .._errors import BuildError
from .._paths import PACKAGE
from .._progress import say
from . import recipe
from .pip import Pip
from .target import Layer

#: What a setup.py is used to finding, by the name that it imports. No other name is looked up,
#: since anyone may have published a package of that name.
TAKEN_FOR_GRANTED = {
    **{name: name for name in ("setuptools", "wheel", "packaging", "numpy", "psutil", "ninja")},
    **{name: name for name in ("cmake", "pybind11", "Cython", "jinja2", "requests", "cffi")},
    "distutils": "setuptools",
    "setuptools_scm": "setuptools-scm",
    "skbuild": "scikit-build",
    "yaml": "pyyaml",
}


class Requirements:
    def __init__(self, pip: Pip, prefix: Path) -> None:
        self.pip, self.layer = pip, Layer(pip.target, prefix)
        self.notes: list[str] = []
        self._asked: list[str] = []

    def has(self, text: str) -> bool:
        requirement = Requirement(text)
        packages = {**self.pip.target.packages(), **self.layer.own_packages()}
        package = packages.get(recipe.requirement_name(requirement.name))
        is_plain = not (requirement.url or requirement.extras)
        return bool(is_plain and package and requirement.specifier.contains(package.version, True))

    def add(self, texts: Iterable[str]) -> None:
        """Those that the target has are used as they are, and torch always is."""
        wanted = []
        for text in texts:
            name = recipe.requirement_name(text) if isinstance(text, str) else ""
            if not name:
                raise BuildError(f"its build requirement {text!r} is not valid")
            if text in self._asked or self.has(text):
                continue
            if name == "opbuilder":
                self._lend_ourselves()
                if "stubs" in Requirement(text).extras:
                    self.add(["pybind11-stubgen"])
                continue
            if name == "torch" or name in self.pip.target.torch_pins:
                if name in self.pip.target.torch_pins:
                    self.notes.append(f"built against the installed {name}, and not {text}")
                continue
            wanted.append(text)
        if wanted:
            self._asked += wanted
            say(f"fetching temporary build requirements: {', '.join(wanted)}")
            options = "--no-user", "--no-compile", "--no-warn-conflicts", self.pip.constraints({})
            self.pip.run(self.layer.python, "install", *options, "--", *self._asked)

    def _lend_ourselves(self) -> None:
        """No other copy is sure to fit the choices that this one has made."""
        if not (link := self.layer.site / "opbuilder").exists():
            link.symlink_to(PACKAGE)

    def add_undeclared(self, output: str) -> bool:
        """Whether a failed build's `output` asks for one more, which has now been added."""
        missing = re.findall(r"ModuleNotFoundError: No module named '(\w+)'", output)
        name = TAKEN_FOR_GRANTED.get(missing[-1]) if missing else None
        if not name or name in self._asked or self.has(name):
            return False
        self.add([name])
        self.notes.append(f"added {name} to its build requirements, which left it out")
        return True
