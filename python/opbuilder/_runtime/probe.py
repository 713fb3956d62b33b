"""Describe this interpreter and its torch to CMake, in one start-up.

Usage: probe OUTPUT

Writes flat JSON objects under "python" and "torch", in which "odd_wheels" and "shadows" are
lists of flat objects. It reports facts and decides nothing.
The file is written once before torch is imported, so that a crash still leaves a report.
"""

from __future__ import annotations

import ctypes
import importlib.util
import json
import os
import platform
import re
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

from . import dlls, libraries, wheels

Facts = dict[str, Any]

CUDA_LIBRARY = r"/lib(cu|nv|nccl)[^/]*$|/(cu|nv)[^/]*_\d+\.dll$"


def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def unique(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def for_cmake(facts: Any) -> Any:
    """With forward slashes, since CMake takes a backslash for an escape."""
    if isinstance(facts, dict):
        return {name: for_cmake(value) for name, value in facts.items()}
    if isinstance(facts, list):
        return [for_cmake(value) for value in facts]
    return facts.replace(os.sep, "/") if isinstance(facts, str) else facts


def package_folders() -> list[Path]:
    return [Path(p) for p in unique(sys.path) if os.path.isdir(p)]


def nvidia_wheels() -> list[str]:
    """Each installed NVIDIA wheel as name=version."""
    found = []
    for folder in package_folders():
        for info in sorted(folder.glob("nvidia_*.dist-info")):
            name, _, version = info.stem.partition("-")
            found.append(f"{name.replace('_', '-')}={version}")
    return found


def describe_python() -> Facts:
    include = sysconfig.get_path("include")
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    # Debian keeps the real pyconfig.h here, where a conda compiler does not look.
    config = Path(include).parent / multiarch / Path(include).name / "pyconfig.h"
    prefixes = [sys.prefix]
    if os.path.isdir(os.path.join(sys.base_prefix, "conda-meta")):
        prefixes.append(sys.base_prefix)
    made_by_uv = re.search(r"^uv *=", read(Path(sys.prefix, "pyvenv.cfg")), re.MULTILINE)
    marker = Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
    managed = sys.prefix == sys.base_prefix and marker.exists()
    folders = package_folders()
    return {
        "version": version,
        "prefix": sys.prefix,
        "prefixes": unique(prefixes),
        "installer": "uv" if made_by_uv else "system" if managed else "pip",
        "include_dir": include,
        "multiarch_config": str(config) if multiarch and config.exists() else "",
        "module_suffix": sysconfig.get_config_var("EXT_SUFFIX"),
        "site_packages": sysconfig.get_path("platlib"),
        "machine": platform.machine(),
        "glibc": platform.libc_ver()[1],
        "wheel_roots": [str(f / "nvidia") for f in folders if (f / "nvidia").is_dir()],
        "wheels": nvidia_wheels(),
        "odd_wheels": wheels.describe(folders),
        "depends": unique(
            [
                # Also those that pip has yet to make.
                *(entry for entry in sys.path if Path(entry).name.endswith("-packages")),
                # A project's own folder on PYTHONPATH changes all the time.
                *(str(f / name) for f in folders for name in ("torch", "nvidia", "pybind11")),
                *(str(lib) for f in folders for lib in sorted(f.glob("nvidia/*/lib"))),
                site.getusersitepackages(),
                os.path.join(include, "Python.h"),
                *(os.path.join(p, "conda-meta") for p in prefixes),
            ]
        ),
    }


def openmp_runtime(library: Path) -> str:
    """The file that serves torch's OpenMP calls; numpy or MKL may have loaded another."""
    if sys.platform == "win32":
        names = [name.lower() for name in dlls.imported_dlls(str(library))]
        runtimes = [name for name in names if re.match("libi?omp|vcomp", name)]
        loaded = libraries.loaded()
        return next((path for path in loaded if os.path.basename(path).lower() in runtimes), "")

    class DlInfo(ctypes.Structure):
        _fields_ = [("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3)]

    try:
        function = ctypes.CDLL(str(library)).omp_get_max_threads
        info = DlInfo()
        ctypes.CDLL(None).dladdr(function, ctypes.byref(info))
    except (OSError, AttributeError):
        return ""
    return os.path.realpath(os.fsdecode(info.file)) if info.file else ""


def glibcxx_level(library: str) -> str:
    """N of the newest GLIBCXX_3.4.N that a libstdc++ provides."""
    levels = re.findall(rb"GLIBCXX_3\.4\.(\d+)", Path(library).read_bytes()) if library else []
    return str(max(map(int, levels))) if levels else ""


def pybind11_abi(library: Path) -> str:
    """The version of pybind11's internals that torch registered its classes with."""
    data = library.read_bytes() if library.exists() else b""
    match = re.search(rb"__pybind11_internals_v(\d+)", data)
    return match[1].decode() if match else ""


def pybind11_copies(include_dirs: list[Path]) -> Facts:
    """Each folder with pybind11's headers, and the internals versions that it can speak."""
    packaged = [folder / "pybind11" / "include" for folder in package_folders()]
    folders, abis = [], []
    for folder in [*include_dirs, *packaged]:
        if (folder / "pybind11" / "pybind11.h").exists():
            text = read(folder / "pybind11" / "detail" / "internals.h")
            folders.append(str(folder))
            abis.append(
                ",".join(re.findall(r"define PYBIND11_INTERNALS_VERSION (\d+)", text)) or "0"
            )
    return {"pybind11_dirs": folders, "pybind11_abis": abis}


def language_needs(package: Path, headers: Path) -> Facts:
    """The C++ standard that torch builds extensions with, and the compilers its headers refuse."""
    flags = re.findall(r"-std=c\+\+(\d\d)", read(package / "utils" / "cpp_extension.py"))
    # The most frequent, since an example in a docstring may name another.
    flags = [max(flags, key=flags.count)] if flags else []
    demands = re.findall(r"#error C\+\+(\d\d) or later", read(headers / "ATen" / "ATen.h"))
    checks = read(headers / "c10" / "util" / "C++17.h")
    gcc = re.search(r"__GNUC__ < (\d+)", checks)
    clang = re.search(r"__clang_major__ < (\d+)", checks)
    return {
        "cxx_standard": max(["17", *flags, *demands]),
        "min_gcc": gcc[1] if gcc else "",
        "min_clang": clang[1] if clang else "",
    }


def architectures_in(library: Path) -> str:
    """The text that torch._C._cuda_getArchFlags() returns, read from the file that holds it."""
    data = library.read_bytes() if library.exists() else b""
    lists: list[bytes] = re.findall(rb"sm_\d+[af]?(?: (?:sm|compute)_\d+[af]?)*(?=\0)", data)
    lists += re.findall(rb"gfx[-\w]+(?: gfx[-\w]+)+(?=\0)", data)
    return max(lists, key=len, default=b"").decode()


def torch_library(root: Path, name: str) -> Path:
    if sys.platform != "win32":
        return root / "lib" / f"lib{name}.so"
    # Conda moves it out of the package.
    loaded = (path for path in libraries.loaded() if path.endswith(f"/{name}.dll"))
    return Path(next(loaded, root / "lib" / f"{name}.dll"))


def marks(torch: Any, root: Path) -> list[str]:
    """What tells one maker's build from another's: fields and flags that are set, and its tag."""
    found = [name for name, value in vars(torch.version).items() if value and name[0] != "_"]
    found += [name for name, value in vars(torch).items() if value is True]
    infos = root.parent.glob("torch-*.dist-info")
    versions = [str(torch.__version__), *(info.stem for info in infos)]
    return found + unique([text[text.index("+") :] for text in versions if "+" in text])


def describe_torch(may_fork: bool = False) -> Facts:
    import torch

    # An editable torch runs from its checkout, and has its libraries and headers elsewhere.
    root = package = Path(torch.__file__).parent
    if locate := getattr(getattr(torch, "_utils_internal", None), "get_file_path", None):
        root = Path(locate("torch"))
    prefixes = unique([sys.prefix, sys.base_prefix])
    include_dirs = [root / "include"]
    include_dirs += [Path(p, name) for p in prefixes for name in ("include", "Library/include")]
    bindings, core = torch_library(root, "torch_python"), torch_library(root, "torch_cpu")
    headers = next((d for d in include_dirs if (d / "ATen" / "ATen.h").exists()), None)
    loaded = libraries.loaded()
    cuda_libraries = [p for p in loaded if re.search(CUDA_LIBRARY, p)]
    libstdcxx = next((p for p in loaded if "/libstdc++.so" in p), "")
    xpu = str(getattr(torch.version, "xpu", None) or "")
    if xpu:
        arch_flags = getattr(torch._C, "_xpu_getArchFlags", lambda: "")() or ""
    elif may_fork and (torch.version.cuda or getattr(torch.version, "hip", None)):
        # After the call below, torch refuses CUDA in forked children.
        arch_flags = architectures_in(bindings)
    else:
        # Unlike torch.cuda.get_arch_list(), this needs no driver.
        arch_flags = getattr(torch._C, "_cuda_getArchFlags", lambda: "")() or ""
    pybind11_macros = [
        f'PYBIND11_{name}="{value}"'
        for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI")
        if (value := getattr(torch._C, f"_PYBIND11_{name}", None)) is not None
    ]
    installed_by_conda = any(
        any(Path(prefix, "conda-meta").glob("pytorch-[0-9]*.json")) and root.is_relative_to(prefix)
        for prefix in (sys.prefix, sys.base_prefix)
    )
    return {
        "version": str(torch.__version__),
        "root": str(root),
        "package": str(package),
        "installer": "conda" if installed_by_conda else "pip",
        "cuda": torch.version.cuda or "",
        "hip": getattr(torch.version, "hip", None) or "",
        "xpu": xpu,
        "marks": marks(torch, root),
        "architectures": arch_flags.split(),
        "cxx11_abi": str(int(torch._C._GLIBCXX_USE_CXX11_ABI)),
        "header_dir": str(headers or ""),
        "pybind11_abi": pybind11_abi(bindings),
        "pybind11_macros": pybind11_macros,
        "openmp": openmp_runtime(core),
        "libstdcxx": libstdcxx,
        "glibcxx": glibcxx_level(libstdcxx),
        "cuda_libraries": cuda_libraries,
        "cuda_versions": [libraries.version(p) or "-" for p in cuda_libraries],
        "libraries": os.pathsep.join(p for p in loaded if "/lib" in p[p.rindex("/") :]),
        "shadows": libraries.shadows(loaded),
        "depends": [torch.version.__file__, str(core), libstdcxx],
        **pybind11_copies(include_dirs),
        **language_needs(package, headers or root),
    }


def main() -> None:
    output = Path(sys.argv[1])
    report: Facts = {"python": describe_python()}

    def write(state: str) -> None:
        output.write_text(json.dumps(for_cmake({**report, "state": state})), encoding="utf-8")

    spec = importlib.util.find_spec("torch")
    # A leftover folder named torch imports as an empty namespace package.
    if spec is None or spec.origin is None:
        write("absent")
        return
    write("broken")
    report["torch"] = describe_torch()
    write("ok")


if __name__ == "__main__":
    main()
