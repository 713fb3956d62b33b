"""Passes a file descriptor to another process of the same user, with no name in any file system."""

from __future__ import annotations

import contextlib
import os
import secrets
import socket
import struct
import sys

NEEDS_LINUX = "ranks can share memory only on Linux"


def _is_ours(connection: socket.socket) -> bool:
    if sys.platform == "win32":
        raise OSError(NEEDS_LINUX)
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


def reach() -> str:
    """Equal for processes that can reach each other this way."""
    if sys.platform == "win32":
        raise OSError(NEEDS_LINUX)
    with open("/proc/sys/kernel/random/boot_id") as file:
        boot = file.read().strip()
    return f"{boot} {os.readlink('/proc/self/ns/net')} {os.geteuid()}"


def send(name: str, descriptor: int, timeout: float) -> None:
    """Does not wait for the receiver to take it."""
    if sys.platform == "win32":
        raise OSError(NEEDS_LINUX)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(f"\0{name}")
        if not _is_ours(connection):
            raise PermissionError("another user listens in place of a rank")
        socket.send_fds(connection, [b"."], [descriptor])


class Receiver(contextlib.AbstractContextManager["Receiver"]):
    name: str
    _listener: socket.socket

    def __init__(self) -> None:
        if sys.platform == "win32":
            raise OSError(NEEDS_LINUX)
        self.name = f"opbuilder-{secrets.token_hex(16)}"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"\0{self.name}")
        self._listener.listen()
        self._listener.setblocking(False)

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    def take(self) -> int:
        """The descriptor, which must have been sent by now."""
        if sys.platform == "win32":
            raise OSError(NEEDS_LINUX)
        while True:
            try:
                connection, _ = self._listener.accept()
            except BlockingIOError:
                raise ConnectionError("the shared memory was not handed over") from None
            with connection, contextlib.suppress(BlockingIOError):
                connection.setblocking(False)
                # Anyone on the host can connect.
                if _is_ours(connection):
                    for descriptor in socket.recv_fds(connection, 1, 1)[1]:
                        os.set_inheritable(descriptor, False)
                        return descriptor
