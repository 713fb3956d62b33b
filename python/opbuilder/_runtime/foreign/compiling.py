"""Runs one compile within the budget, and again with each mend that its errors call for."""

from __future__ import annotations

import os
import re
import resource
import subprocess
import sys
from typing import NamedTuple

from .. import MAIN
from ..command import OUT_OF_MEMORY, Command, options, without
from ..failures import demangle
from ..gpu_code import number_of
from . import budget, narrowing, old_sources
from .plan import Plan

assert sys.platform != "win32"

#: add_architectures.sh ends so if a source compiles for the project's own architectures alone.
OWN_ARCHITECTURES_ONLY = 3
#: Before CUDA 13 this was off by default.
SHARED_STUBS = "-static-global-template-stub"
COMPILERS = ("nvcc", "++", "gcc", "clang")


class Outcome(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes
    #: The command, with its mends.
    words: list[str]

    @property
    def text(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")

    @property
    def ran_out_of_memory(self) -> bool:
        killed = self.status in (-9, 137) or OUT_OF_MEMORY.search(self.text)
        return bool(self.status and killed)


def _with_launcher(plan: Plan, words: list[str]) -> list[str]:
    """It goes after our own launchers. Any other but ccache expects the real command."""
    names = [os.path.basename(word) for word in words]
    at = names.index("nvcc.sh") + 2 if "nvcc.sh" in names else 0
    at += names[at] == "-allow-unsupported-compiler"
    after = words[at + 1 + (names[at] == "ccache")]
    if "launcher.compile" in words or (after.endswith(COMPILERS) and not after.startswith("-")):
        return words
    launcher = [sys.executable, "-ISB", MAIN, "launcher.compile", plan.launcher_settings]
    return [*words[:at], *launcher, *words[at:]]


def _within_budget(plan: Plan, words: list[str], kind: str) -> Outcome:
    asked = list(options(words, "--threads", "-t")) if kind == "cuda" else []
    asked += [
        (range(at, at + 1), word[2:])
        for at, word in enumerate(words)
        if kind == "cuda" and word.startswith("-t") and word[2:].isdigit()
    ]
    # Each thread takes one architecture.
    useful = (
        len({entry.virtual for entry in narrowing.read(words).entries}) if kind == "cuda" else 1
    )
    threads, useful = 1, useful or 1
    if asked and asked[-1][1].isdigit():
        threads = useful = min(int(asked[-1][1]) or plan.cores, useful)
    retried = False
    while True:
        with budget.reserved(plan, kind, threads, useful) as grant:
            command = _with_launcher(plan, without(words, [place for place, _ in asked]))
            command += [f"--threads={grant.threads}"] * bool(asked or grant.threads > 1)
            # Mends are chosen by errors in English. Open files stay, for make's job slots.
            environment = {**os.environ, "LANGUAGE": "C"}
            done = subprocess.run(command, capture_output=True, env=environment, close_fds=False)
            outcome = Outcome(done.returncode, done.stdout, done.stderr, words)
            budget.learn(plan, kind, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
            if not outcome.ran_out_of_memory or (grant.is_alone and retried):
                return outcome
            cores, retried = budget.halve(plan), True
            plan.note(f"a compiler ran out of memory, and was retried with {cores} at a time")


def _with_headers(plan: Plan, words: list[str], command: Command) -> Outcome:
    used: dict[str, str] = {}
    outcome = _within_budget(plan, words, command.kind)
    while outcome.status and not command.sources[0].endswith(".c"):
        wanted = old_sources.mends(outcome.text)
        if not wanted.keys() - used.keys():
            break
        used.update(wanted)
        includes = [word for header in used for word in ("-include", header)]
        outcome = _within_budget(plan, [*words, *includes], command.kind)
    for text in used.values() if not outcome.status else ():
        plan.note(text)
    return outcome


def _for_chosen_architectures(plan: Plan, command: Command) -> Outcome:
    narrowed = narrow(plan, command)
    outcome = _with_headers(plan, narrowed.words, command)
    if outcome.status and narrowed.is_new and not outcome.ran_out_of_memory:
        # With the project's own list, add_architectures.sh can tell whether ours is to blame.
        outcome = _with_headers(plan, command.words, command)
    elif narrowed.dropped:
        plan.note(f"left out the project's {' '.join(narrowed.dropped)}, which were not chosen")

    own = narrowing.read(command.words)
    is_for_one = len({number_of(entry.code) for entry in own.entries}) == 1
    if outcome.status == OWN_ARCHITECTURES_ONLY and is_for_one and plan.makes_wheel:
        # The other files will show whether that is on purpose, before anything is installed.
        plan.report("own architecture", source=command.sources[0], names=own.names)
        outcome = _with_headers(plan, [*command.words, "-D_OPBUILDER_OWN_GPUS"], command)
    return outcome


def narrow(plan: Plan, command: Command) -> narrowing.Narrowed:
    if not command.is_nvcc or plan.guessed or not plan.pairs:
        return narrowing.Narrowed(command.words, [], False)
    return narrowing.narrow(command.words, plan.pairs)


def _launches_from_another_file(plan: Plan, outcome: Outcome) -> bool:
    if SHARED_STUBS in outcome.text:
        return True
    if outcome.status or not plan.has_static_stubs:
        return False
    # That warning is silenced by -w and inside torch's macros, but the object shows it too.
    command = [os.environ.get("READELF", "readelf"), "-sW", Command(outcome.words).output]
    try:
        table = subprocess.run(command, capture_output=True).stdout.decode(errors="replace")
    except OSError:
        return False
    # Every kernel is hidden, but only a template's name has its return type.
    names = re.findall(r" HIDDEN +UND (_Z\w+)", table)
    return any(demangle(name).startswith("void ") for name in names)


def _with_shared_stubs(plan: Plan, outcome: Outcome) -> Outcome:
    """A kernel template that one file launches and another defines needs the flag in both.

    Only the first kind of file shows it, so that one compiles again what its folder has finished.
    """
    flag, key = f"{SHARED_STUBS}=false", f"compiled in {os.getcwd()}"
    if any(word.startswith((SHARED_STUBS, f"-{SHARED_STUBS}")) for word in outcome.words):
        return outcome
    is_needed = _launches_from_another_file(plan, outcome)
    with plan.shared() as state:
        earlier = state.setdefault(key, [])
        if earlier is not None and not is_needed:
            earlier += [] if outcome.status else [outcome.words]
            return outcome
        state[key] = None
    plan.note(f"added {flag}, since kernel templates are launched from other files")
    for words in earlier or ():
        other = Command(words)
        if other.compiles and os.path.exists(other.output):
            again = _within_budget(plan, [*words, flag], "cuda")
            if again.status:
                return again
    return _within_budget(plan, [*outcome.words, flag], "cuda")


def _with_line_numbers_alone(plan: Plan, words: list[str]) -> list[str]:
    """Python's own flags have -g, which is a third of the time of an optimised compile."""
    levels = [word for word in words if word.startswith("-O")]
    is_optimised = "-DNDEBUG" in words and levels[-1:] in (["-O2"], ["-O3"])
    if not (plan.is_release and is_optimised and "-g" in words):
        return words
    plan.note("kept only line numbers as debug information, to build faster")
    return ["-g1" if word == "-g" else word for word in words]


def compile_one(plan: Plan, command: Command) -> Outcome:
    if not command.is_nvcc:
        return _with_headers(plan, _with_line_numbers_alone(plan, command.words), command)
    with plan.shared() as state:
        if state.get(f"compiled in {os.getcwd()}", []) is None:
            command = Command([*command.words, f"{SHARED_STUBS}=false"])
    return _with_shared_stubs(plan, _for_chosen_architectures(plan, command))
