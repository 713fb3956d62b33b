"""What a wheel says of the torches that it fits."""

import pytest
from opbuilder._wheel import labels
from packaging.requirements import Requirement

RELEASES = [
    "2.1.2",
    "2.5.0",
    "2.5.1",
    "2.6.0",
    "2.9.0",
    "2.9.1",
    "2.10.0",
    "2.11.0",
    "2.11.1",
    "3.0",
]


def fit(torch, stable="", cuda="", abi=1):
    facts = {"torch": torch, "stable_abi": stable, "cxx11_abi": abi}
    return {**facts, "runtime": "cuda", "runtime_version": cuda}


@pytest.mark.parametrize(
    ("fits", "admitted"),
    [
        ([fit("2.5.1+cu126")], "2.5.1"),
        ([fit("2.9.0+cpu"), fit("2.9.0+cu130")], "2.9.0"),
        ([fit("2.11.1"), fit("2.5.0"), fit("2.9.1")], "2.5.0 2.9.1 2.11.1"),
        ([fit("2.9.0"), fit("2.9.1")], "2.9.0 2.9.1"),
        ([fit("2.11.0", "2.10")], "2.10.0 2.11.0 2.11.1 3.0"),
        ([fit("2.5.1"), fit("2.11.0", "2.11"), fit("2.11.1")], "2.5.1 2.11.0 2.11.1 3.0"),
    ],
)
def test_the_requirement_admits_those_torches_alone(fits, admitted):
    specifier = Requirement(labels.requirement([[one] for one in fits])).specifier
    assert [v for v in RELEASES if specifier.contains(f"{v}+cu126")] == admitted.split()


@pytest.mark.parametrize(
    ("fits", "label"),
    [
        ([fit("2.11.0+cu130"), fit("2.11.0+cu130", cuda="13.0")], "torch2.11.0.cu13"),
        ([fit("2.1.2+cpu", abi=0)], "torch2.1.2.oldabi"),
        ([fit("2.12.0.dev20260101+cu130")], "torch2.12.0.dev20260101"),
        ([fit("2.11.0", "2.10", "12.8")], "cu12"),
        ([fit("2.11.0", "2.10")], ""),
    ],
)
def test_the_label(fits, label):
    assert labels.label(fits) == label
