"""The real pip, uv, build and scikit-build-core, with mock torches in place of gigabytes."""

import os
import shutil
import sys
from pathlib import Path

from support import environments, mocks
from support.project import ROOT, run, write

TOOLS = "pip uv build scikit-build-core cmake ninja pyelftools hatchling six"


def tools():
    """A folder with their wheels, and in `bin` with uv."""
    folder = environments.HOME / "installers"

    def make():
        run(sys.executable, "-m", "pip", "download", "-q", "-d", folder, *TOOLS.split()).ok()
        options = "-q", "--no-index", "-f", folder, "--target", folder / "uv"
        run(sys.executable, "-m", "pip", "install", *options, "uv").ok()
        (folder / "uv/bin").rename(folder / "bin")

    return environments.kept("installers", folder, f"{TOOLS} {sys.version}", make)


def torch_wheel(folder, version, build, cuda=None, **fields):
    """`version` is the wheel's, and `build` torch's own, which on PyPI says more."""
    mock = mocks.Environment(folder / "mock").add_torch(build, cuda)
    with open(mock.torch / "version.py", "a") as file:
        file.writelines(f"\n{name} = {value!r}" for name, value in fields.items())
    info = mock.site / f"torch-{version}.dist-info"
    write(info / "METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
    write(info / "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    files = [path.relative_to(mock.site) for path in mock.site.rglob("*") if path.is_file()]
    write(info / "RECORD", "".join(f"{path},,\n" for path in [*files, f"{info.name}/RECORD"]))
    archive = shutil.make_archive(folder / "torch", "zip", mock.site)
    shutil.rmtree(mock.prefix)
    return Path(archive).rename(folder / f"torch-{version}-py3-none-any.whl")


def package(
    folder,
    build_dir="build/{wheel_tag}",
    rebuild=True,
    requires=("torch",),
    needs="torch",
    backend="scikit_build_core.build",
):
    """A project whose module `m` gives the version of the torch that it was built for."""
    wanted = ["scikit-build-core>=0.10", "opbuilder", "six; python_version > '3'", *requires]
    write(
        folder / "pyproject.toml",
        f"""
        [build-system]
        requires = {wanted!r}
        build-backend = "{backend}"
        [project]
        name = "sample-ops"
        version = "1.0"
        requires-python = ">=3.10"
        dependencies = ["{needs}"]
        [tool.scikit-build]
        build-dir = "{build_dir}"
        editable.rebuild = {str(rebuild).lower()}
        """,
    )
    write(
        folder / "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(sample CXX)
        find_package(OpBuilder REQUIRED)
        add_torch_extension(m SOURCES m.cpp DEFINITIONS "VALUE=\\"${OpBuilder_TORCH_VERSION}\\"")
        """,
    )
    write(folder / "m.cpp", mocks.MODULE)
    return folder


class User:
    """Someone with an activated venv, whose only index is the folders in `links`."""

    def __init__(self, prefix, links, cache):
        self.prefix, self.python, self.folder = prefix, prefix / "bin/python", prefix.parent
        self.links = [word for link in [tools(), *links] for word in ("-f", link)]
        self.env = {
            "PATH": os.pathsep.join([f"{prefix}/bin", f"{tools()}/bin", "/usr/bin", "/bin"]),
            "VIRTUAL_ENV": prefix,
            "HOME": prefix.parent / "home",
            "UV_CACHE_DIR": cache / "uv",
            "UV_OFFLINE": "1",
            "UV_NO_MANAGED_PYTHON": "1",
            "PIP_NO_INDEX": "1",
            "PIP_NO_COMPILE": "0",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "OPBUILDER_CACHE_DIR": cache / "opbuilder",
        }
        mocks.Environment(prefix)

    def run(self, *command, cwd=None):
        return run(*command, env=self.env, cwd=cwd or self.folder)

    def add(self, *packages):
        self.install("uv", *packages).ok()
        return self

    def install(self, tool, *arguments, cwd=None):
        start = ["uv", "pip", "install", "--no-index"] if tool == "uv" else ["pip", "install"]
        return self.run(*start, *self.links, *arguments, cwd=cwd)

    def follow(self, refusal):
        """Runs the printed fix, from another folder than the refused command."""
        return self.run("sh", "-c", refusal.fix, cwd="/")

    def value(self):
        return self.run(self.python, "-c", "import m; print(f'<{m.value()}>')", cwd="/")


def opbuilder_wheel(folder):
    options = "--no-index", "-f", tools(), "--no-cache", "--python", sys.executable
    run(tools() / "bin/uv", "build", "-q", "--wheel", *options, "-o", folder, ROOT).ok()
    return folder
