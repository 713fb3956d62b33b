"""Watches setuptools build: counts the sources first, and afterwards sees what is missing."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from . import cuda_sources, hooks, old_setup
from . import plan as plans
from .plan import Plan


def _built_files(distribution: Any, extensions: list[Any]) -> tuple[list[Path], list[str]]:
    """And the names of the modules that are missing, although they have sources."""
    command = distribution.get_command_obj("build_ext")
    folders = {distribution.get_command_obj("build").build_lib, command.build_lib}
    files = [file for folder in filter(None, folders) for file in Path(folder).rglob("*")]
    missing = []
    for extension in extensions:
        # Not get_ext_fullpath(), which a project that hides its errors may have changed.
        *package, leaf = extension.name.split(".")
        sources = distribution.get_command_obj("build_py").get_package_dir(".".join(package))
        found = [file for file in files if file.name.partition(".")[0] == leaf]
        found += Path(sources).glob(f"{leaf}*.so") if command.inplace else ()
        files += found
        has_cuda = any(str(source).endswith(".cu") for source in extension.sources)
        needed = has_cuda or (extension.sources and not getattr(extension, "optional", False))
        if needed and not any(file.suffix == ".so" for file in found):
            missing.append(extension.name)
    return files, missing


def _refusal(plan: Plan, distribution: Any, extensions: list[Any]) -> tuple[str, str] | None:
    files, missing = _built_files(distribution, extensions)
    with open(os.path.join(plan.folder, "log"), errors="replace") as log:
        failed = {e["source"] for e in map(plans.parse_event, log) if e["event"] == "failed"}
    own = {os.path.abspath(source) for extension in extensions for source in extension.sources}
    if missing and failed & own:
        return f"it went on without {', '.join(missing)}, which failed to compile.", ""
    is_editable = "editable_wheel" in distribution.have_run or "develop" in distribution.have_run
    if plan.pairs and (files or not is_editable):
        text = cuda_sources.left_out(hooks.project(), files)
        return (text, cuda_sources.FIX) if text else None
    return None


def attach(setuptools: ModuleType) -> None:
    old_setup.restore_exec()
    run_commands = setuptools.Distribution.run_commands

    def watched(distribution: Any) -> None:
        plan, extensions = plans.load(), list(distribution.ext_modules or ())
        needs = " ".join(map(str, getattr(distribution, "install_requires", None) or ()))
        if not plan or not hooks.project() or not ("torch" in sys.modules or "torch" in needs):
            run_commands(distribution)
            return
        sources = [os.path.abspath(file) for extension in extensions for file in extension.sources]
        plan.report("sources", files=sources)
        plan.report("total", text=len(sources))
        run_commands(distribution)
        has_built = any(map(distribution.have_run.get, ("build", "build_ext")))
        if has_built and (refusal := _refusal(plan, distribution, extensions)):
            text, fix = refusal
            plan.report("refused", text=text, fix=fix)
            sys.exit(f"OpBuilder: error: {text}")

    setuptools.Distribution.run_commands = watched
