"""A toolchain from conda-forge whose binaries run on glibc 2.28, and auditwheel's check of them."""

from __future__ import annotations

import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import _tools
from .._errors import BuildError
from .._provision.command import fetch
from .._runtime import cache

#: The newest that every supported nvcc takes, and the oldest that every supported torch does.
GCC = 11
#: The last libstdc++ that has only the symbols which manylinux_2_28 allows.
LIBSTDCXX = "7.5"
#: The starts of the libraries that torch or the GPU's driver brings.
NOT_BUNDLED = """
    torch. torch_cpu. torch_cuda torch_hip. torch_python. torch_global_deps. torch_nvshmem. c10.
    c10_ caffe2_nvrtc. shm. gomp iomp5. omp. cuda. nvidia-ml. nccl. cudart cublas cudnn cufft
    cufile cupti curand cusolver cusparse nvJitLink nvrtc nvshmem nvToolsExt amdhip64 MIOpen.
    rccl. hipblas hipfft hiprand hiprtc hipsolver hipsparse rocblas rocfft rocrand rocsolver
    rocsparse torch_xpu. sycl. ur_
"""


class Toolchain(NamedTuple):
    compiler: str
    link_flags: str


def _download(name: str, *packages: str) -> Path:
    return fetch({"name": name, "packages": list(packages), "unwanted": []}, sys.prefix)


def toolchain() -> Toolchain:
    machine = platform.machine()
    subdir = "linux-" + machine.replace("x86_64", "64")
    prefix = _download("manylinux", f"gxx_{subdir}={GCC}", f"sysroot_{subdir}=2.28")
    old = _download("libstdcxx", f"libstdcxx-ng={LIBSTDCXX}") / "lib" / "libstdc++.so.6"
    # As in Red Hat's toolsets, only what the old library lacks is linked into the binary. With all
    # of it there, a stream of the module's would meet the locale of torch's copy, and crash.
    script = cache.make_folder(prefix / "older") / "libstdc++.so"
    cache.write_whole(script, os.fsencode(f'INPUT("{old}" -l:libstdc++.a)\n'))
    flags = f"-L{script.parent}", "-Wl,--exclude-libs,libstdc++.a"
    return Toolchain(str(prefix / "bin" / f"{machine}-conda-linux-gnu-g++"), shlex.join(flags))


def repair(wheel: Path, folder: Path, prefixes: Sequence[Path]) -> Path:
    """It bundles other libraries, which it looks for in those environments too."""
    tag = f"manylinux_2_28_{platform.machine()}"
    options = (
        "--plat",
        tag,
        "--only-plat",
        *(f"--exclude=lib{name}*" for name in NOT_BUNDLED.split()),
    )
    paths = {
        "PATH": [os.path.dirname(_tools.find("patchelf"))],
        "AUDITWHEEL_LD_LIBRARY_PATH": [str(prefix / "lib") for prefix in prefixes],
    }
    environment = dict(os.environ)
    for name, folders in paths.items():
        environment[name] = os.pathsep.join(filter(None, [*folders, os.environ.get(name)]))
    command = [
        sys.executable,
        "-m",
        "auditwheel",
        "repair",
        *options,
        "-w",
        str(folder),
        str(wheel),
    ]
    done = subprocess.run(command, capture_output=True, env=environment)
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = re.sub(r'^.*?(?i:error): |"/[^"]*\.whl" ', "", last)
        raise BuildError(
            f"auditwheel refuses the wheel: {reason}\n"
            "Fix: take the libraries that it links from conda-forge, or pass --no-manylinux"
        )
    return next(folder.glob("*.whl"))
