"""Load a freshly linked binary, as a user's process would, and explain a failure.

Writes to --result a JSON object with a `message` and one of these as its `code`:
loaded, second_openmp (it loads, with a warning), partly_loaded, failed.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import json
import re
import sys
from pathlib import Path

from . import dlls, failures, libraries
from .failures import Cause


def stand_in_for_driver(stub: str) -> None:
    """Where there is no driver, load the stub, so that the other symbols are still checked."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        ctypes.CDLL(stub)


def openmp_runtimes() -> list[str]:
    return [p for p in libraries.loaded() if re.search(r"/lib[gi]?omp5?[-.][^/]*$", p)]


def load(args: argparse.Namespace) -> None:
    import torch

    data = args.binary.read_bytes()
    if args.driver_stub and b"libcuda.so.1\0" in data:
        stand_in_for_driver(args.driver_stub)

    leaf = args.module.rpartition(".")[2]
    defined = failures.modules_in(data)
    if leaf and defined and leaf not in defined:
        raise failures.other_module(defined[0], leaf).as_error()
    if sys.platform == "win32" and not args.loader:
        dlls.open_binary(args.module, str(args.binary), args.dll_dirs.split("*"))
    if not args.loader and leaf not in defined:
        torch.ops.load_library(str(args.binary))
        return
    spec = importlib.util.spec_from_file_location(args.module, args.loader or args.binary)
    assert spec and spec.loader
    module = sys.modules[args.module] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def findings_in(record: str) -> list[failures.Finding]:
    try:
        return list(json.loads(Path(record).read_text("utf-8", "replace"))["findings"])
    except (OSError, ValueError):
        return []


def of_target(error: BaseException, record: str) -> Cause | None:
    """What is amiss with the call that declared the target."""
    if symbol := failures.missing_symbol(str(error)):
        name = failures.demangle(symbol)
        if cause := failures.of_symbol(symbol):
            return cause
        if finding := failures.finding_about(name, findings_in(record)):
            return Cause(finding["message"], finding["fix"])
        if re.match(r"(c10|at)::cuda::|_*cuda[A-Z]", name):
            return Cause(f"{name} belongs to CUDA, which is not linked.", "add WITH_CUDA")
        if re.match(r"(c10|at)::xpu::|sycl::", name):
            return Cause(
                f"{name} belongs to SYCL, which is not linked or is older than its headers.",
                "add WITH_SYCL, or if it has that, use the icpx of torch's release of oneAPI",
            )
        return Cause(
            f"nothing that it links defines {name}.",
            "add the file that defines it to SOURCES, or its library to LIBRARIES",
        )
    if re.search(r"version `(GLIBCXX|CXXABI)_", str(error)):
        return Cause(
            "it needs a newer libstdc++ than the interpreter loads.",
            "rebuild the library named above with an older compiler, or update libstdc++",
        )
    # On Windows, the error has its own fix.
    if sys.platform != "win32" and (name := failures.missing_library(error)):
        return Cause(
            f"no folder on its RPATH holds {name}.",
            "give that library to LIBRARIES by its full path",
        )
    return None


def judge(error: BaseException, args: argparse.Namespace) -> tuple[str, str]:
    # Newer torch wraps the dynamic loader's message in one that says less.
    error = error.__cause__ if isinstance(error, OSError) and error.__cause__ else error
    if failures.lacks_driver(error):
        return "partly_loaded", f"not fully loaded, as there is no GPU driver here ({error})"
    package, dot, _ = args.module.partition(".")
    if dot and f"No module named '{package}'" in f"{error} {error.__cause__}":
        text = f"not fully loaded, as it imports {package}, which is not installed yet"
        return "partly_loaded", text
    text = f"{type(error).__name__}: {error}"
    cause = failures.of_system(text, str(args.binary)) or of_target(error, args.record)
    return "failed", f"{text}\n{cause}" if cause else text


def verify(args: argparse.Namespace) -> tuple[str, str]:
    """The code and the message."""
    try:
        import torch  # noqa: F401

        before = openmp_runtimes()
        load(args)
    except Exception as error:
        return judge(error, args)
    if before and (added := [path for path in openmp_runtimes() if path not in before]):
        return "second_openmp", (
            f"it loads a second OpenMP runtime, {added[0]}, beside torch's {before[0]}.\n"
            "The two keep separate threads, and torch.set_num_threads() reaches only one.\n"
            "Fix: link no OpenMP library yourself, and use libraries built for torch's runtime"
        )
    return "loaded", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--result", type=Path, required=True)
    parser.add_argument("--module", default="", help="its import name, if it has one")
    parser.add_argument("--loader", default="")
    parser.add_argument("--driver-stub", default="")
    parser.add_argument("--dll-dirs", default="", help="folders with a * between them")
    parser.add_argument("--record", default="")
    args = parser.parse_args()
    code, message = verify(args)
    text = json.dumps({"code": code, "message": message}, ensure_ascii=False)
    args.result.write_text(text, "utf-8", "replace")


if __name__ == "__main__":
    main()
