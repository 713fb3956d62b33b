"""The opbuilder command."""

from __future__ import annotations

import argparse
import importlib
import io
import json
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

from . import _cli_install, _installing, _settings
from ._addresses import hide_secrets
from ._builder import OpBuilder
from ._cli_help import PROGRAM, add_command
from ._errors import BuildError
from ._paths import cmake_dir
from ._run import shells
from ._runtime import cache, entries


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(hide_secrets(message))


def _find_ops(target: str) -> list[type[OpBuilder]]:
    module_name, _, class_name = target.partition(":")
    module = importlib.import_module(module_name)
    members = [getattr(module, class_name, None)] if class_name else list(vars(module).values())
    ops = [
        member
        for member in dict.fromkeys(m for m in members if isinstance(m, type))
        if issubclass(member, OpBuilder) and member.name
    ]
    if not ops:
        raise ValueError(f"{target} names no subclass of opbuilder.OpBuilder that has a name")
    return ops


def _build(args: argparse.Namespace) -> None:
    sys.path.insert(0, os.getcwd())
    for op in [op for target in args.ops for op in _find_ops(target)]:
        print(op().build(args.dest, verbose=args.verbose))


def _size(count: float) -> str:
    return f"{count / 2**30:.1f}G" if count >= 2**30 else f"{count / 2**20:.1f}M"


def _cache(args: argparse.Namespace) -> None:
    limit = _settings.cache_limit() if args.size is None else cache.parse_size(args.size)
    every = entries.KINDS + entries.KEPT_KINDS
    for root in dict.fromkeys([_settings.cache_root(), _settings.jit_root()]):
        if args.action != "list":
            clear = args.action == "clear"
            removed = entries.prune(root, 0, kinds=every) if clear else entries.prune(root, limit)
            print(f"removed {len(removed)} entries, {_size(sum(e.size for e in removed))}")
            for entry in entries.find(root, every) if clear else ():
                print(f"kept {entry.path}, which is in use or another user's")
            continue
        found = entries.find(root, every)
        for entry in reversed(found):
            used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.used))
            print(f"{_size(entry.size):>8}  {used}  {entry.path.relative_to(root)}")
        limited = sum(entry.size for entry in found if entry.path.parent.name in entries.KINDS)
        print(f"{_size(limited):>8}  of {_size(limit)} in {root}")


def _doctor(args: argparse.Namespace) -> int:
    from ._diagnose import doctor

    return doctor.run(args.python, args.json)


def _explain(args: argparse.Namespace) -> int:
    from ._diagnose import explain

    return explain.run(args.subject, args.python, args.gpu, args.symbols, not args.no_run)


def _torch_index(args: argparse.Namespace) -> int:
    from ._diagnose import torch_index

    return torch_index.run(args.version, args.python, args.base_url, args.probe)


def _run(args: argparse.Namespace) -> int:
    from ._run.command import run

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise ValueError("run needs a command, as in: opbuilder run -- pip install X")
    return run(command, args.python, args.host_compiler, args.arch)


def _env(args: argparse.Namespace) -> None:
    from ._run import variables

    choices = variables.choose(args.python, args.host_compiler, args.arch)
    script = shells.script(args.shell, choices.variables)
    # For the shell that takes them: the terminal's, else the script that asked.
    shell = os.getppid()
    if sys.platform != "win32" and sys.stderr.isatty():
        shell = os.getsid(0)
    entries.keep_those_named(_settings.cache_root(), json.dumps(choices.record), shell)
    variables.report(choices)
    sys.stdout.buffer.write(os.fsencode(f"{script}\n"))


def _provision(args: argparse.Namespace) -> None:
    from ._provision.command import run

    run(args.python, args.channel, args.dry_run)


def _new(args: argparse.Namespace) -> None:
    from ._new import create

    folder = args.dest or Path(args.name)
    create(args.name, folder)
    print(f"Made the package {args.name}. To build it and test it:\n")
    # An isolated build would look for OpBuilder on PyPI.
    install = ["opbuilder install -e '.[test]'"]
    if sys.platform != "linux":
        install = ["pip install scikit-build-core", 'pip install --no-build-isolation -e ".[test]"']
    for line in (f"cd {shlex.quote(str(folder))}", *install, "pytest"):
        print(f"  {line}")


def _add_commands_that_diagnose(commands: Any, python: argparse.ArgumentParser) -> None:
    command = add_command(commands, "doctor", python)
    command.add_argument("--json", action="store_true", help="print every detail, as JSON")
    command.set_defaults(run=_doctor)

    command = add_command(commands, "explain", python)
    command.add_argument(
        "subject", metavar="MODULE_OR_FILE", help="a module, a package, a .so file or a folder"
    )
    command.add_argument("--symbols", action="store_true", help="list what it exports instead")
    command.add_argument("--no-run", action="store_true", help="only read it; do not import it")
    command.add_argument(
        "--gpu",
        action="append",
        default=[],
        metavar="9.0",
        help="check that it has code for this compute capability (default: the visible GPUs)",
    )
    command.set_defaults(run=_explain)


def _add_commands_that_find_tools(
    commands: Any, python: argparse.ArgumentParser, choices: argparse.ArgumentParser
) -> None:
    command = add_command(commands, "run", python, choices)
    command.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="the build command"
    )
    command.set_defaults(run=_run)

    command = add_command(commands, "env", python, choices)
    command.add_argument(
        "--shell", choices=shells.NAMES, default="sh", help="the syntax to print (default: sh)"
    )
    command.set_defaults(run=_env)

    command = add_command(commands, "provision", python)
    command.add_argument("--channel", metavar="URL", help="a mirror of conda-forge")
    command.add_argument(
        "--dry-run", action="store_true", help="name the first download, and download nothing"
    )
    command.set_defaults(run=_provision)

    command = add_command(commands, "torch-index", python)
    command.add_argument(
        "version",
        nargs="?",
        default="",
        help="a CUDA release (default: your toolkit's, else CUDA_VERSION, else 13.0)",
    )
    command.add_argument(
        "--probe",
        action="store_true",
        help="check over the network that the index has a torch, or else find one that has",
    )
    command.add_argument("--base-url", metavar="URL", help="a mirror of PyTorch's /whl")
    command.set_defaults(run=_torch_index)


def _add_commands_for_authors(commands: Any) -> None:
    command = add_command(commands, "new")
    command.add_argument("name", metavar="NAME", help="the name that Python will import")
    command.add_argument(
        "--dest", type=Path, metavar="DIR", help="the folder to make (default: NAME)"
    )
    command.set_defaults(run=_new)

    command = add_command(commands, "build")
    command.add_argument(
        "ops", nargs="+", metavar="MODULE[:CLASS]", help="one class, or all of a module's"
    )
    command.add_argument(
        "--dest", metavar="DIR", help="where to put them (default: each one's prebuilt_dir)"
    )
    command.add_argument("-v", "--verbose", action="store_true", help="show the build's output")
    command.set_defaults(run=_build)

    command = add_command(commands, "cache")
    command.add_argument(
        "action",
        nargs="?",
        choices=["list", "prune", "clear"],
        default="list",
        help="prune removes the least recently used entries, and clear all (default: list)",
    )
    command.add_argument("--size", help="prune to this size (default: OPBUILDER_CACHE_SIZE)")
    command.set_defaults(run=_cache)

    command = add_command(commands, "cmake-dir")
    command.set_defaults(run=lambda _: print(cmake_dir()))


def _parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(prog="opbuilder", **PROGRAM.options())
    commands = parser.add_subparsers(required=True, metavar="COMMAND", title="commands")
    python = argparse.ArgumentParser(add_help=False)
    python.add_argument(
        "--python",
        metavar="PATH",
        help="the interpreter that has your torch, or its environment (default: this one)",
    )
    choices = argparse.ArgumentParser(add_help=False)
    choices.add_argument(
        "--arch",
        action="append",
        metavar="9.0",
        help="the compute capability of a GPU to build for; repeat it for more "
        "(default: the visible GPUs, else all that torch supports)",
    )
    choices.add_argument(
        "--host-compiler", metavar="PATH", help="the C++ compiler to use (default: one that fits)"
    )

    _cli_install.add_commands(commands, python, choices)
    _add_commands_that_diagnose(commands, python)
    _add_commands_that_find_tools(commands, python, choices)
    _add_commands_for_authors(commands)
    return parser


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    if not (sys.argv[1:] if arguments is None else arguments):
        parser.print_help(sys.stderr)
        return 2
    args, rest = parser.parse_known_args(arguments)
    # As for pip, options may stand between the packages.
    if rest and (not hasattr(args, "specs") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    elif rest:
        args.specs += rest
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A path or a symbol may hold what the terminal's encoding does not.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # As under `| head`. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BuildError, ImportError, OSError, ValueError) as error:
        print(f"opbuilder: {hide_secrets(_installing.with_fix(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
