"""Compiles a source with the trimmer between the preprocessor and the compiler."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from .. import symbols
from ..command import NVCC_VARIABLES, options, without
from .editing import Edit
from .job import Job
from .steps import Done, cached_by_text, in_turn, is_gcc, run
from .tools import HOST_COMPILER, Tools

TAG = "opbuilder_trimmed"
#: With these, a missing body would go unnoticed, unused functions are wanted, the flags cannot be
#: seen, the steps' files are kept, or a second language is compiled.
UNFIT = re.compile(
    r"^@|\blto_\d|(^|[=, ])(-Xclang|-include-pch"
    r"|-f(lto|keep-inline|emit-all|module|sycl|openmp-targets|profile|directives-only)"
    r"|--?(dlto|lto|dlink-time-opt|keep$|save-temps|coverage|offload|cuda-gpu-arch))"
)
#: The compiler has no use for these once the source is preprocessed. Each takes a value.
FOR_PREPROCESSOR = ("-I", "-D", "-U", "-isystem", "-idirafter", "-iquote", "-include", "-imacros")
FOR_DEPFILE = ("-MF", "-MT", "-MQ")


def fits(job: Job) -> bool:
    source, language = job.sources[0], job.value("-x", "--x")
    if job.is_nvcc:
        is_known = language == "cu" or (source.endswith(".cu") and not language)
        if any("-ccbin" in os.environ.get(name, "") for name in NVCC_VARIABLES):
            return False
    else:
        is_known = not source.endswith((".c", ".cu")) and "hipcc" not in job.words[0]
        is_known = is_known and not any(word.startswith("-x") for word in job.words)
    return is_known and not any(map(UNFIT.search, job.flags[1:])) and job.includes_torch


def host_compiler(job: Job) -> str:
    """Of nvcc."""
    named = [value for _, value in options(job.flags, "-ccbin", "--compiler-bindir")]
    name = named[-1] if named else os.environ.get("NVCC_CCBIN", "g++")
    return shutil.which(os.path.join(name, "g++") if os.path.isdir(name) else name) or name


def _without_guessing(compiler: str) -> list[str]:
    """With derived classes gone, GCC would guess at virtual calls, and need the base's bodies."""
    return ["-fno-devirtualize-speculatively"] * is_gcc(compiler)


def _with_nvcc(job: Job, tools: Tools, trimmer: str) -> Done:
    places = [place for place, _ in options(job.words, "-ccbin", "--compiler-bindir")]
    host = host_compiler(job)
    flags = [f"-Xcompiler={flag}" for flag in _without_guessing(host)]
    return run(
        [
            *without(job.words, places),
            *flags,
            "-ccbin",
            tools.script("host-compiler", HOST_COMPILER),
        ],
        _OPBUILDER_HOST_COMPILER=host,
        _OPBUILDER_TRIMMER=trimmer,
    )


def _code_flags(job: Job) -> list[str]:
    """The command without its source, its output and what is for the preprocessor."""
    kept, words = [], iter(job.words)
    for word in words:
        if word in (*FOR_PREPROCESSOR, *FOR_DEPFILE, "-o"):
            next(words)
        elif not word.startswith((*FOR_PREPROCESSOR, "-M", "-Wp,")) and word != job.sources[0]:
            kept.append(word)
    return [*kept, *_without_guessing(job.words[0])]


def _with_cxx(job: Job, trimmer: str, is_edit: bool) -> Done:
    beside = Path(job.output).absolute().parent
    with tempfile.TemporaryDirectory(prefix="trim-", dir=beside) as name:
        text, pybind = Path(name, "source.ii"), Path(name, "pybind.ii")
        preprocess = [word for word in job.with_output(text).words if word != "-c"]
        if job.depfile and not job.value("-MT", "-MQ"):
            preprocess += ["-MQ", job.output]
        trim: list[str | Path] = [trimmer, text, text]
        if is_edit:
            trim += "--edit", pybind
        first = in_turn([*preprocess, "-E"], trim)
        if first.returncode:
            return first
        if is_edit:
            done = Edit(_code_flags(job), job.output, trimmer).compile(text, pybind)
        else:
            done = cached_by_text([*_code_flags(job), text, "-o", job.output])
        done.stderr = first.stderr + done.stderr
        return done


def attempt(job: Job, tools: Tools, trimmer: str, is_edit: bool = False) -> Done:
    """It leaves no object unless that has all that it needs."""
    job = job.with_depfile(job.depfile) if job.depfile else job
    try:
        done = _with_nvcc(job, tools, trimmer) if job.is_nvcc else _with_cxx(job, trimmer, is_edit)
        found = [] if done.returncode else symbols.read(job.output)
        if missing := [symbol.name for symbol in found if TAG in symbol.name]:
            raise ValueError(f"it needs {' '.join(missing)}")
    except (OSError, ValueError) as error:
        done = subprocess.CompletedProcess(job.words, 1, b"", os.fsencode(f"error: {error}\n"))
    if done.returncode and os.path.isfile(job.output):
        with contextlib.suppress(OSError):
            os.unlink(job.output)
    return done
