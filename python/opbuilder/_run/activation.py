"""opbuilder.activate(): our choices, inside this process."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .variables import Choices


def apply(choices: Choices) -> None:
    for name in set(os.environ) - set(choices.environment):
        del os.environ[name]
    os.environ.update(choices.environment)
    # It reads the variable once, as it is imported.
    imported = sys.modules.get("torch.utils.cpp_extension")
    if imported and "CUDA_HOME" in choices.variables:
        vars(imported)["CUDA_HOME"] = choices.variables["CUDA_HOME"]


def activate(
    host_compiler: str | os.PathLike[str] | None = None,
    arch: str | Sequence[str] | None = None,
    verbose: bool = False,
) -> dict[str, str]:
    """Gives torch's own JIT, and any build that this process starts, the toolkit and compilers
    that OpBuilder chooses. Returns the variables that it set. Calling it again is safe."""
    # `import opbuilder` stays quick without it.
    from . import variables

    choices = variables.choose(
        sys.executable,
        None if host_compiler is None else os.fspath(host_compiler),
        [arch] if isinstance(arch, str) else arch,
    )
    apply(choices)
    if verbose:
        variables.report(choices)
    return {name: value for name, value in choices.variables.items() if not name.startswith("_")}
