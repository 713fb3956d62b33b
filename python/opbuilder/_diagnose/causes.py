"""Turns what the loader would trip over into a cause and a fix."""

from __future__ import annotations

import glob
import os
import re
import shlex

from .._cmake import Record
from .._runtime import failures, libraries
from .._runtime.failures import Cause
from . import names, sycl
from .elf import Library
from .linker import Failure, Process, Rule

TORCH_LIBRARY = re.compile(
    r"lib(c10|torch)(_(cpu|cuda|hip|xpu|python|nvshmem)(_\w+)?)?\.so|libshm\.so"
)
TORCH_SYMBOL = re.compile(r"(at|c10|c10d|caffe2|torch|pybind11)::|(aoti_)?torch_|THP")
CUDA_LIBRARY = re.compile(r"lib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nvrtc|nvJitLink)")


def is_torch_symbol(symbol: str) -> bool:
    return bool(TORCH_SYMBOL.match(names.qualified(symbol)))


class Diagnosis:
    """`rebuild` is the fix that builds the module again, and `folders` the user's sys.path."""

    def __init__(self, record: Record, process: Process, folders: list[str], rebuild: str) -> None:
        self.record, self.process, self.rebuild = record, process, rebuild
        self.torch = record["torch"] or {}
        self.folders = [self.torch["root"] + "/lib"] if self.torch else []
        for folder in folders:
            self.folders += sorted(glob.glob(f"{glob.escape(folder)}/nvidia/*/lib"))
        self.folders.append(record["python"]["prefix"] + "/lib")

    def of(self, failure: Failure) -> Cause:
        if failure.kind == "library":
            return self._library(failure)
        return self._version(failure) if failure.kind == "version" else self._symbol(failure)

    def _copies(self, name: str, user: Library) -> list[Library]:
        """Each library of that name, where the loader looks or in the environment."""
        paths = [place.path for place in self.process.places(name, user)]
        paths += [os.path.join(folder, name) for folder in self.folders]
        return list(dict.fromkeys(filter(None, map(self.process.open, paths))))

    def _library(self, failure: Failure) -> Cause:
        name, cuda = failure.name, self.torch.get("cuda")
        copies = self._copies(name, failure.needed_by)
        if name in failures.DRIVER_LIBRARIES:
            return Cause(
                "no GPU driver. The library comes with it, and not with a toolkit.",
                "run it on a machine with NVIDIA's driver, or start the container with --gpus all",
            )
        if self.torch and sycl.RUNTIME.match(name) and not copies:
            return self._another(f"SYCL runtime, {name}", sycl.of_torch(self.torch))
        if copies:
            folder = shlex.quote(os.path.dirname(copies[0].path))
            return Cause(
                "its RPATH does not lead to the folder of that library.",
                f"export LD_LIBRARY_PATH={folder}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                copies[0].path,
            )
        if name.startswith("libpython"):
            return self._another("Python", f"Python {self.record['python']['version']}")
        if self.torch and (TORCH_LIBRARY.match(name) or CUDA_LIBRARY.match(name)):
            have = f"torch {self.torch['version']} " + (
                f"for CUDA {cuda}" if cuda else "without CUDA"
            )
            stem = glob.escape(name.partition(".so")[0])
            others = [p for f in self.folders for p in glob.glob(f"{glob.escape(f)}/{stem}.so.*")]
            if others and CUDA_LIBRARY.match(name):
                return self._another("CUDA", f"{have} and {os.path.basename(min(others))}")
            if TORCH_LIBRARY.match(name) or not cuda or name.startswith("libcudart"):
                return self._another("torch", have)
        places = self.process.places(name, failure.needed_by)
        folders = [
            os.path.dirname(os.path.normpath(p.path)) for p in places if p.rule is not Rule.SYSTEM
        ]
        return Cause(
            "that library is not installed where the loader looks.",
            f"install the package that has {name}, or add its folder to LD_LIBRARY_PATH",
            ",\n  ".join([*dict.fromkeys(folders), "the system's folders"]),
        )

    def _another(self, what: str, have: str, expected: str = "", more: str = "") -> Cause:
        text = f"it was built for another {what}, and this environment has {have}."
        return Cause(text, self.rebuild, expected, more)

    def _shadowed(self, used: Library, better: Library) -> Cause:
        place = self.process.found_at[used]
        hidden = f"loads in place of {better.path}, which has what is needed"
        for variable in libraries.VARIABLES:
            guilty = [e for e in libraries.entries(variable) if self._leads_to(e, used)]
            if guilty and place.rule is not Rule.RPATH:
                fix = libraries.setting(variable, libraries.without(variable, guilty))
                return Cause(
                    f"the wrong copy of a library. Through {variable}, it {hidden}.", fix, used.path
                )
        text = f"the wrong copy of a library. Through {place.rule.value}, it {hidden}."
        return Cause(text, f"export LD_PRELOAD={shlex.quote(better.path)}", used.path)

    def _leads_to(self, entry: str, library: Library) -> bool:
        paths = entry, os.path.join(entry, library.soname or os.path.basename(library.path))
        return library.path in map(os.path.realpath, paths)

    def _version(self, failure: Failure) -> Cause:
        used = self.process.by_name[failure.expected]
        family = re.match(r"[^\d]*", failure.name)
        assert family
        defined = [v for v in used.versions if re.fullmatch(re.escape(family[0]) + r"[\d.]+", v)]
        has = f"goes up to {defined[-1]}" if defined else "is of another release"
        if failure.name.startswith("GLIBC_"):
            text = f"it was built for a newer glibc than this system's, which {has}."
            return Cause(text, self.rebuild, used.path)
        for copy in self._copies(failure.expected, failure.needed_by):
            if failure.name in copy.versions:
                cause = self._shadowed(used, copy)
                upgrade = self._upgrade(used)
                return cause._replace(fix=upgrade) if upgrade else cause
        text = f"the {failure.expected} that loads is too old: it {has}."
        return Cause(text, self._upgrade(used) or self.rebuild, used.path)

    def _upgrade(self, library: Library) -> str:
        """The command that updates the conda environment's own libstdc++, if this is that."""
        prefix = os.path.realpath(self.record["python"]["prefix"])
        if library.soname.startswith("libstdc++") and library.path.startswith(prefix + os.sep):
            conda = self.record["_private"]["conda"]
            return f"{conda} 'libstdcxx-ng>=14'" if conda else ""
        return ""

    def _symbol(self, failure: Failure) -> Cause:
        symbol, process = failure.name, self.process
        if cause := failures.of_symbol(symbol):
            return cause
        if re.match("_?Py", symbol):
            python = self.record["python"]
            return self._another("Python", f"Python {python['version']}", python["executable"])
        for name, used in list(process.by_name.items()):
            if used in process.scope and failure.expected in ("", name):
                for copy in self._copies(name, failure.needed_by):
                    if copy is not used and copy.defines(symbol):
                        return self._shadowed(used, copy)
        for library in process.found_at:
            if library.defines(symbol):
                text = f"it was not linked with {os.path.basename(library.path)}, which has that."
                return Cause(text, "add that library to its link, and rebuild it", library.path)

        near = [(n, lib) for lib in process.scope for n in names.namesakes(symbol, lib)]
        for other, library in near:
            if names.plain(other) == names.plain(symbol):
                return self._abi(int("cxx11" in symbol), library.path)
        if is_torch_symbol(symbol) and self.torch:
            return self._torch_symbol(symbol, near)
        return self._other_symbol(failure, near)

    def _abi(self, built: int, expected: str) -> Cause:
        return Cause(
            f"the C++ ABI. It was compiled with _GLIBCXX_USE_CXX11_ABI={built}, and "
            f"{os.path.basename(expected)} with {1 - built}.",
            self.rebuild,
            expected,
        )

    def _torch_symbol(self, symbol: str, near: list[tuple[str, Library]]) -> Cause:
        name = names.qualified(symbol)
        owners = {"c10::cuda": "c10_cuda", "at::cuda": "torch_cuda"}
        owners |= {"c10::xpu": "c10_xpu", "at::xpu": "torch_xpu", "c10::": "c10"}
        owners |= {"pybind11": "torch_python", "THP": "torch_python", "": "torch_cpu"}
        owner = next(file for start, file in owners.items() if name.startswith(start))
        expected = near[0][1].path if near else f"{self.torch['root']}/lib/lib{owner}.so"
        if names.cxx11_abi(symbol) == (not self.torch["cxx11_abi"]):
            cause = self._abi(int(not self.torch["cxx11_abi"]), expected)
            return cause._replace(text=f"{cause.text} It was also built for another torch.")
        more = f"\nIts nearest is {names.plain(near[0][0])}" if near else ""
        return self._another("torch", f"torch {self.torch['version']}", expected, more)

    def _other_symbol(self, failure: Failure, near: list[tuple[str, Library]]) -> Cause:
        by_name, symbol = self.process.by_name, failure.name
        library = by_name.get(failure.expected) or (near[0][1] if near else None)
        # The longest first, since cublasLtMatmul is of libcublasLt and not of libcublas.
        for name in sorted(by_name, key=len, reverse=True):
            is_sycls = sycl.RUNTIME.match(name) and names.qualified(symbol).startswith("sycl::")
            if not library and (is_sycls or failures.belongs_to(symbol, name)):
                library = by_name[name]
        if library is None:
            return Cause(
                "nothing that it links defines that.",
                "add the source or the library that defines it, and rebuild it",
                ", ".join(failure.needed_by.needed),
            )
        text = f"it was built against another release of {library.soname or library.path}."
        if sycl.RUNTIME.match(library.soname):
            text += " The icpx that built it is probably newer than that library."
        if finding := failures.finding_about(library.soname, self.record["findings"]):
            return Cause(text, finding["fix"], library.path, f"\n{finding['message']}")
        return Cause(text, self.rebuild, library.path)
