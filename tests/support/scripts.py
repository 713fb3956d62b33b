"""Runs pieces of the CMake package and of its launchers by themselves."""

import json
import re
import textwrap

from support.project import CMAKE, ROOT, run, write

DETAIL = ROOT / "cmake/detail"


def cmake(folder, files, body, env=None, **variables):
    """Runs `body` as a script, after including `files`. show(name) prints a variable."""
    head = f"""
    cmake_minimum_required(VERSION 3.25)
    include([[{DETAIL}/include.cmake]])
    _opbuilder_include({files})
    macro(show name)
      message(STATUS "${{name}}=<${{${{name}}}}>")
    endmacro()
    """
    script = write(folder / "script.cmake", textwrap.dedent(head) + textwrap.dedent(body))
    options = [f"-D{name}={value}" for name, value in variables.items()]
    return run(CMAKE, *options, "-P", script, env=env, cwd=folder)


def shell_functions(launcher):
    """The text of a launcher's functions, without the rest."""
    text = (DETAIL / "launchers" / launcher).read_text()
    return "\n".join(re.findall(r"(?ms)^\w+\(\) \{\n.*?^\}", text))


def spy(folder):
    """A command that prints its arguments and nvcc's flag variables."""
    code = (
        "import json, os, sys; "
        "print(json.dumps([sys.argv[1:], os.environ.get('NVCC_APPEND_FLAGS', '')]))"
    )
    return write(folder / "spy.py", code)


def seen(result):
    return json.loads(result.ok().output)
