"""Addresses that may hold a login or a token, which nothing that we print or store may repeat."""

from __future__ import annotations

import re
import urllib.parse
from typing import NamedTuple

# A typo, or an address that was taken for a path, has one slash.
_ADDRESS = re.compile(r"(?:(?<=://)|(?<=http:/)(?!/)|(?<=https:/)(?!/))\S+")
# A login, one of conda's tokens, and the values of a query.
_SECRET = re.compile(r"^\S*(?=@)|(?<=/t/)[^/]+|(?<=\?)[^'\")]+")


class Address(NamedTuple):
    #: Without the login.
    url: str
    login: tuple[str, str] | None

    @property
    def whole(self) -> str:
        """With the login, percent-encoded."""
        if not self.login:
            return self.url
        login = ":".join(urllib.parse.quote(part, safe="") for part in self.login)
        return self.url.replace("://", f"://{login}@", 1)


def parse(text: str, what: str) -> Address:
    """Its errors do not quote `text`, since nothing tells where the password of a bad one ends."""
    try:
        parts = urllib.parse.urlsplit(text.strip())
        _ = parts.port
    except ValueError:
        parts = None
    if not parts or ("@" in parts.path + parts.query + parts.fragment and _has_colon(parts)):
        raise ValueError(
            f"{what} is no valid address.\n"
            "Fix: start it with https://, and write / ? # in a password as %2F %3F %23"
        )
    if parts.username is None:
        return Address(text.strip(), None)
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return Address(
        url, (urllib.parse.unquote(parts.username), urllib.parse.unquote(parts.password or ""))
    )


def _has_colon(parts: urllib.parse.SplitResult) -> bool:
    """Before the path. With no //, the user's name has been taken for a scheme."""
    return ":" in parts.netloc or (not parts.netloc and parts.scheme not in ("", "file"))


def hide_secrets(text: str) -> str:
    """For every address in a message."""
    return _ADDRESS.sub(lambda address: _SECRET.sub("***", address[0]), text)
