"""Exchanges at set-up and after a fault. They use the group's store, where an absent rank shows."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures import TimeoutError as FutureTimeoutError
from datetime import timedelta
from typing import Any, TypeVar

import torch.distributed as dist

T = TypeVar("T")

# How long a store may take over a request, after the ranks' own time is up.
GRACE = 2.0


def time_until(deadline: float) -> timedelta:
    # To torch, zero means no limit.
    return timedelta(seconds=max(deadline - time.monotonic(), 0.005))


def silence(ranks: list[int], seconds: float) -> str:
    return ", ".join(f"rank {rank}" for rank in ranks) + f" did not answer within {seconds:g} s"


class RankFailedError(RuntimeError):
    """A step of the set-up failed, and every rank knows."""


class Rendezvous:
    def __init__(self, store: dist.Store, rank: int, size: int, timeout: float) -> None:
        self.rank, self.size, self.timeout = rank, size, timeout
        number = self.bounded(lambda: store.add(f"opbuilder/communicators/{rank}", 1))
        self.store = dist.PrefixStore(f"opbuilder/{number}", store)
        self._round = 0

    def bounded(self, request: Callable[[], T], seconds: float | None = None) -> T:
        """A store that lives in a stopped process blocks whatever limit it is given."""
        future: Future[T] = Future()

        def work() -> None:
            try:
                future.set_result(request())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            return future.result((self.timeout if seconds is None else seconds) + GRACE)
        except FutureTimeoutError:
            raise RuntimeError(
                f"the group's store did not answer within {self.timeout:g} s. "
                "Without torchrun, it lives in rank 0"
            ) from None

    def gather(self, step: Callable[[], Any]) -> list[Any]:
        """Takes the step on every rank, and gives their results. If it fails on one, all raise."""
        cause = None
        try:
            report = {"result": step()}
        except Exception as error:
            cause, report = error, {"error": str(error)}
        reports = self._exchange(report, range(self.size))
        for rank, report in enumerate(reports):
            if "error" in report:
                self.finish()
                message = f"rank {rank} could not set up the communicator: {report['error']}"
                raise RankFailedError(message) from cause
        return [report["result"] for report in reports]

    def finish(self) -> None:
        """Keeps rank 0, with whom the store may end, until the others have read it."""
        self._exchange(None, range(self.size if self.rank == 0 else 0))

    def give_up(self, suspects: list[int], patience: float) -> list[int]:
        """Leaves word for the others, and gives the suspects less those who only gave up too."""
        deadline = time.monotonic() + patience

        def request() -> list[int]:
            self.store.set(f"gave up/{self.rank}", "1")
            while True:
                left = [rank for rank in suspects if not self._is_set(f"gave up/{rank}")]
                if len(left) <= 1 or time.monotonic() >= deadline:
                    return left
                time.sleep(0.05)

        try:
            return self.bounded(request, patience) or suspects
        except RuntimeError:
            # The store may have lived in one of them.
            return suspects

    def _exchange(self, value: Any, ranks: range) -> list[Any]:
        self._round += 1
        prefix = f"{self._round}/"
        deadline = time.monotonic() + self.timeout

        def request() -> list[Any]:
            self.store.set(f"{prefix}{self.rank}", json.dumps(value))
            absent = [rank for rank in ranks if not self._arrives(f"{prefix}{rank}", deadline)]
            if absent:
                raise RuntimeError(silence(absent, self.timeout))
            return [json.loads(self.store.get(f"{prefix}{rank}")) for rank in ranks]

        return self.bounded(request)

    def _is_set(self, key: str) -> bool:
        # Even the shortest wait takes a FileStore a second, and torch 2.1 has no check().
        return self.store.compare_set(key, "?", "?") not in (b"", b"?")

    def _arrives(self, key: str, deadline: float) -> bool:
        if time.monotonic() >= deadline:
            return self._is_set(key)
        try:
            self.store.wait([key], time_until(deadline))
        except RuntimeError as error:
            if time.monotonic() < deadline - 0.1:
                raise RuntimeError(
                    f"the group's store is gone. Without torchrun, it lives in rank 0: {error}"
                ) from None
            return False
        return True
