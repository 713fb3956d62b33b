"""Collects the install commands that OpBuilder prints, and has the real tools solve them."""

import os
import re
import shlex
import shutil
import sys
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement

from support import conda_forge, environments, mocks
from support.project import CMAKE, ROOT, run, write

SOLVED, OUT_OF_REACH, WRONG = "solved", "out of reach", "wrong"
INSTALLS = re.compile(r"(pip (un)?install|mamba (install|create) -|pixi [a-z]+ |apt-get install)")
LITERAL = re.compile(r"_opbuilder_(pip|conda|native)_install\(fix [-a-z0-9 ]+\)")
OTHER_SOURCE = re.compile(r"--index-url (\S+)|(?: -c |channel add .* )(?!conda-forge)(\S+)")


@dataclass
class Verdict:
    kind: str
    #: Why, or what the tool printed.
    text: str


@cache
def path():
    """A PATH with uv, pixi and micromamba."""
    prefix, specs = environments.HOME / "solvers", "uv pixi"
    environments.kept("solvers", prefix, specs, lambda: environments.create_conda(prefix, specs))
    return os.pathsep.join([str(prefix / "bin"), os.environ["PATH"]])


def tool(*command, **variables):
    """With the caller's mirrors and certificates. This pip reads only the metadata of a wheel."""
    env = environments.installer_env() | {"PATH": path(), "UV_SYSTEM_CERTS": "1"}
    env |= {"PIP_USE_FEATURE": "fast-deps", "COLUMNS": "500"}
    del env["CONDA_OVERRIDE_CUDA"]
    return run(*command, env=env | variables)


def releases(package):
    """Its versions on PyPI, the oldest first."""
    listing = tool(sys.executable, "-m", "pip", "index", "versions", package).ok().output
    return re.search(r"Available versions: (.*)", listing)[1].split(", ")[::-1]


def pixi_workspace(folder, tables):
    """Its own table of PyPI's names spares pixi a server that has one."""
    names = write(folder / "names.json", "{}")
    head = f"""
    [workspace]
    channels = ["conda-forge"]
    platforms = ["linux-64"]
    conda-pypi-map = {{ conda-forge = "{names}" }}
    """
    return write(folder / "pixi.toml", textwrap.dedent(head) + textwrap.dedent(tables))


class Place:
    """An environment that `installer` has made, with a mock torch."""

    def __init__(self, folder, installer):
        self.folder, self.installer, prefix = folder, installer, folder / "env"
        if installer == "pip":
            tool("uv", "venv", "--seed", "--python", sys.executable, prefix).ok()
            config = prefix / "pyvenv.cfg"
            config.write_text(re.sub(r"(?m)^uv *=.*\n", "", config.read_text()))
        elif installer == "uv":
            tool("uv", "venv", "--python", sys.executable, prefix).ok()
        elif installer == "micromamba":
            environments.create_conda(prefix, "python=3.11")
        else:
            manifest = pixi_workspace(folder, '[dependencies]\npython = "3.11.*"')
            tool("pixi", "install", "--manifest-path", manifest).ok()
            prefix = folder / ".pixi/envs/default"
        self.environment = mocks.Environment(prefix)
        self.environment.conda = installer in ("micromamba", "pixi")

    def commands(self, kind, version="2.5.1", cuda=None, **options):
        """The mock is there only meanwhile, since the solvers would trip over it."""
        environment = self.environment.add_torch(version, cuda=cuda)
        if not environment.conda:
            environment.add_wheel("torch", version)
        if "rocm" in version:
            write(environment.site / "_rocm_sdk_core/__init__.py", "")
        try:
            return collect(environment.python, self.folder, kind, **options)
        finally:
            for folder in (*environment.site.glob("torch*"), *environment.site.glob("_rocm*")):
                shutil.rmtree(folder)
            for record in environment.prefix.glob("conda-meta/pytorch-*"):
                record.unlink()


def collect(python, folder, kind, windows=False, conda=True, trace=None):
    """`kind` is a function of commands.cmake. The set `trace` gets those that it calls."""
    output = write(folder / "collected/commands", "")
    settings = {"Python3_EXECUTABLE": python, "OUTPUT": output.parent, "KIND": kind}
    options = [f"-D{key}={value}" for key, value in settings.items()]
    options.append(f"-DSYSTEM={'Windows' * windows}")
    if trace is not None:
        options += ["--trace-expand", f"--trace-redirect={folder / 'trace'}"]
    tools = folder / "tools"
    if not tools.exists():
        tools.mkdir()
        (tools / "micromamba").symlink_to(shutil.which("micromamba"))
    env = {"PATH": f"{tools}:" * conda + "/usr/bin:/bin", "HOME": folder / "home"}
    run(CMAKE, *options, "-P", ROOT / "tests/fixes/commands.cmake", env=env).ok()
    if trace is not None:
        trace.update(re.findall(r"\):  (_opbuilder_\w+)\(", (folder / "trace").read_text()))
    return list(dict.fromkeys(filter(INSTALLS.search, output.read_text().splitlines())))


def _extras_on_windows(step):
    """The wheels that cuda-toolkit's extras bring there. It asks for AMD64, and uv says x86_64."""
    wanted = re.search(r"cuda-toolkit\[[^'\"]*", step)
    if not wanted:
        return []
    script = 'echo "$0" | uv pip compile -q --universal --annotation-style line --python "$1" -'
    listing = tool("sh", "-c", script, wanted[0], sys.executable).ok().output
    machine = {"sys_platform": "win32", "platform_machine": "AMD64"}
    needs = map(Requirement, re.findall(r"(?m)^(\w.*?) +# via .*cuda-toolkit", listing))
    return [f"{n.name}{n.specifier}" for n in needs if not n.marker or n.marker.evaluate(machine)]


def _dry(step, windows):
    """One command of a line, with what makes its tool solve and install nothing."""
    if re.search(r"\bpip install", step):
        platform = ["--python-platform", "windows", *_extras_on_windows(step)] if windows else []
        return f"{step} --dry-run {shlex.join(platform)}"
    if "mamba " in step:
        return f"{step} --dry-run"
    if "pixi add" in step:
        return f"{step} --no-install"
    if "apt-get install" in step:
        return f"{step.removeprefix('sudo ')} --simulate"
    return step


def solve(command, windows=False):
    other = OTHER_SOURCE.search(command)
    if other and not os.environ.get("OPBUILDER_TEST_ALL_INDEXES"):
        return Verdict(OUT_OF_REACH, f"not asked: {other[1] or other[2]}")
    words = shlex.split(command)
    manifests = [Path(word) for word in words if word.endswith("pixi.toml")]
    saved = {f: f.read_bytes() for m in manifests for f in (m, m.with_suffix(".lock"))}
    try:
        result = tool("sh", "-c", " && ".join(_dry(s, windows) for s in command.split(" && ")))
    finally:
        for file, data in saved.items():
            file.write_bytes(data)

    # An extra that is unknown, or is for another system, installs nothing.
    empty = re.search(r"pip install .*cuda-toolkit\[", command) and "nvidia" not in result.output
    if empty or re.search(r"does not (provide the|have an) extra", result.output):
        return Verdict(WRONG, result.output)
    if result.status == 0:
        return Verdict(SOLVED, result.output)
    if re.search(r"mamba |pixi add", command) and "--pypi" not in words:
        gap = conda_forge.gap(words)
        if gap:
            return Verdict(OUT_OF_REACH, gap)
    return Verdict(WRONG, result.output)
