"""The one rule for whether a binary fits a torch, in loaders, prebuilt ops and `explain`."""

import pytest
from opbuilder._runtime import fit

BUILT = {"torch": "2.5.1+cu124", "cxx11_abi": 1, "stable_abi": "", "runtime": "cuda"}
CUDA, HIP = {"runtime_version": "12.4"}, {"runtime": "hip", "runtime_version": "6.2"}
STABLE = {"torch": "2.11.0", "stable_abi": "2.10"}


@pytest.mark.parametrize(
    ("built", "torch", "misfit"),
    [
        ({}, {"version": "2.5.1+cpu", "cuda": None}, ()),
        ({}, {"version": "2.5.0"}, ("torch 2.5.1", "torch 2.5.0")),
        ({}, {"cxx11_abi": False}, ("torch 2.5.1", "torch 2.5.1 with the old C++ ABI")),
        (CUDA, {"cuda": "12.1"}, ()),
        (CUDA, {"cuda": "11.8"}, ("torch 2.5.1 for CUDA 12", "torch 2.5.1 for CUDA 11")),
        (CUDA, {"cuda": None}, ("torch 2.5.1 for CUDA 12", "torch 2.5.1 without CUDA")),
        (HIP, {"cuda": None, "hip": "6.1.40091-a8dbc0c19"}, ()),
        (HIP, {"cuda": "6.5"}, ("torch 2.5.1 for HIP 6", "torch 2.5.1 without HIP")),
        (STABLE, {"version": "2.10.0a0+git", "cxx11_abi": False}, ()),
        (STABLE, {"version": "2.9.1"}, ("torch 2.10 or later", "torch 2.9.1")),
    ],
)
def test_what_fits(built, torch, misfit):
    here = {"version": "2.5.1", "cxx11_abi": True, "cuda": "12.4", "hip": None}
    assert fit.torch_misfit({**BUILT, "runtime_version": "", **built}, here | torch) == misfit
