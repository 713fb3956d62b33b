"""Load a freshly linked binary, as a user's process would, and explain a failure."""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import attempt, dlls, libraries

NO_DRIVER = re.compile(
    r"lib(cuda|nvidia-ml)\.so\.1: cannot open|no NVIDIA driver|driver version is insufficient"
    r"|needs nv(cuda|ml)\.dll|no CUDA-capable device|No CUDA GPUs are available"
)


def stand_in_for_driver(stub: str) -> None:
    """Where there is no driver, load the stub, so that the other symbols are still checked."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        ctypes.CDLL(stub)


def openmp_runtimes() -> list[str]:
    return [p for p in libraries.loaded() if re.search(r"/lib[gi]?omp5?[-.][^/]*$", p)]


def load_and_compare(args: argparse.Namespace) -> None:
    import torch  # noqa: F401

    before = openmp_runtimes()
    load(args)
    if before and (added := [path for path in openmp_runtimes() if path not in before]):
        print(
            f"warning: it loads a second OpenMP runtime, {added[0]}, beside torch's {before[0]}.\n"
            "The two keep separate threads, and torch.set_num_threads() reaches only one.\n"
            "Fix: link no OpenMP library yourself, and use libraries built for torch's runtime"
        )


def load(args: argparse.Namespace) -> None:
    import torch

    data = args.binary.read_bytes()
    if args.driver_stub and b"libcuda.so.1\0" in data:
        stand_in_for_driver(args.driver_stub)

    leaf = args.module.rpartition(".")[2]
    defined = {name.decode() for name in re.findall(rb"\0PyInit_(\w+)(?=\0)", data)}
    if leaf and defined and leaf not in defined:
        raise ImportError(
            f"its sources define the module {min(defined)}, but it is named {leaf}.\n"
            "Fix: write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m), or set MODULE_NAME to match"
        )
    if sys.platform == "win32" and not args.loader:
        dlls.open_binary(args.module, str(args.binary), args.dll_dirs.split("*"))
    if not args.loader and leaf not in defined:
        torch.ops.load_library(str(args.binary))
        return
    spec = importlib.util.spec_from_file_location(args.module, args.loader or args.binary)
    assert spec and spec.loader
    module = sys.modules[args.module] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def demangle(symbol: str) -> str:
    tool = shutil.which("c++filt")
    if not tool:
        return symbol
    return subprocess.run([tool, symbol], capture_output=True, text=True).stdout.strip() or symbol


def skew(symbol: str, record: str) -> str:
    """What the configure run found out about the library that should have had the symbol."""
    try:
        findings = json.loads(Path(record).read_text("utf-8", "replace"))["findings"]
    except (OSError, ValueError):
        return ""
    for finding in findings:
        prefix = (finding["subject"] or " ").replace("cudart", "cuda")
        if symbol.lstrip("_").startswith(prefix) and finding["fix"]:
            return f"The likely cause: {finding['message']}\nFix: {finding['fix']}"
    return ""


def advice(error: str, record: str) -> str:
    if match := re.search(r"undefined symbol: (\w+)", error):
        name = demangle(match[1])
        if "__cudaRegisterLinkedBinary" in name:
            return "Its device code was not linked.\nFix: add SEPARABLE_COMPILATION"
        if known := skew(name, record):
            return known
        if re.match(r"(c10|at)::cuda::|_*cuda[A-Z]", name):
            return f"{name} belongs to CUDA, which is not linked.\nFix: add WITH_CUDA"
        return (
            f"Nothing that it links defines {name}.\n"
            "Fix: add the file that defines it to SOURCES, or its library to LIBRARIES"
        )
    if match := re.search(r"(\S+): cannot open shared object file", error):
        return (
            f"No folder on its RPATH holds {match[1]}.\n"
            "Fix: give that library to LIBRARIES by its full path"
        )
    if re.search(r"version `(GLIBCXX|CXXABI)_", error):
        return (
            "It needs a newer libstdc++ than the interpreter loads.\n"
            "Fix: rebuild the library named above with an older compiler, or update libstdc++"
        )
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--module", default="", help="its import name, if it has one")
    parser.add_argument("--loader", default="")
    parser.add_argument("--driver-stub", default="")
    parser.add_argument("--dll-dirs", default="", help="folders with a * between them")
    parser.add_argument("--record", default="")
    args = parser.parse_args()
    try:
        load_and_compare(args)
    except Exception as error:
        # Newer torch wraps the dynamic loader's message in one that says less.
        cause = error.__cause__ if isinstance(error, OSError) and error.__cause__ else error
        if NO_DRIVER.search(str(cause)):
            print(f"not fully loaded, as there is no GPU driver here ({cause})")
            return 0
        package, dot, _ = args.module.partition(".")
        if dot and f"No module named '{package}'" in f"{cause} {cause.__cause__}":
            print(f"not fully loaded, as it imports {package}, which is not installed yet")
            return 0
        text = f"{type(cause).__name__}: {cause}"
        known = attempt.known_cause(text, str(args.binary))
        more = "Cause: {}\nFix: {}".format(*known) if known else advice(str(cause), args.record)
        print(f"{text}\n{more}".strip())
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
