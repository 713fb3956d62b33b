"""Gives an old setup.py what Python, setuptools and NumPy have since taken away."""

import __future__

import builtins
import importlib.machinery
import importlib.util
import inspect
import os
import subprocess
import sys
from typing import Any

from . import hooks
from . import plan as plans

Spec = importlib.machinery.ModuleSpec | None

#: The last releases that have pkg_resources.
OLD_SETUPTOOLS = "setuptools>=71,<81"


def _pkg_resources(plan: plans.Plan) -> Spec:
    folder = os.path.join(plan.downloads, "old-setuptools")
    if not os.path.isdir(folder):
        options = "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", folder
        environment = {
            k: v for k, v in os.environ.items() if k not in (plans.PROJECT, "PIP_PYTHON")
        }
        subprocess.call([*plan.pip, "--no-user", *options, OLD_SETUPTOOLS], env=environment)
    return importlib.machinery.PathFinder.find_spec("pkg_resources", [folder])


def _imports(name: str) -> bool:
    environment = {k: v for k, v in os.environ.items() if k != plans.PROJECT}
    command = [sys.executable, "-c", f"import setuptools, {name}"]
    return not subprocess.run(command, capture_output=True, env=environment).returncode


def stand_in(name: str, real: Spec) -> Spec:
    """For a module of hooks.GONE, unless the real one works."""
    plan = plans.load()
    if not plan or (real and (name == "pkg_resources" or _imports(f"{name}.system_info"))):
        return real
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals["__name__"].startswith(("importlib", __package__)):
        frame = frame.f_back
    # A library that only tries the import has another way.
    if not hooks.is_projects(frame):
        return real
    if name == "pkg_resources":
        spec = _pkg_resources(plan)
    else:
        file = os.path.join(os.path.dirname(__file__), "numpy_distutils.py")
        spec = importlib.util.spec_from_file_location(name, file, submodule_search_locations=[])
    if spec:
        plan.note(f"gave setup.py {name}, which is no longer there")
    return spec


def restore_exec() -> None:
    """Until Python 3.13, locals() held the names that exec() had defined in a function."""
    if sys.version_info < (3, 13):
        return
    real = builtins.exec
    futures = sum(getattr(__future__, n).compiler_flag for n in __future__.all_feature_names)

    def exec_(source: Any, /, globals: Any = None, locals: Any = None, **options: Any) -> None:
        frame = sys._getframe(1)
        if isinstance(source, str | bytes):
            # As the real one would, it takes its caller's `from __future__` imports.
            flags = frame.f_code.co_flags & futures & ~inspect.CO_NESTED
            source = compile(source, "<string>", "exec", flags, dont_inherit=True)
        if globals is not None or locals is not None:
            return real(source, frame.f_globals if globals is None else globals, locals, **options)
        if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            return real(source, frame.f_globals, frame.f_locals, **options)
        names, code = dict(frame.f_locals), frame.f_code
        real(source, frame.f_globals, names, **options)
        new = names.keys() - {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        if new and hooks.project() and hooks.is_projects(frame) and (plan := plans.load()):
            frame.f_locals.update({name: names[name] for name in new})
            plan.note("let setup.py read from locals() what exec() defined, as before Python 3.13")
        return None

    vars(builtins)["exec"] = exec_
