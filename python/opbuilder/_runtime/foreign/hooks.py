"""Acts in a Python process once it turns out to be a build. Any other program is left alone."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from types import FrameType, ModuleType

#: pip names a project's build backend in one of these, by its version.
BACKEND = ("_PYPROJECT_HOOKS_BUILD_BACKEND", "PEP517_BUILD_BACKEND")
#: Names the folder through which `opbuilder install` answers for that backend.
PIPES = "_OPBUILDER_PIPES"
#: Names the site-packages of a project's build requirements.
REQUIREMENTS = "_OPBUILDER_REQUIREMENTS"
# As in `plan`, which is too slow to import into every program.
_PROJECT = "_OPBUILDER_PROJECT"

#: The modules of ours that act on each module, once it has been imported.
AFTER = {
    "torch": "gpu_answers",
    "torch.utils.cpp_extension": "ordering",
    "setuptools": "setup_commands",
}
GONE = ("pkg_resources", "numpy.distutils")


def project() -> str:
    """The folder of the project that this process is building, or ""."""
    frame: FrameType | None = sys._getframe()
    while frame:
        file = str(frame.f_globals.get("__file__"))
        if frame.f_globals.get("__name__") == "__main__" and os.path.basename(file) == "setup.py":
            # For its children too.
            os.environ[_PROJECT] = os.path.dirname(os.path.abspath(file))
            break
        frame = frame.f_back
    return os.environ.get(_PROJECT, "")


def is_projects(frame: FrameType) -> bool:
    """Whether it runs the project's own code, and not a library's."""
    file = os.path.abspath(frame.f_code.co_filename)
    inside = file.removeprefix(os.path.join(project(), ""))
    is_main = frame.f_globals.get("__name__") == "__main__"
    return is_main or (inside != file and "site-packages" not in inside)


def _ours(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


def _run_after(spec: importlib.machinery.ModuleSpec, action: Callable[[ModuleType], None]) -> None:
    assert spec.loader
    execute = spec.loader.exec_module

    def execute_then_act(module: ModuleType) -> None:
        execute(module)
        action(module)

    vars(spec.loader)["exec_module"] = execute_then_act


class _Finder:
    def __init__(self) -> None:
        self.busy = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if self.busy or (name not in AFTER and name not in GONE):
            return None
        # Its build backend imports setuptools before a setup.py has started.
        if name != "setuptools" and not project():
            return None
        self.busy = True
        try:
            if project():
                _ours("nvidia_smi").put_on_path()
            spec = importlib.util.find_spec(name)
            if name in GONE:
                spec = _ours("old_setup").stand_in(name, spec)
            elif spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
                _run_after(spec, _ours(AFTER[name]).attach)
            return spec
        finally:
            self.busy = False


def start() -> None:
    if PIPES in os.environ:
        for name in (name for name in BACKEND if name in os.environ):
            _ours("backend").take_place_of(name)
        return
    if folder := os.environ.get(REQUIREMENTS):
        import site

        site.addsitedir(folder)
        if _PROJECT in os.environ:
            _ours("reads").watch()
    sys.meta_path.insert(0, _Finder())
