"""Whether a package's native modules work with this torch and on the chosen GPUs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._runtime import failures
from .._runtime.failures import Cause, missing_symbol
from . import device_code
from .causes import is_torch_symbol
from .elf import Library


def gpu_name(gpu: int) -> str:
    return f"{gpu // 10}.{gpu % 10}"


def codes_in(files: Iterable[Path]) -> list[device_code.Code]:
    sources = (source for file in files for source in device_code.read(Library(str(file))))
    return sorted({code for source in sources for code in source})


def lacking_code(files: Sequence[Path], gpus: Sequence[int]) -> str:
    """Says which of `gpus` none of their GPU code runs on. Having no such code is no fault."""
    codes = codes_in(files) if gpus else []
    lacking = [gpu for gpu in gpus if codes and not any(code.suits(gpu) for code in codes)]
    has = " ".join(dict.fromkeys(map(str, codes)))
    return f"has code for {has}, and none for {', '.join(map(gpu_name, lacking))}." * bool(lacking)


def is_for_another_torch(error: str) -> bool:
    """And not, say, an optional module whose video library is missing."""
    library = re.search(r"lib(c10|torch|cudart|cublas|cusparse|nvrtc)\S*: cannot open", error)
    return bool(library) or is_torch_symbol(missing_symbol(error)) or "crashes as it loads" in error


def plain(error: str) -> str:
    symbol = missing_symbol(error)
    return (error.replace(symbol, failures.demangle(symbol)) if symbol else error)[:500]


def describe(name: str, error: str, remark: str = "") -> str:
    """Of a module that has just been built."""
    symbol, library = missing_symbol(error), failures.missing_library(OSError(error))
    cause = Cause("its own code fails as it starts.", "correct that, or use another release")
    if symbol:
        fix = "use another release of it, or add the missing source or library to its build"
        cause = failures.of_symbol(symbol) or Cause("nothing that it links defines that.", fix)
    elif library:
        fix = "install that library where the system looks, or add its folder to LD_LIBRARY_PATH"
        cause = Cause(f"no folder on its RPATH holds {library}.", fix)
    return f"{name} does not load:\n  {plain(error)}\n{remark}{cause}"
