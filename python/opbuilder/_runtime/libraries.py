"""The shared libraries that this process has loaded, and which hide the environment's own."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import re
import shlex
import sys
from pathlib import Path

VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")


class LinkMap(ctypes.Structure):
    pass


LinkMap._fields_ = [
    ("address", ctypes.c_void_p),
    ("name", ctypes.c_char_p),
    ("dynamic", ctypes.c_void_p),
    ("next", ctypes.POINTER(LinkMap)),
]


def loaded_dlls() -> list[str]:
    if sys.platform != "win32":
        return []
    kernel, this_process = ctypes.WinDLL("kernel32"), ctypes.c_void_p(-1)
    handles, size = (ctypes.c_void_p * 4096)(), ctypes.c_uint32()
    kernel.K32EnumProcessModules(this_process, handles, ctypes.sizeof(handles), ctypes.byref(size))
    name, names = ctypes.create_unicode_buffer(32768), []
    for handle in filter(None, handles):
        if kernel.GetModuleFileNameW(ctypes.c_void_p(handle), name, len(name)):
            names.append(name.value.replace("\\", "/"))
    return names


def loaded() -> list[str]:
    """Real paths in the order of loading, since of two with one soname the first is used."""
    if sys.platform == "win32":
        return loaded_dlls()
    process, entry = ctypes.CDLL(None), ctypes.POINTER(LinkMap)()
    link_map = 2  # RTLD_DI_LINKMAP
    if hasattr(process, "dlinfo"):
        process.dlinfo(ctypes.c_void_p(process._handle), link_map, ctypes.byref(entry))
    names = []
    while entry:
        names.append(os.fsdecode(entry.contents.name or b""))
        entry = entry.contents.next
    return list(dict.fromkeys(os.path.realpath(name) for name in names if "/" in name))


def version(library: str) -> str:
    """major.minor as a loaded NVIDIA library tells it, or "". None of these calls starts CUDA."""
    name = re.split(r"[-.]|64_", os.path.basename(library))[0].removeprefix("lib")
    major, minor = ctypes.c_int(), ctypes.c_int()
    try:
        handle = ctypes.CDLL(library, mode=getattr(os, "RTLD_NOLOAD", 0))
        if name == "nvrtc":
            handle.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        elif name == "nccl":
            handle.ncclGetVersion(ctypes.byref(major))
            major.value, minor.value = divmod(major.value // 100, 100)
        else:
            handle[f"{name}GetProperty"](0, ctypes.byref(major))
            handle[f"{name}GetProperty"](1, ctypes.byref(minor))
    except (OSError, AttributeError):
        return ""
    return f"{major.value}.{minor.value}" if major.value else ""


def libraries_in(folder: str | Path) -> list[Path]:
    try:
        return sorted(Path(folder).glob("lib*.so*"))
    except OSError:
        return []


def own() -> dict[str, Path]:
    """The libraries that came with torch or its environment, by file name."""
    folders = [Path(p, "lib") for p in (sys.prefix,) if not re.fullmatch("/(usr(/local)?)?", p)]
    for entry in reversed(sys.path):
        folders += sorted(Path(entry).glob("nvidia/*/lib"))
    spec = importlib.util.find_spec("torch")
    if spec and spec.origin:
        # An editable torch has two folders.
        folders += [Path(folder, "lib") for folder in spec.submodule_search_locations or ()]
    return {path.name: path for folder in folders for path in libraries_in(folder)}


def entries(variable: str) -> list[str]:
    separators = "[: ]" if variable == "LD_PRELOAD" else os.pathsep
    return [entry for entry in re.split(separators, os.environ.get(variable, "")) if entry]


def without(variable: str, guilty: list[str]) -> str:
    """Its value, less those entries."""
    return os.pathsep.join(entry for entry in entries(variable) if entry not in guilty)


def setting(variable: str, value: str) -> str:
    return f"export {variable}={shlex.quote(value)}" if value else f"unset {variable}"


def hiding(variable: str) -> list[tuple[Path, Path]]:
    """Pairs of a library that the variable leads to, and the environment's own of that name."""
    if variable == "LD_PRELOAD":
        found = [Path(entry) for entry in entries(variable) if "/" in entry]
    else:
        found = [path for folder in entries(variable) for path in libraries_in(folder)]
    ours = own() if found else {}
    pairs = [
        (path, ours[path.name])
        for path in found
        if path.name in ours and os.path.realpath(path) != os.path.realpath(ours[path.name])
    ]
    # The loader asks for libx.so.1, not for the libx.so beside it.
    return sorted(pairs, key=lambda pair: (pair[0].suffix == ".so", len(pair[0].name)))


def shadows(in_use: list[str]) -> list[dict[str, str]]:
    """The libraries of `in_use` that a variable has put in place of the environment's own."""
    order = {path: at for at, path in enumerate(in_use)}
    found: dict[str, dict[str, str]] = {}
    for variable in VARIABLES:
        for path, hidden in hiding(variable):
            real, hidden_real = os.path.realpath(path), os.path.realpath(hidden)
            if order.get(real, len(order)) < order.get(hidden_real, len(order)):
                entry = next(e for e in entries(variable) if Path(e) in (path, path.parent))
                facts = {"variable": variable, "entry": entry, "hidden": hidden_real}
                found.setdefault(real, {"library": real, **facts})
    return list(found.values())
