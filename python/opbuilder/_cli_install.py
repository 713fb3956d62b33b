"""The arguments of `opbuilder install` and `opbuilder wheel`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._cli_help import add_command

if TYPE_CHECKING:
    from types import ModuleType

#: Options that go to pip as they are, each with its value's name or None.
INDEX = {
    ("-i", "--index-url"): "URL",
    ("--extra-index-url",): "URL",
    ("-f", "--find-links"): "URL",
    ("--no-index",): None,
}
CHOICE = {
    ("-c", "--constraint"): "FILE",
    ("-C", "--config-settings"): "KEY=VALUE",
    ("--no-binary",): "NAME",
    ("--no-deps",): None,
    ("--pre",): None,
}
INSTALL = {("-e", "--editable"): "FOLDER", ("-U", "--upgrade"): None}


class _ForPip(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, option: Any = None) -> None:
        # In one word, so that no value is taken for an option.
        word = self.option_strings[-1] + (f"={value}" if self.nargs != 0 else "")
        setattr(namespace, self.dest, [*getattr(namespace, self.dest), word])


def _add_for_pip(parser: Any, dest: str, options: dict[Any, str | None]) -> None:
    for names, value in options.items():
        kind = {"metavar": value} if value else {"nargs": 0}
        parser.add_argument(
            *names, dest=dest, action=_ForPip, default=[], help="as for pip", **kind
        )


def _command() -> ModuleType:
    if sys.platform != "win32":
        from ._install import command

        return command
    raise ValueError("this needs a POSIX shell, so it does not work on Windows.")


def _names_something(args: argparse.Namespace) -> bool:
    return bool(args.specs or args.requirement) or any("--editable=" in w for w in args.options)


def _request(args: argparse.Namespace) -> Any:
    choices = args.python, args.host_compiler, args.arch, args.provision
    packages = args.specs, args.requirement, args.options, args.index
    return _command().Request(*packages, *choices, not args.rebuild, args.verbose)


def _install(args: argparse.Namespace) -> int:
    if args.stale and _names_something(args):
        raise ValueError("--stale finds the packages itself, so name none")
    if args.stale:
        return int(_command().stale(_request(args)))
    if not _names_something(args):
        raise ValueError("install needs a package, as in: opbuilder install torch-scatter")
    _command().install(_request(args))
    return 0


def _wheel(args: argparse.Namespace) -> None:
    if not _names_something(args):
        raise ValueError("wheel needs a package, as in: opbuilder wheel torch-scatter -w wheels")
    args.python = next(iter(args.pythons), None)
    request = _request(args)
    is_published = len(args.pythons) > 1 or args.torch or args.manylinux or args.with_source
    if not is_published:
        _command().wheel(request, args.wheel_dir)
    elif sys.platform != "win32":
        from ._publish import command

        kind = args.manylinux is not False, args.with_source
        command.wheel(request, args.pythons, args.torch, args.wheel_dir, *kind)


def add_commands(
    commands: Any, python: argparse.ArgumentParser, choices: argparse.ArgumentParser
) -> None:
    common = argparse.ArgumentParser(add_help=False, parents=[choices])
    common.add_argument(
        "specs", nargs="*", metavar="SPEC", help="as for pip: a name, a folder, an archive or a URL"
    )
    common.add_argument(
        "-r", "--requirement", action="append", default=[], metavar="FILE", help="as for pip"
    )
    common.add_argument(
        "--provision",
        action="store_true",
        help="download a missing compiler, CUDA toolkit or ccache",
    )
    common.add_argument(
        "--rebuild", action="store_true", help="build even if the cache has this wheel"
    )
    common.add_argument("-v", "--verbose", action="store_true", help="show the builds' output")
    _add_for_pip(common, "index", INDEX)
    _add_for_pip(common, "options", CHOICE)

    command = add_command(commands, "install", python, common)
    _add_for_pip(command, "options", INSTALL)
    command.add_argument(
        "--stale",
        action="store_true",
        help="rebuild the installed extensions that do not fit this torch",
    )
    command.set_defaults(run=_install)

    command = add_command(commands, "wheel", common)
    command.add_argument(
        "-w",
        "--wheel-dir",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="where to write the wheels (default: here)",
    )
    command.add_argument(
        "--python",
        dest="pythons",
        action="append",
        default=[],
        metavar="PATH",
        help="an environment to build for; repeat it for more (default: this one)",
    )
    command.add_argument(
        "--torch",
        action="append",
        default=[],
        metavar="VERSION",
        help="a torch to download and build for; repeat it for more",
    )
    command.add_argument(
        "--manylinux",
        action=argparse.BooleanOptionalAction,
        help="make it ready for PyPI (default: with --torch, or with several environments)",
    )
    command.add_argument(
        "--with-source",
        action="store_true",
        help="add the sources, so that it can compile itself for any other torch",
    )
    command.set_defaults(run=_wheel)
