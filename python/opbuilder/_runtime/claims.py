"""What a process can hold only one of: a file's code, a library's name, operators, SYCL kernels.

Opening a second would abort the process, or silently give the code of the first.
"""

import ctypes
import os
import sys
import warnings
from typing import Any


def held() -> dict[str, Any]:
    """Every loader has a copy of this code, so they meet in `sys`."""
    found: dict[str, Any] = vars(sys).setdefault("_opbuilder_held", {})
    return found


def is_open(file: str) -> bool:
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.GetModuleHandleW(file))
    try:
        ctypes.CDLL(file, mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def is_defined(registration: str) -> bool:
    """Asks torch, which also knows of libraries that were built without OpBuilder."""
    import torch

    macro, _, namespace = registration.rstrip(")").partition("(")
    try:
        if macro == "TORCH_LIBRARY":
            torch.library.Library(namespace, "DEF")
    except RuntimeError:
        return True
    return False


def share_kernels(label: str, kernels: dict[str, str]) -> dict[str, Any]:
    """Only a warning, since two modules may have one template's kernel among different others."""
    owners = {k: held().get(f"SYCL kernel {k}", (label, code)) for k, code in kernels.items()}
    if taken := [kernel for kernel, code in kernels.items() if owners[kernel][1] != code]:
        warnings.warn(
            f"{label} and {owners[taken[0]][0]} both have a SYCL kernel named {taken[0]}, and both "
            "will run the one that was loaded first.\nFix: unless they are the same, rename one, "
            "or put it in a namespace",
            RuntimeWarning,
            stacklevel=2,
        )
    return {f"SYCL kernel {kernel}": owner for kernel, owner in owners.items()}


def check_claims(name: str, path: str, claims: dict[str, Any]) -> dict[str, Any]:
    """Returns what to add to held() once `path` is open. `claims` is from list_claims.cmake."""
    if not os.path.exists(path):
        return {}  # Opening it will say so.
    needs_asan = claims.get("asan") and "link_order" not in os.environ.get("ASAN_OPTIONS", "")
    if needs_asan and not hasattr(ctypes.CDLL(None), "__asan_init"):
        # Opening it would end the process.
        raise ImportError(
            f"{name} was built with AddressSanitizer, whose library must be loaded before all "
            "others.\nFix: start Python with: OPBUILDER_SANITIZE=ON opbuilder run -- python",
            name=name,
            path=path,
        )
    status = os.stat(path)
    content = [status.st_ino, status.st_size, status.st_mtime_ns]
    wanted: dict[str, Any] = {f"build of {os.path.realpath(path)}": content}
    wanted.update({library["label"]: library["content"] for library in claims["libraries"]})
    kernels = dict(entry.split("=") for entry in claims.get("kernels", ()))
    wanted.update({f"SYCL kernel {k} of {claims['label']}": code for k, code in kernels.items()})
    clashes = [what for what, new in wanted.items() if held().get(what, new) != new]
    for part in [{**claims, "file": path}, *claims["libraries"]]:
        if part["registers"] and not is_open(part["file"]):
            for registration in part["registers"]:
                what = f"{registration} for {part['label']}"
                if what in held() or is_defined(registration):
                    clashes.append(registration)
                wanted[what] = True
    if clashes:
        raise ImportError(
            f"{name} cannot be loaded: this process has loaded another {clashes[0]}, and cannot "
            "replace it.\nFix: restart Python, and load only one of the two",
            name=name,
            path=path,
        )
    return wanted | share_kernels(claims["label"], kernels)
