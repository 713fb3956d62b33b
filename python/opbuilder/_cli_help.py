"""What `--help` says of each command: a line for the list, a description and examples."""

from __future__ import annotations

import argparse
import textwrap
from typing import Any, NamedTuple

WIDTH = 78


class Help(NamedTuple):
    summary: str
    description: str
    examples: list[str]

    def options(self) -> dict[str, Any]:
        """For an ArgumentParser."""
        return {
            "description": textwrap.fill(self.description, WIDTH, break_on_hyphens=False),
            "epilog": "\n  ".join(["examples:", *self.examples]),
            "formatter_class": argparse.RawDescriptionHelpFormatter,
        }


PROGRAM = Help(
    "",
    "Builds PyTorch's C++ and CUDA extensions, with a compiler and a CUDA toolkit that fit the "
    "torch you have. Each command has its own --help.",
    [
        "opbuilder install torchsort    # install a package",
        "opbuilder doctor               # find out why a build fails",
        "opbuilder explain torch._C     # find out why an import fails",
        "opbuilder new my_ops           # start your own extension",
    ],
)

COMMANDS = {
    "install": Help(
        "build and install packages against the torch you have",
        "Works like pip install, but builds with tools that fit your torch, and installs a "
        "package only if its compiled modules import. It never replaces torch.",
        [
            "opbuilder install torchsort",
            "opbuilder install --arch 9.0 mamba-ssm    # for an H100 that is not here",
            "opbuilder install -e .                    # your own project",
            "opbuilder install --stale                 # after an upgrade of torch",
        ],
    ),
    "wheel": Help(
        "build and check wheels, and install nothing",
        "Builds a wheel for each package, and checks that its compiled modules import. With "
        "--torch, or with several --python, it makes one wheel that serves all of those torches.",
        [
            "opbuilder wheel --arch 9.0 torchsort -w wheels",
            "opbuilder wheel . --torch 2.11.0 --torch 2.16.0 -w dist/pypi    # for PyPI",
        ],
    ),
    "doctor": Help(
        "say what blocks a build, and how to fix it",
        "Lists the compilers and CUDA toolkits on this machine, and marks with * those that a "
        "build would use. Exits with 1 if something blocks a build.",
        ["opbuilder doctor", "opbuilder doctor --python ~/envs/train"],
    ),
    "explain": Help(
        "say why a compiled module does not import",
        "Examines a compiled module, however it was built, and names the cause and the fix of a "
        "failed import. Exits with 1 if it finds a problem.",
        [
            "opbuilder explain torchsort",
            "opbuilder explain --gpu 9.0 build/my_ops.so    # has it code for an H100?",
        ],
    ),
    "run": Help(
        "run any build command with tools that fit your torch",
        "Runs the command with CUDA_HOME, CXX and other variables set to tools that fit your "
        "torch, and checks each extension that it builds.",
        [
            "opbuilder run -- python setup.py build_ext --inplace",
            "opbuilder run --arch 9.0 -- make",
        ],
    ),
    "env": Help(
        "print the variables that `run` sets, for your shell",
        "Prints shell commands that point CUDA_HOME, CXX and other variables at tools that fit "
        "your torch.",
        ['eval "$(opbuilder env)"', "opbuilder env --shell fish | source"],
    ),
    "provision": Help(
        "download a missing compiler or CUDA toolkit",
        "Downloads what a build lacks from conda-forge into OpBuilder's cache, where later builds "
        "find it. It needs no root, and does not change your environment.",
        ["opbuilder provision --dry-run", "opbuilder provision"],
    ),
    "torch-index": Help(
        "print the address of PyTorch's wheels for a CUDA release",
        "Prints the index from which pip installs a torch that fits your CUDA toolkit.",
        ['pip install torch --index-url "$(opbuilder torch-index)"', "opbuilder torch-index 12.8"],
    ),
    "new": Help(
        "start a package of your own",
        "Makes a package with one operator for the CPU and CUDA, its gradient and its tests.",
        ["opbuilder new my_ops"],
    ),
    "build": Help(
        "compile subclasses of opbuilder.OpBuilder ahead of time",
        "Compiles modules that are declared as subclasses of opbuilder.OpBuilder, so that their "
        "load() need not. To build a package, use `opbuilder install` or `opbuilder wheel`.",
        ["opbuilder build my_library.builders", "opbuilder build my_library.builders:Scan"],
    ),
    "cache": Help(
        "list, prune or clear OpBuilder's cache",
        "Manages the folder that holds OpBuilder's builds and downloads. Clearing it is safe, "
        "since no installed package depends on it.",
        ["opbuilder cache", "opbuilder cache prune --size 2G", "opbuilder cache clear"],
    ),
    "cmake-dir": Help(
        "print the folder of OpBuilder's CMake package",
        "Prints the folder in which CMake's find_package(OpBuilder) should look.",
        ['cmake -S . -B build -DOpBuilder_DIR="$(opbuilder cmake-dir)"'],
    ),
}


def add_command(commands: Any, name: str, *parents: argparse.ArgumentParser) -> Any:
    text = COMMANDS[name]
    return commands.add_parser(name, parents=parents, help=text.summary, **text.options())
