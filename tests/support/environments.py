"""Real environments, made once and kept outside the checkout.

They lie under OPBUILDER_TEST_ENVS (default: ~/.cache/opbuilder-tests), and take about 30 GB.
"""

import contextlib
import fcntl
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from support.project import Project, run, write

HOME = Path(os.environ.get("OPBUILDER_TEST_ENVS") or Path.home() / ".cache" / "opbuilder-tests")

CONDA = {
    "conda/envs/cpu": "pytorch=2.14.1=cpu* cmake ninja numpy setuptools",
    "conda/envs/minimal": "pytorch=2.10.0=cuda129* cuda-version=12.9 cuda-nvcc cuda-cudart-dev",
    "conda/envs/drifted": "pytorch=2.5.1=cuda126* cuda-version=12.6 cuda-nvcc-impl cuda-nvcc-tools"
    " cuda-cudart-dev cuda-libraries-dev libnuma",
    "fsdp2/env": "python=3.11 pytorch=2.8.0=cpu* numpy",
    "conda/envs/peer": "gxx_linux-64=11",
    "gcc14/env": "gxx_linux-64=14",
    "gcc8/env": "gxx_linux-64=8",
    "glibc2.12/env": "gxx_linux-64=11 sysroot_linux-64=2.12",
    "glibc2.17/env": "gxx_linux-64=11 sysroot_linux-64=2.17",
    "clang/env": "clangxx=23 libstdcxx-devel_linux-64=12 libgcc-devel_linux-64=12",
    "clang20/env": "clangxx=20 libstdcxx-devel_linux-64=12 libgcc-devel_linux-64=12",
    "clangd/env": "clang-tools=22 clang=22",
    "cuda12.1/env": "cuda-version=12.1 cuda-nvcc-impl",
    "nvjitlink12.0/env": "libnvjitlink=12.0",
    "ccache/env": "ccache=4.14",
    "icpx/env": "dpcpp_impl_linux-64=2025.3",
    "icpx2024/env": "dpcpp_impl_linux-64=2024.2",
    "cmake3.25/env": "cmake=3.25.1",
}
PIP = {
    "venvs/newest": "torch==2.16.0 numpy",
    "venvs/oldest": "torch==2.1.2 numpy<2",
    "venvs/publisher": "auditwheel patchelf uv twine py-rattler pyyaml"
    " pyelftools pyproject-hooks packaging cmake ninja pip>=24",
}


def installer_env():
    """The caller's environment, which holds any mirror and proxy settings."""
    return {**os.environ, "CONDA_OVERRIDE_CUDA": "12.9", "MAMBA_ALWAYS_YES": "true"}


@contextlib.contextmanager
def exclusive(name):
    HOME.mkdir(parents=True, exist_ok=True)
    with open(HOME / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def kept(name, folder, recipe, make):
    """Calls `make` if the folder is missing, was left unfinished, or is from another recipe."""
    marker = folder / ".complete"
    with exclusive(name):
        if not (marker.exists() and marker.read_text() == recipe):
            print(f"Making {folder}, which may take some minutes", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            make()
            marker.write_text(recipe)
    return folder


def micromamba(*arguments, **variables):
    assert shutil.which("micromamba"), "the envs tier needs micromamba on PATH"
    # One at a time, since they download the same packages into one cache.
    with exclusive("installer"):
        return run("micromamba", *arguments, env=installer_env() | variables).ok()


def create_conda(prefix, specs, **variables):
    micromamba("create", "-q", "-p", prefix, "-c", "conda-forge", *specs.split(), **variables)
    return prefix


def force_gcc14_into(prefix):
    """The solver refuses GCC 14 beside nvcc 12.6, so its packages go in by their addresses."""
    lines = micromamba("env", "export", "--explicit", "-p", get("gcc14")).output.splitlines()
    parts = r"/(gcc|gxx|binutils|ld_impl|sysroot|kernel-headers|libsanitizer|lib\w+-devel)[_-]"
    chosen = [line for line in lines if re.search(parts, line)]
    explicit = write(prefix / "gcc14.txt", "\n".join(["@EXPLICIT", *chosen]))
    micromamba("install", "-q", "-p", prefix, "-f", explicit)


def get(name):
    """The prefix of the named environment, created if it is missing or was left unfinished."""
    recipes = {**CONDA, **PIP}
    (relative,) = [path for path in recipes if name in path.split("/")]
    prefix, specs = HOME / relative, recipes[relative]

    def make():
        if relative in PIP:
            run(sys.executable, "-m", "venv", prefix).ok()
            options, env = ("-q", "--no-cache-dir"), {**os.environ, "PYTHONPATH": ""}
            run(prefix / "bin/pip", "install", *options, *specs.split(), env=env).ok()
        else:
            create_conda(prefix, specs)
        if name == "drifted":
            force_gcc14_into(prefix)

    return kept(name, prefix, specs, make)


def ccache():
    """Not on PATH, where it would serve every other test too."""
    if not shutil.which("micromamba"):
        import pytest  # .ci/run uses this module without it.

        pytest.skip("needs micromamba to fetch ccache")
    return str(get("ccache") / "bin/ccache")


@contextlib.contextmanager
def copy_of(name, label):
    """A venv that a test may install into. pip never rewrites a file, so hard links are safe."""
    prefix = HOME / "scratch" / label
    shutil.rmtree(prefix, ignore_errors=True)
    prefix.parent.mkdir(exist_ok=True)
    run("cp", "-al", get(name), prefix).ok()
    try:
        yield prefix
    finally:
        shutil.rmtree(prefix)


@contextlib.contextmanager
def scratch_conda(label, specs, **variables):
    """Beside the kept ones, so that its files are hard links into the same package cache."""
    prefix = HOME / "scratch" / label / "env"
    shutil.rmtree(prefix.parent, ignore_errors=True)
    try:
        yield create_conda(prefix, specs, **variables)
    finally:
        shutil.rmtree(prefix.parent, ignore_errors=True)


def debian_13_glibc():
    """The /usr of Debian 13's glibc 2.41, from this machine's own mirror. None on other systems."""
    folder = HOME / "glibc2.41"
    with exclusive("glibc2.41"):
        if (folder / ".complete").exists():
            return folder / "root/usr"
        sources = run("sh", "-c", "apt-get update --print-uris").output
        mirror = re.search(r"'(\S*/debian)/dists/", sources)
        if not mirror:
            return None
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "lists/partial").mkdir(parents=True)
        settings = {
            "Dir::Etc::SourceList": write(folder / "sources.list", f"deb {mirror[1]} trixie main"),
            "Dir::Etc::SourceParts": folder / "none",
            "Dir::State::Lists": folder / "lists",
            "Dir::Cache": folder,
        }
        apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
        run(*apt, "update").ok()
        run(*apt, "download", "libc6", "libc6-dev", cwd=folder).ok()
        for package in folder.glob("*.deb"):
            run("dpkg", "-x", package, folder / "root").ok()
        (folder / ".complete").touch()
    return folder / "root/usr"


def beside_cuda_13(project: Project):
    """As on a machine with CUDA 13 installed, whose toolkit comes first and fits few torches."""
    installer = os.path.dirname(shutil.which("micromamba") or "/usr/bin/micromamba")
    path = f"/usr/local/cuda/bin:/usr/bin:/bin:{installer}"
    project.env.update(CUDA_HOME="/usr/local/cuda", PATH=path)
    return project


def activate(project: Project, prefix):
    """Gives the project the variables of an activated shell, and no other hint."""
    script = micromamba("shell", "activate", "-s", "bash", "-p", prefix).output
    shell = run("bash", "-c", f"{{\n{script}\n}} >/dev/null 2>&1; env -0", env=project.env).ok()
    project.env = dict(item.split("=", 1) for item in shell.output.split("\0") if item)
    project.python, project.names_python = prefix / "bin/python", False
    return project


def hide(project: Project, compilers=False):
    """Runs the project's commands where the system has no CUDA, and optionally no compiler."""
    folders = {path.resolve() for path in Path("/usr/local").glob("cuda*") if path.is_dir()}
    mounts = [f"mount -t tmpfs none {folder}" for folder in folders]
    if compilers:
        names = re.compile(r"(.*-linux-gnu-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-\d+)?")
        found = {
            path.resolve() for path in Path("/usr/bin").iterdir() if names.fullmatch(path.name)
        }
        mounts += [f"mount --bind /dev/null {path}" for path in found]
    return mount(project, *mounts)


def mount(project: Project, *commands):
    """Runs the project's commands after these, in a mount namespace of their own."""
    script = " && ".join([*commands, 'exec "$@"'])
    project.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    return project


def replace_folders(project: Project, root, *names):
    """Shows the project's commands the files or folders under `root` in place of the machine's."""
    if run("unshare", "--map-root-user", "--mount", "true").status:
        import pytest  # .ci/run uses this module without it.

        pytest.skip("needs unshare to mock /proc")
    return mount(project, *(f"mount --bind {shlex.quote(str(root / n))} /{n}" for n in names))


def run_fix(command, **variables):
    """Runs a printed install command as its user would, answering yes."""
    env = installer_env() | {"CONDA_OVERRIDE_CUDA": ""} | variables
    with exclusive("installer"):
        return run("sh", "-c", command, env=env).ok()


if __name__ == "__main__":
    print(get(sys.argv[1]))
