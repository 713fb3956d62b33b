"""Stands in for numpy.distutils, with the parts that an extension's setup.py uses."""

from __future__ import annotations

import ctypes.util
import os
import sys
from types import ModuleType

import setuptools

BLAS = ("openblas", "mkl_rt", "blas")
LIBRARIES = {"mkl": ("mkl_rt",), "blas_opt": BLAS, "lapack_opt": (*BLAS[:2], "lapack")}


def get_info(name: str, notfound_action: int = 0) -> dict[str, list[str]]:
    own = os.path.join(sys.prefix, "lib")
    for library in LIBRARIES.get(name, (name,)):
        if os.path.exists(os.path.join(own, f"lib{library}.so")):
            return {"libraries": [library], "library_dirs": [own], "include_dirs": []}
        if ctypes.util.find_library(library):
            return {"libraries": [library], "library_dirs": [], "include_dirs": []}
    return {}


def get_numpy_include_dirs() -> list[str]:
    return [sys.modules["numpy"].get_include()]


for _name, _members in {
    "core": {"setup": setuptools.setup, "Extension": setuptools.Extension},
    "extension": {"Extension": setuptools.Extension},
    "misc_util": {"get_numpy_include_dirs": get_numpy_include_dirs},
    "system_info": {"get_info": get_info},
}.items():
    _module = globals()[_name] = sys.modules[f"{__name__}.{_name}"] = ModuleType(_name)
    vars(_module).update(_members)
