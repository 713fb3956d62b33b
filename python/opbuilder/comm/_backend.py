"""Registers and sets up the torch.distributed backend "opbuilder", which is kernels/c10d."""

from __future__ import annotations

import atexit
import functools
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from . import _handover
from ._carriers import backend_in, carrier
from ._gpus import Gpus
from ._kernels import BACKEND, BACKEND_NAME
from ._places import Places, island_of
from ._rendezvous import RankFailedError, Rendezvous


def register() -> None:
    """Builds nothing. Torch also calls it, through the package's entry point."""
    if dist.is_available() and not hasattr(dist.Backend, BACKEND_NAME.upper()):
        devices = ["cpu", "cuda"]
        dist.Backend.register_backend(BACKEND_NAME, _create, extended_api=True, devices=devices)


def timeout_of(group: dist.ProcessGroup, device: torch.device) -> float:
    """The group's limit on a wait, in seconds."""
    backend = backend_in(group, device)
    if backend.name() == BACKEND_NAME:
        return float(BACKEND.module.timeout_of(carrier(backend)))
    options = getattr(backend, "options", None)
    return float(getattr(options, "_timeout", dist.constants.default_pg_timeout).total_seconds())


def gpu_route_of(group: dist.ProcessGroup, device: torch.device) -> tuple[int, int] | None:
    """The handle of our backend's communicator, and the most bytes that it sums. All ranks ask."""
    backend = backend_in(group, device)
    if backend.name() != BACKEND_NAME:
        return None
    return BACKEND.module.gpu_route_of(carrier(backend), device)  # type: ignore[no-any-return]


@functools.cache
def _load() -> None:
    atexit.register(BACKEND.module.drain)


def _create(group: Any, nccl_options: Any) -> Any:
    meeting = Rendezvous(
        group.store, group.group_rank, group.group_size, group.timeout.total_seconds()
    )
    try:
        # Together, so that the others learn the cause.
        meeting.gather(_load)
    except RankFailedError as error:
        raise error.__cause__ or error from None
    kernels = BACKEND.module
    with _handover.Receiver() as receiver:
        places = Places(meeting, receiver, f"interface {kernels.interface}")
        hosts = places.islands(kernels.max_ranks)
        shares = len(hosts) < meeting.size
        collectives = places.attach(hosts, kernels, kernels.Collectives) if shares else None
    gloo = _gloo(meeting, "all", list(range(meeting.size)))
    if collectives and len(hosts) > 1:
        _reach_other_hosts(meeting, collectives, hosts)
    meeting.finish()
    gpus = Gpus(meeting, gloo, group, nccl_options)
    kernels.create(made := carrier(), carrier(gloo), gpus, collectives, meeting.timeout)
    return backend_in(made)


def _gloo(meeting: Rendezvous, name: str, ranks: list[int]) -> Any:
    store, limit = dist.PrefixStore(name, meeting.store), timedelta(seconds=meeting.timeout)
    rank = ranks.index(meeting.rank)
    return meeting.bounded(lambda: dist.ProcessGroupGloo(store, rank, len(ranks), limit))


def _reach_other_hosts(meeting: Rendezvous, collectives: Any, hosts: list[range]) -> None:
    """Lane n joins the nth rank of every host."""
    sizes = {len(host) for host in hosts}
    lanes, lane = min(sizes), island_of(meeting.rank, hosts).index(meeting.rank)
    ranks = [host[min(lane, lanes - 1)] for host in hosts]
    gloo = carrier(_gloo(meeting, f"lane {lane}", ranks)) if lane < lanes else None
    collectives.reach(lanes, len(sizes) == 1, ranks, gloo)
