"""Why a binary does not load: the causes that the check after linking, the JIT loader, `doctor`
and `explain` share. What is matched here is the text of the dynamic loader, CUDA or a sanitizer.
"""

from __future__ import annotations

import ctypes
import os
import re
import shlex
import struct
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

DRIVER_LIBRARIES = ("libcuda.so.1", "libnvidia-ml.so.1", "nvcuda.dll", "nvml.dll")
NO_DRIVER = "no NVIDIA driver|driver version is insufficient|no CUDA-capable device|No CUDA GPUs"

Finding = dict[str, Any]


class Cause(NamedTuple):
    text: str
    fix: str
    #: The file that should have had what is missing.
    expected: str = ""
    #: Lines to follow `text`, which are about one symbol and not about the cause.
    detail: str = ""
    #: For the few causes that a caller treats apart.
    code: str = ""

    def __str__(self) -> str:
        return f"Cause: {self.text}{self.detail}\nFix: {self.fix}"

    def as_error(self) -> ImportError:
        return ImportError(f"{self.text}\nFix: {self.fix}")


@cache
def _demangler() -> Any:
    try:
        runtime = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
    function = runtime["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    return function, runtime.free


def demangle(symbol: str) -> str:
    if not symbol.startswith("_Z") or _demangler() is None:
        return symbol
    function, free = _demangler()
    pointer = function(symbol.encode(errors="replace"), None, None, None)
    if not pointer:
        return symbol
    text = ctypes.string_at(pointer).decode(errors="replace")
    free(ctypes.c_void_p(pointer))
    return text


def missing_symbol(error: str) -> str:
    match = re.search(r"undefined symbol: (\w+)", error)
    return match[1] if match else ""


def missing_library(error: BaseException) -> str:
    """The library that was not found, or "". On Windows, dlls.py has worked that out."""
    match = re.search(r"(\S+): cannot open shared object file", str(error))
    return match[1] if match else getattr(error, "dll", "").lower()


def lacks_driver(error: BaseException) -> bool:
    name = os.path.basename(missing_library(error))
    return name in DRIVER_LIBRARIES or bool(re.search(NO_DRIVER, str(error)))


def modules_in(binary: bytes) -> list[str]:
    return sorted({name.decode() for name in re.findall(rb"\0PyInit_(\w+)(?=\0)", binary)})


def other_module(defined: str, name: str) -> Cause:
    return Cause(
        f"its sources define the module {defined}, but it is named {name}.",
        "write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m), or give the extension that name",
    )


def of_symbol(symbol: str) -> Cause | None:
    """Where the name of an undefined symbol tells all."""
    if symbol.startswith("__cudaRegisterLinkedBinary"):
        text = "its device code was compiled with -rdc=true, but not device-linked."
        return Cause(text, "build it with SEPARABLE_COMPILATION")
    if match := re.match("__((?:a|t|ub)san)_", symbol):
        runtime = f"libclang_rt.{match[1].replace('ubsan', 'ubsan_standalone')}-$(uname -m).so"
        return Cause(
            "it was built with -fsanitize, and Clang leaves that runtime to the program.",
            f"export LD_PRELOAD=$(clang -print-file-name={runtime}) ASAN_OPTIONS=detect_leaks=0",
        )
    return None


def belongs_to(name: str, part: str) -> bool:
    """Whether a symbol or a library's name is of `part`: a library, a component or a wheel."""

    def stem(text: str) -> str:
        # cudaMalloc is of libcudart.so.12, which is of nvidia-cuda-runtime-cu12.
        text = re.sub("^(nvidia-cuda-runtime|_*cuda(?=[A-Z]))", "cudart", text)
        return re.sub(r"^(lib|nvidia-(cuda-)?|_+)|(\.so|-cu\d).*", "", text).lower()

    return len(stem(part)) > 3 and stem(name).startswith(stem(part))


def finding_about(name: str, findings: list[Finding]) -> Finding | None:
    """What CMake found amiss with the library that a symbol or a library's name is of."""
    return next((f for f in findings if f["fix"] and belongs_to(name, f["subject"] or "")), None)


def is_noexec(path: str | Path) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            return bool(os.statvfs(path).f_flag & os.ST_NOEXEC)
    return False


def another_cache() -> str:
    places = [Path.home() / ".cache", Path.home(), Path(sys.prefix), Path("/var/tmp"), Path("/tmp")]
    for place in places:
        if os.access(place, os.W_OK) and not is_noexec(place):
            return f"export OPBUILDER_CACHE_DIR={shlex.quote(str(place / 'opbuilder-cache'))}"
    return "set OPBUILDER_CACHE_DIR to a folder on a file system that is not mounted noexec"


def needed_by(file: str) -> dict[str, str]:
    """The path of each library, by name."""
    try:
        listing = subprocess.run(["ldd", file], capture_output=True).stdout
    except OSError:
        return {}
    return dict(re.findall(r"\t(\S+) => (/.*) \(0x", os.fsdecode(listing)))


def thread_local_size(path: str) -> int:
    """The size in memory of a 64-bit library's PT_TLS segment."""
    with open(path, "rb") as file:
        start, count = struct.unpack("32xQ16xH", file.read(58))
        file.seek(start)
        segments = struct.iter_unpack("I36xQ8x", file.read(56 * count))
    return sum(size for kind, size in segments if kind == 7)


def preload(*paths: str) -> str:
    return f"export LD_PRELOAD={shlex.quote(':'.join(paths))}${{LD_PRELOAD:+:$LD_PRELOAD}}"


def of_system(output: str, file: str, cache_dir: str = "") -> Cause | None:
    """Where a file is sound and the system still refuses it."""
    libraries = needed_by(file)
    closed = [path for path in [file, *libraries.values()] if is_noexec(path)]
    if closed and "failed to map segment" in output:
        what, fix = closed[0], "build or install it on another file system"
        if cache_dir and Path(what).resolve().is_relative_to(Path(cache_dir).resolve()):
            what, fix = f"the cache, {cache_dir},", another_cache()
        return Cause(f"{what} is on a file system mounted noexec.", fix, code="noexec")
    sanitizers = [path for name, path in libraries.items() if re.match(r"lib.*[alt]san\b", name)]
    if sanitizers and re.search("runtime does not come first|static TLS", output):
        # It must find __cxa_throw as it starts, and Python itself never frees everything.
        cxx = [path for name, path in libraries.items() if name.startswith("libstdc++")]
        return Cause(
            "it was built with -fsanitize, whose runtime must be loaded before all else.",
            preload(*sanitizers, *cxx) + " ASAN_OPTIONS=detect_leaks=0",
        )
    if match := re.search(r"Error: (.*): cannot allocate memory in static TLS", output):
        path = libraries.get(match[1], match[1])
        fix = preload(path)
        if path == file or " " in path:
            # LD_PRELOAD takes no space, and would put a module in programs that are not Python.
            room = thread_local_size(path) + 8192
            fix = f"export GLIBC_TUNABLES=glibc.rtld.optional_static_tls={room}"
        return Cause(f"{path} needs more thread-local storage than is left after start-up.", fix)
    if match := re.search(r"Error: (.*): cannot enable executable stack", output):
        return Cause(
            f"{match[1]} asks for an executable stack, which this system refuses.",
            "link it with -Wl,-z,noexecstack",
        )
    return None
