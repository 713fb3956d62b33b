"""Stand-ins for a torch for Intel's GPUs and its tools, and the real parts that can be had."""

import os
import shlex
import shutil

from support import environments, mocks
from support.project import run, write

RUNTIME = "intel-sycl-rt==2025.3.2 intel-opencl-rt==2025.3.2"
ARCHITECTURES = "pvc bmg dg2 arl-h"

# What the example's host code needs of c10_xpu. With no GPU, nothing calls it.
STREAMS = """
#include <cstdlib>
namespace c10::xpu {
struct XPUStream { void queue() const; };
void XPUStream::queue() const { std::abort(); }
XPUStream getCurrentXPUStream(signed char) { std::abort(); }
}
"""


def _append(path, text):
    """In a new file, since the old one may be a hard link into another environment."""
    old = path.read_text()
    path.unlink()
    path.write_text(f"{old}\n{text}\n")


def pose_as_xpu(torch, libsycl, release):
    """Gives the torch in that folder the facts of a build for XPU."""
    mocks.library(torch / "lib/libc10_xpu.so", STREAMS)
    origin = f"-Wl,-rpath,$ORIGIN/{os.path.relpath(libsycl.parent, torch / 'lib')}"
    mocks.library(torch / "lib/libtorch_xpu.so", "", libsycl, origin)
    _append(torch / "version.py", f"cuda = None\nxpu = {release!r}")
    _append(
        torch / "__init__.py",
        "ctypes.CDLL(__path__[0] + '/lib/libtorch_xpu.so')\n"
        f"_C._xpu_getArchFlags = lambda: {ARCHITECTURES!r}",
    )


def real_torch():
    """A real torch beside Intel's real runtime wheels, posing as a build for XPU."""
    prefix, base = environments.HOME / "venvs/xpu", environments.get("newest")

    def make():
        run("cp", "-al", base, prefix).ok()
        (prefix / ".complete").unlink()
        # Its own, or another copy of `base` would look to a running build like a change of Python.
        python = prefix / "bin/python"
        target = python.readlink()
        python.unlink()
        python.symlink_to(target)
        pip = python, "-m", "pip", "install", "-q", "--no-cache-dir"
        run(*pip, *RUNTIME.split(), env={**os.environ, "PYTHONPATH": ""}).ok()
        (torch,) = prefix.glob("lib/python*/site-packages/torch")
        pose_as_xpu(torch, prefix / "lib/libsycl.so.8", "20250302")
        write(torch / "include/c10/xpu/impl/xpu_cmake_macros.h", "")
        # In place of the GPU's driver, which would register itself in /etc/OpenCL.
        driver = str(prefix / "lib/libintelocl.so")
        _append(torch / "__init__.py", f"os.environ['OCL_ICD_FILENAMES'] = {driver!r}")

    recipe = f"{(base / '.complete').read_text()} {RUNTIME} {ARCHITECTURES} {STREAMS}"
    return environments.kept("xpu", prefix, recipe, make) / "bin/python"


def real_ocloc():
    """A folder with ocloc: the machine's, or else that of its distribution, unpacked."""
    if installed := shutil.which("ocloc"):
        return os.path.dirname(installed)
    folder = environments.HOME / "ocloc"

    def make():
        (folder / "partial").mkdir(parents=True)
        options = f"-oDir::Cache::archives={folder}", "-oDebug::NoLocking=1", "-qqy"
        package = "intel-ocloc" if run("apt-cache", "show", "intel-ocloc").status == 0 else ""
        fetch = "install", "--download-only", "--no-install-recommends"
        run("apt-get", *options, *fetch, package or "intel-opencl-icd").ok()
        for archive in folder.glob("*.deb"):
            run("dpkg", "-x", archive, folder / "root").ok()
        usr = shlex.quote(str(folder / "root/usr"))
        libraries = f"LD_LIBRARY_PATH={usr}/lib:{usr}/lib/x86_64-linux-gnu"
        write(folder / "bin/ocloc", f'#!/bin/sh\n{libraries} exec {usr}/bin/ocloc "$@"', True)

    return environments.kept("ocloc", folder, "ocloc", make) / "bin"


def headers(root, major, date):
    text = f"#define __SYCL_COMPILER_VERSION {date}\n#define __LIBSYCL_MAJOR_VERSION {major}\n"
    write(root / "include/sycl/version.hpp", text)
    write(
        root / "include/sycl/sycl.hpp",
        """
        #include "version.hpp"
        namespace sycl {
        inline float sin(float x) { return x; }
        struct queue { template <class Name, class F> void single_task(F f) { f(); } };
        }
        """,
    )


def mock_torch(environment, release="20250201", with_headers=True):
    """With libsycl.so.8 where Intel's wheel puts it."""
    environment.add_torch("2.9.0+xpu")
    pose_as_xpu(environment.torch, mocks.library(environment.prefix / "lib/libsycl.so.8"), release)
    if with_headers:
        headers(environment.prefix, 8, release)
    return environment.python


def mock_icpx(root, version="2025.2.0", major=8):
    """It logs its arguments beside itself, and compiles only the host code."""
    year, minor, _ = version.split(".")
    headers(root, major, f"{year}{minor:0>2}00")
    return write(
        root / "bin/icpx",
        f"""
        #!/bin/bash
        if [ "$1" = --version ]; then
          echo "Intel(R) oneAPI DPC++/C++ Compiler {version} ({version}.1)"
          echo 'InstalledDir: {root}/bin/compiler'
          exit
        fi
        printf '%s\\n' "$@" >> "$0.log"
        source=${{@: -3:1}}
        for word; do
          case $before in -MF) echo "object: ${{source// /\\\\ }}" > "$word" ;; esac
          case $word in -fsycl-host-compiler=*) host=${{word#*=}} ;; esac
          case $word in '-device '*) exec ocloc $word ;; esac
          before=$word
        done
        exec "$host" -isystem '{root}/include' "${{@: -6}}"
        """,
        executable=True,
    )


def mock_ocloc(folder, *known):
    script = f"""
        #!/bin/sh
        case "$*" in
          '-device {"'|'-device ".join(known)}') ;;
          'compile --help') echo '<device_type> can be: {", ".join(known)}, version' ;;
          *) echo 'Could not determine device target'; exit 223 ;;
        esac
        """
    return write(folder / "ocloc", script, executable=True)
