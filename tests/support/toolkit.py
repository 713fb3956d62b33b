"""This machine's CUDA toolkit, found without OpBuilder so that a broken search fails its tests.

Run as a module, it installs CUDA 13.0 at the given path, unless a toolkit is there.
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from support import environments
from support.project import run

WHEELS = (
    "cuda-toolkit[nvcc,crt,nvvm,cccl,cudart,culibos,cublas,cufft,curand,cusolver,cusparse,cupti,"
    "nvjitlink,nvrtc,nvtx,profiler]==13.0.2"
)


def find():
    """The root and release of a toolkit outside conda, which lends its libraries to no mock."""
    roots = [os.environ.get("CUDA_HOME"), "/usr/local/cuda"]
    if nvcc := shutil.which("nvcc"):
        roots.insert(1, Path(nvcc).resolve().parents[1])
    for root in (Path(root).resolve() for root in roots if root):
        parts = "bin/nvcc", "include/cuda_runtime.h"
        if all((root / part).exists() for part in parts) and not (root / "conda-meta").exists():
            version = run(root / "bin/nvcc", "--version").ok().output
            return str(root), re.search(r"release (\d+\.\d+)", version)[1]
    return None


def install(link):
    """NVIDIA's wheels, laid out as its installer would. Only conda has the driver's stub."""
    link.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=link.parent) as scratch:
        pip = sys.executable, "-m", "pip", "install", "-q", "--no-cache-dir"
        run(*pip, "--target", scratch, WHEELS).ok()
        root = Path(scratch, "nvidia/cu13")
        for library in list(root.glob("lib/*.so.*")):
            if not (name := library.with_name(library.name.split(".so.")[0] + ".so")).exists():
                name.symlink_to(library.name)
        target = root / "targets/x86_64-linux"
        target.mkdir(parents=True)
        for name in ("include", "lib"):
            (target / name).symlink_to(f"../../{name}")
        (root / "lib64").symlink_to("lib")
        stub = "cuda-driver-dev=13.0"
        with environments.scratch_conda("stub", stub, CONDA_OVERRIDE_CUDA="13.0") as prefix:
            shutil.copytree(prefix / "targets/x86_64-linux/lib/stubs", root / "lib/stubs")
        link.symlink_to(root.rename(link.with_name(f"{link.name}-13.0")))


if __name__ == "__main__":
    if not Path(sys.argv[1], "bin/nvcc").exists():
        install(Path(sys.argv[1]))
