"""All that would go wrong with one binary in one environment."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from .. import _loaders
from .._cmake import Record
from .._runtime import fit
from .._runtime.failures import Cause, demangle, other_module
from . import device_code, linker, names, rebuild, sycl
from .causes import TORCH_LIBRARY, Diagnosis, is_torch_symbol
from .elf import Library, NotALibrary
from .linker import Failure, Process
from .subject import Binary

# Each takes a search through torch's libraries, and the first few tell the story.
MOST_FAILURES = 12

#: What the user would see, and why.
Problem = tuple[str, Cause]


def _symptom(failure: Failure, module: Library) -> str:
    text = {
        "library": f"{failure.name}: cannot open shared object file",
        "version": f"{failure.expected}: version `{failure.name}' not found",
        "symbol": f"undefined symbol: {failure.name}",
    }[failure.kind]
    if demangle(failure.name) != failure.name:
        text += f"\n  Which is: {names.plain(failure.name)}"
    if failure.needed_by is not module:
        text += f"\n  Needed by: {failure.needed_by.path}"
    return text


class Examination:
    def __init__(
        self, binary: Binary, record: Record, facts: dict[str, Any], gpus: list[str]
    ) -> None:
        self.binary, self.record, self.facts, self.gpus = binary, record, facts, gpus
        self.library = binary.read()
        self.code = device_code.read(self.library)
        self.rebuild, self.rebuild_compiles = rebuild.command(binary.path, record)
        self.is_module = self.library.defines(f"PyInit_{binary.leaf}")

    def problems(self) -> list[Problem]:
        interpreter = linker.read(self.facts["executable"])
        if self.library.machine != interpreter.machine:
            text = f"it is for {self.library.machine}, and this machine is {interpreter.machine}."
            return [("wrong kind of machine", Cause(text, self.rebuild))]
        linking = self._linking(interpreter)
        return [*self._naming(), *self._stamp(), *(linking or self._sycl()), *self._gpus()]

    def _naming(self) -> Iterator[Problem]:
        leaf, suffix = self.binary.leaf, self.binary.suffix
        if suffix not in self.facts["suffixes"]:
            text = (
                f"it was built for another Python. Python {self.record['python']['version']} "
                f"looks for {self.facts['suffixes'][0]}, and not for {suffix}."
            )
            yield f"No module named '{leaf}'", Cause(text, self.rebuild)
        if not self.is_module and (cause := self._no_init_function()):
            yield f"dynamic module does not define module export function (PyInit_{leaf})", cause

    def _no_init_function(self) -> Cause | None:
        """None where nothing suggests that it is meant for `import`."""
        binary = self.binary
        found = [s for s in self.library.symbols_with("PyInit_") if self.library.defines(s)]
        if found and found[0].startswith("_Z"):
            return Cause("that function has a C++ name.", "declare it with PyMODINIT_FUNC")
        if found and not binary.is_loaded_by_hand:
            return other_module(found[0].removeprefix("PyInit_"), binary.leaf)
        named = self.facts.get("file") == str(binary.path)
        if named or (binary.suffix != ".so" and not binary.loader and not binary.is_loaded_by_hand):
            fix = "add the source with PYBIND11_MODULE, or load it with torch.ops.load_library"
            return Cause("it defines no Python module.", fix)
        return None

    def _stamp(self) -> Iterator[Problem]:
        """What its loader would refuse, even where every symbol happens to be there."""
        built, torch = _loaders.built_for(self.binary.loader), self.record["torch"]
        if built and torch and (unfit := fit.torch_misfit(built, torch)):
            text = f"another torch. This environment has {unfit[1]}."
            yield f"{self.binary.leaf} was built for {unfit[0]}", Cause(text, self.rebuild)

    @cached_property
    def uses_torch(self) -> bool:
        links = any(map(TORCH_LIBRARY.match, self.library.needed))
        return links or any(map(is_torch_symbol, self.library.undefined))

    def _linking(self, interpreter: Library) -> list[Problem]:
        torch, uses_torch = self.record["torch"], self.uses_torch
        if not torch and (uses_torch or self.binary.loader):
            problem = self.record["problem"]
            return [("torch cannot be imported", Cause(problem["message"], problem["fix"]))]
        after_torch = self.binary.comes_after_torch or (uses_torch and not self.is_module)
        if torch and (uses_torch or after_torch):
            problems = self._load(interpreter, torch["libraries"])
            if problems or after_torch:
                return problems
            text = "it imports only after torch, which loads what it needs. Nothing else is wrong."
            return [
                (symptom, Cause(text, "import torch first", cause.expected))
                for symptom, cause in self._load(interpreter, [])[:1]
            ]
        return self._load(interpreter, [])

    def _load(self, interpreter: Library, preloaded: list[str]) -> list[Problem]:
        process = Process(interpreter, preloaded, self.binary.libraries_of_package)
        try:
            failures = process.load(self.library, str(self.binary.path))
        except NotALibrary as error:
            if error.path == self.library.path:
                raise
            return [("a library that it needs cannot be read", Cause(str(error), "reinstall that"))]
        diagnosis = Diagnosis(self.record, process, self.facts["path"], self.rebuild)
        by_cause: dict[str, list[tuple[Failure, Cause]]] = {}
        once: dict[str, Failure] = {}
        for failure in failures:
            once.setdefault(failure.name, failure)
        for failure in list(once.values())[:MOST_FAILURES]:
            cause = diagnosis.of(failure)
            by_cause.setdefault(cause.text, []).append((failure, cause))
        problems = []
        for (first, cause), *others in by_cause.values():
            symptom = _symptom(first, self.library)
            if others and first.kind == "symbol":
                more = " or more" if len(once) > MOST_FAILURES else ""
                symptom += f"\n  Also missing: {len(others)}{more} others"
            elif others:
                symptom += "\n  Also missing: " + ", ".join(failure.name for failure, _ in others)
            problems.append((symptom, cause))
        return problems

    def _sycl(self) -> Iterator[Problem]:
        """What loads, and fails only when a kernel is launched."""
        torch = self.record["torch"] or {}
        own, torchs = map(sycl.runtime_in, (self.library.needed, torch.get("libraries") or ()))
        if own and torchs and own != torchs:
            text = f"it was built for {own}, and this environment has {sycl.of_torch(torch)}."
            yield "a crash when it uses torch's SYCL queue", Cause(text, self.rebuild)
        if sycl.lacks_device_link(self.library):
            text = "its SYCL objects were linked without their device code."
            fix = "link it with icpx -fsycl, or build it with OpBuilder"
            yield "No kernel named ... was found", Cause(text, fix)

    def _rebuild_for(self, gpu: str, codes: list[device_code.Code]) -> str:
        """For that GPU too, since the module may be in use on the others."""
        own = (f"{c.architecture / 10:.1f}{c.suffix}" for c in codes if not c.ptx_release)
        wanted = list(dict.fromkeys([gpu, *own]))
        variable = f"TORCH_CUDA_ARCH_LIST={shlex.quote(';'.join(wanted))}"
        if self.rebuild_compiles:
            return f"{variable} {self.rebuild}"
        options = " ".join(f"--arch {name}" for name in wanted)
        return f"rebuild it with {variable}, or give opbuilder {options}"

    def _gpus(self) -> Iterator[Problem]:
        """A source file may be for one GPU alone, so one that fits is enough."""
        codes = sorted({code for file in self.code for code in file})
        driver = fit.numbers((self.record["gpus"] or {}).get("driver_cuda") or "99")
        for gpu in self.gpus if codes else ():
            suited = [code for code in codes if code.suits(int(gpu.replace(".", "")))]
            fix = self._rebuild_for(gpu, codes)
            if not suited:
                text = f"no code for this GPU, which is {gpu}. It has {self.architectures}."
                yield "no kernel image is available for execution on the device", Cause(text, fix)
            elif (oldest := min(code.ptx_release for code in suited)) > driver:
                text = (
                    f"the GPU {gpu} gets only PTX of CUDA {oldest[0]}.{oldest[1]}, and its driver "
                    f"knows CUDA {self.record['gpus']['driver_cuda']}."
                )
                yield (
                    "the provided PTX was compiled with an unsupported toolchain",
                    Cause(text, fix),
                )

    @property
    def architectures(self) -> str:
        codes = sorted({code for file in self.code for code in file})
        return " ".join(dict.fromkeys(map(str, codes)))
