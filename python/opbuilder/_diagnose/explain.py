"""opbuilder explain: why a module will not import."""

from __future__ import annotations

import os
import re
import textwrap
from pathlib import Path

from .._progress import at_a_terminal, say
from .._runtime.failures import demangle
from . import attempt, environment, subject, sycl
from .elf import NotALibrary
from .examination import Examination, Problem
from .subject import Binary


def _report(examination: Examination, problems: list[Problem], tried: bool) -> None:
    path = examination.binary.path
    python = examination.record["python"]["executable"]
    verb = "import" if examination.is_module or examination.binary.loader else "load"
    if problems:
        print(f"{path} will fail in {python}:")
    elif tried:
        print(f"{path} should {verb} in {python}. A trial in a new process worked.")
    else:
        print(f"{path} has all that it links in {python}. It was not run, and may still fail.")
    for symptom, cause in problems:
        lines = [f"Expected in: {cause.expected}"] if cause.expected else []
        lines.append(str(cause))
        print(f"\n{symptom}\n" + textwrap.indent("\n".join(lines), "  "))
    if examination.code and not problems:
        unchecked = "" if examination.gpus else " No GPU is visible: check one with --gpu."
        print(f"It has GPU code for {examination.architectures}.{unchecked}")
    if not problems and (kinds := sycl.code_in(examination.library)):
        print(f"It has SYCL kernels, as {' and as '.join(kinds)}.")


def _print_symbols(binaries: list[Binary]) -> int:
    for binary in binaries:
        start = f"{binary.path}: " if len(binaries) > 1 else ""
        for name in sorted(map(demangle, binary.read().exported)):
            print(start + name)
    return 0


def run(given: str, python: str | None, gpus: list[str], symbols: bool, may_run: bool) -> int:
    for gpu in gpus:
        if not re.fullmatch(r"\d{1,2}\.\d", gpu, re.ASCII):
            raise ValueError(f"--gpu {gpu!r} is no compute capability. Write one such as 9.0.")
    if not given:
        raise ValueError("name a module or a file")
    if os.name == "nt":
        raise ValueError("it reads only Linux's binaries. Here, the import names a missing DLL.")
    name, binaries = given if subject.is_module_name(given) else None, []
    if not name and re.fullmatch(r"\w+(-\w+)+", given) and not os.path.lexists(given):
        fix = "give the name that you import, which may differ from the package's name for pip"
        raise ValueError(f"{given} is neither a file nor the name of a module.\nFix: {fix}")
    if not name:
        binaries = subject.in_path(Path(os.path.abspath(given)))
        if symbols:
            return _print_symbols(binaries)
        if len(binaries) == 1:
            # A bad file needs no look at the environment.
            binaries[0].read()

    record = environment.describe(python, "torch")
    facts = subject.locate(record["python"]["executable"], name)
    if name:
        binaries = subject.of_module(name, facts)
    if symbols:
        return _print_symbols(binaries)
    gpus = gpus or (record["gpus"] or {}).get("capabilities", [])
    status, found = 0, {}
    binaries = subject.without_other_torches(binaries, record["torch"])
    for binary in subject.without_other_pythons(binaries, facts["suffixes"]):
        try:
            examination = Examination(binary, record, facts, gpus)
            found[examination] = examination.problems()
        except (NotALibrary, OSError) as error:
            say(str(error))
            status = 1
    sound = [examination for examination, problems in found.items() if may_run and not problems]
    with at_a_terminal(given, "trying to import it"):
        found.update(zip(sound, attempt.problems(sound, name), strict=True))
    for examination, problems in found.items():
        _report(examination, problems, may_run)
    return status or int(any(found.values()))
