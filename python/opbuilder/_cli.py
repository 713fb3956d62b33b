"""The opbuilder command."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
import time

from . import BuildError, OpBuilder, _settings, cmake_dir
from ._shared import cache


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
    root = _settings.cache_root()
    limit = _settings.cache_limit() if args.size is None else cache.parse_size(args.size)
    if args.action != "list":
        removed = cache.prune(root, 0 if args.action == "clear" else limit)
        print(f"removed {len(removed)} entries, {_size(sum(entry.size for entry in removed))}")
        return
    entries = cache.entries(root)
    for entry in reversed(entries):
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.used))
        print(f"{_size(entry.size):>8}  {used}  {entry.path.relative_to(root)}")
    print(f"{_size(sum(entry.size for entry in entries)):>8}  of {_size(limit)} in {root}")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="opbuilder", description="Builds PyTorch extensions.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("build", help="compile ops ahead of time")
    command.add_argument("ops", nargs="+", metavar="MODULE[:CLASS]", help="default: all its ops")
    command.add_argument("--dest", help="default: each op's prebuilt_dir")
    command.add_argument("-v", "--verbose", action="store_true")
    command.set_defaults(run=_build)

    command = commands.add_parser("cache", help="list, prune or clear the cache")
    command.add_argument("action", nargs="?", choices=["list", "prune", "clear"], default="list")
    command.add_argument("--size", help="prune to this size (default: OPBUILDER_CACHE_SIZE)")
    command.set_defaults(run=_cache)

    command = commands.add_parser("cmake-dir", help="print the folder for -DOpBuilder_DIR")
    command.set_defaults(run=lambda _: print(cmake_dir()))

    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except (BuildError, ImportError, OSError, ValueError) as error:
        print(f"opbuilder: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
