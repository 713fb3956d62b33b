"""Runs a compiler for a build that knows nothing of OpBuilder.

Usage: foreign.supervise [--watch] COMMAND...

With --watch it only reports what the command has compiled.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys

from ..command import Command, exit_status
from . import compiling, linking, narrowing
from . import plan as plans
from .plan import Plan

assert sys.platform != "win32"

MOST_OUTPUT = 200_000


def _report(plan: Plan, command: Command) -> None:
    names = narrowing.read(command.words).names if command.is_nvcc else None
    plan.report("compiled", source=os.path.abspath(command.sources[0]), architectures=names)
    if plan.makes_wheel:
        torch = os.path.join(plan.site_packages, "torch", "")
        plan.report("read", files=[f for f in command.inputs() if not f.startswith(torch)])


def _watch(plan: Plan | None, command: Command) -> int:
    status = subprocess.call(command.words, close_fds=False)
    if plan and command.compiles and not status:
        _report(plan, command)
    return exit_status(status)


def _compile(plan: Plan, command: Command) -> int:
    outcome = compiling.compile_one(plan, command)
    sys.stdout.buffer.write(outcome.stdout)
    sys.stderr.buffer.write(outcome.stderr)
    source = os.path.abspath(command.sources[0])
    if outcome.status:
        output, memory = outcome.text[:MOST_OUTPUT], outcome.ran_out_of_memory
        plan.report("failed", source=source, output=output, out_of_memory=memory)
        return exit_status(outcome.status)
    _report(plan, command)
    return 0


def main() -> int:
    for number in (signal.SIGINT, signal.SIGPIPE):
        if number == signal.SIGPIPE or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    # nvcc calls the host compiler's wrapper in turn.
    os.environ.pop(plans.SUPERVISOR, None)
    command, plan = Command(sys.argv[1:]), plans.load()
    if command.words[0] == "--watch":
        return _watch(plan, Command(command.words[1:]))
    if plan and linking.is_extension(command):
        linked = Command(linking.with_rpath(plan, command))
        if linked.compiles:
            return _compile(plan, linked) or linking.check(plan, command)
        return subprocess.call(linked.words, close_fds=False) or linking.check(plan, command)
    if plan and command.compiles:
        return _compile(plan, command)
    words = compiling.narrow(plan, command).words if plan and "-dlink" in command.words else None
    os.execvp(command.words[0], words or command.words)


if __name__ == "__main__":
    sys.exit(main())
