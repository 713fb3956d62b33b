"""opbuilder run: a command with our choices, whose exit status and signals become ours."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._progress import say
from . import outcome, variables
from .watch import Watch, make_plan

PASSED_ON = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM")


def _in_foreground() -> bool:
    with contextlib.suppress(OSError), open("/dev/tty", "rb") as terminal:
        return sys.platform != "win32" and os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _wait_for(command: Sequence[str], environment: Mapping[str, str]) -> int:
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        # The terminal sends these to the command too, and a second Ctrl-C cuts its clean-up short.
        elif signal.Signals(number).name not in ("SIGINT", "SIGQUIT") or not _in_foreground():
            child.send_signal(number)

    for name in PASSED_ON:
        # As under nohup, one that is ignored stays so.
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], pass_on)
    # Open files stay, since make passes its job slots through them.
    child = subprocess.Popen(command, env=environment, close_fds=False)
    for number in early:
        child.send_signal(number)
    return child.wait()


def _end_by(number: int) -> int:
    with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number


def run(
    command: Sequence[str],
    python: str | None,
    host_compiler: str | None,
    arch: Sequence[str] | None,
) -> int:
    choices = variables.choose(python, host_compiler, arch)
    variables.report(choices)
    environment = choices.environment
    if "TORCH_CUDA_ARCH_LIST" in choices.variables:
        # They would install a wheel that they once built for other GPUs, or for none.
        environment = {"PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1", **environment}
    with tempfile.TemporaryDirectory(prefix="opbuilder-") as folder:
        watch = Watch(choices, make_plan(choices, Path(folder)))
        try:
            status = _wait_for(command, watch.added_to(environment))
        except FileNotFoundError:
            say(f"{command[0]}: command not found")
            return 127
        except OSError as error:
            say(f"{command[0]}: {error.strerror}")
            return 126
        say(*watch.notes())
        if status >= 0 and (problem := outcome.problem(watch, Path.cwd(), failed=status > 0)):
            say(problem)
            return status or 1

    cpu_only = watch.of("linked") and not watch.of("nvcc")
    if status == 0 and cpu_only and "CUDA_HOME" in choices.variables:
        say(
            "warning: an extension was built, but nvcc was never called. If it should have GPU "
            "code, it has fallen back to the CPU: look for its switch in its setup.py."
        )
    return status if status >= 0 else _end_by(-status)
