"""Opens a binary on Windows, where Python looks for its DLLs only in registered folders."""

import contextlib
import ctypes
import os
import re
import struct
import sys


def imported_dlls(path: str) -> list[str]:
    """The DLLs that a 64-bit binary names."""
    with open(path, "rb") as file:
        data = file.read()
    names = []
    with contextlib.suppress(struct.error, ValueError):
        (start,) = struct.unpack_from("<I", data, 60)
        count, optional_size = struct.unpack_from("<H12xH", data, start + 6)
        table = start + 24 + optional_size
        sections = [struct.unpack_from("<12xI4xI", data, table + 40 * at) for at in range(count)]

        def offset(address: int) -> int:
            base, raw = max(section for section in sections if section[0] <= address)
            return int(address - base + raw)

        entry = offset(struct.unpack_from("<I", data, start + 144)[0])
        while address := struct.unpack_from("<I", data, entry + 12)[0]:
            at = offset(address)
            names.append(data[at : data.index(0, at)].decode())
            entry += 20
    return names


def missing_dll(path: str, folders: list[str], seen: set[str]) -> tuple[str, ...]:
    """What needs the DLL that keeps `path` from loading, and that DLL. Windows does not say."""
    for name in imported_dlls(path):
        if name.lower() in seen:
            continue
        seen.add(name.lower())
        try:
            ctypes.CDLL(name)
        except OSError:
            copies = (os.path.join(folder, name) for folder in folders)
            copy = next(filter(os.path.isfile, copies), "")
            if not copy:
                return os.path.basename(path), name
            if cause := missing_dll(copy, folders, seen):
                return cause
    return ()


def register(folder: str) -> None:
    if hasattr(os, "add_dll_directory"):
        os.add_dll_directory(folder)
    for name in os.listdir(folder):
        # NVRTC opens this by name, in a way that skips registered folders but finds it loaded.
        if re.fullmatch(r"nvrtc-builtins64_\d+\.dll", name):
            with contextlib.suppress(OSError):
                ctypes.CDLL(os.path.join(folder, name))


def open_binary(module: str, path: str, wanted: list[str]) -> ctypes.CDLL:
    """`wanted` are folders: absolute, relative to the binary, or under {prefix} or {CUDA_PATH}."""
    folders = []
    for entry in [".", *wanted]:
        entry = entry.replace("{prefix}", sys.prefix)
        entry = entry.replace("{CUDA_PATH}", os.environ.get("CUDA_PATH", "{CUDA_PATH}"))
        folder = os.path.normpath(os.path.join(os.path.dirname(path), entry))
        if os.path.isdir(folder) and folder not in folders:
            folders.append(folder)
            register(folder)
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        failure = ImportError(str(error), name=module, path=path)
        if missing := missing_dll(path, folders, set()):
            text = "{} needs {}, which is not in the system's folders or in".format(*missing)
            text = "\n  ".join([text, *folders])
            text += "\nFix: install it, or pass its folder to os.add_dll_directory() first"
            failure = ImportError(text, name=module, path=path)
            vars(failure)["dll"] = missing[1]
        raise failure from None
