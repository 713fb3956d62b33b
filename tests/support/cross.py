"""Other CPUs than this one, through Debian's cross compilers and qemu-user."""

import platform
import shutil

import pytest

from support.project import run


def _tool(name, package):
    return shutil.which(name) or pytest.skip(f"needs {name}, from the package {package}")


def emulated_x86(model):
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 machine")
    return [_tool("qemu-x86_64", "qemu-user"), "-cpu", model]


def compiler(architecture):
    triple = f"{architecture}-linux-gnu"
    return _tool(f"{triple}-g++", f"g++-{triple.replace('_', '-')}")


def emulator(architecture):
    return _tool(f"qemu-{architecture.replace('powerpc', 'ppc')}", "qemu-user")


def build_program(project, architecture, body, files=None):
    """Builds the static library `program`, which has a main(). Returns the command that runs it."""
    qemu = emulator(architecture)
    project.write(f"find_package(OpBuilder REQUIRED)\n{body}", files=files)
    system = "-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={architecture}"
    project.configure(f"-DCMAKE_CXX_COMPILER={compiler(architecture)}", *system).ok()
    project.build().ok()
    program = project.binary / "program"
    run(compiler(architecture), "-static", project.binary / "libprogram.a", "-o", program).ok()
    return [qemu, *["-cpu", "max"] * (architecture == "x86_64"), program]
