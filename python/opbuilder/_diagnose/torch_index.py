"""opbuilder torch-index: the PyTorch wheel index that matches the CUDA toolkit."""

from __future__ import annotations

import http.client
import os
import re
import threading
import urllib.error
import urllib.parse
import urllib.request

from .. import _addresses
from .._progress import say
from . import environment

BASE_URL = "https://download.pytorch.org/whl"
DEFAULT = "13.0"
PROBE_SECONDS = 10
#: The CUDA releases that PyTorch has an index for, with a torch 2.1 or later.
RELEASED = "11.8 12.1 12.4 12.6 12.8 12.9 13.0 13.2 13.4 13.5"

Release = tuple[int, int]


def _release(version: str) -> Release:
    match = re.fullmatch(r"\s*[Vv]?(\d{1,2})\.(\d)(\.\d+)*\s*", version, re.ASCII)
    if not match:
        raise ValueError(f"{version!r} is no CUDA version. Write one such as 12.8 or 12.8.1.")
    return int(match[1]), int(match[2])


def _tag(release: Release) -> str:
    return f"cu{release[0]}{release[1]}"


def _fitting(wanted: Release, probe: bool) -> list[Release]:
    """The best first. An earlier release runs on any driver that `wanted` does."""
    known = [_release(version) for version in RELEASED.split()]
    if probe and wanted > max(known):
        known.append(wanted)
    fitting = [release for release in known if release[0] == wanted[0]]
    if not fitting:
        fix = "name a later CUDA version" if wanted < max(known) else "add --probe, to ask for one"
        raise ValueError(f"no index of PyTorch's is known for CUDA {wanted[0]}.\nFix: {fix}")
    return sorted(fitting, key=lambda release: (release > wanted, abs(release[1] - wanted[1])))


def _version(python: str | None) -> tuple[str, str]:
    """The toolkit's version, and a sentence on where it came from."""
    toolkit = environment.describe(python, "toolkit")["toolkit"] or {}
    if version := toolkit.get("version"):
        return version, f"CUDA {version} is in {toolkit['root']} (from {toolkit['found_through']})"
    # NVIDIA's containers set it, also those with no nvcc.
    if version := os.environ.get("CUDA_VERSION", "").strip():
        return version, f"no toolkit was found, and CUDA_VERSION is {version}"
    return DEFAULT, f"no toolkit was found, so this is the default, CUDA {DEFAULT}"


def _opener(base: _addresses.Address) -> urllib.request.OpenerDirector:
    """It sends the login to that server alone, wherever a redirect leads."""
    logins = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if base.login:
        server = urllib.parse.urljoin(base.url, "/")
        logins.add_password(None, server, *base.login, is_authenticated=True)
    return urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(logins))


def _has_torch(base: _addresses.Address, name: str) -> bool:
    """Raises when the server cannot tell, since that is no reason to install a nightly."""
    index = f"{base.url}/{name}"
    outcome: list[bool | Exception] = []

    def ask() -> None:
        try:
            _opener(base).open(f"{index}/torch/", timeout=2 * PROBE_SECONDS).close()
            outcome.append(True)
        except urllib.error.HTTPError as error:
            # A storage bucket answers 403 for what it does not hold.
            outcome.append(False if error.code in (403, 404, 410) else error)
        except (OSError, ValueError, http.client.HTTPException) as error:
            outcome.append(error)

    # A socket's timeout covers neither the name lookup nor a reply that trickles.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PROBE_SECONDS)
    answer = outcome[0] if outcome else TimeoutError(f"no answer in {PROBE_SECONDS} s")
    if isinstance(answer, Exception):
        reason = _addresses.hide_secrets(str(answer).strip())[:200]
        if isinstance(answer, urllib.error.HTTPError) and answer.code == 401:
            reason += "\nFix: put the right USER:PASSWORD@ before the host in --base-url"
        raise OSError(f"could not ask {index}: {reason}")
    return answer


def _first_with_torch(base: _addresses.Address, fitting: list[Release], wanted: Release) -> str:
    names = [_tag(release) for release in fitting]
    if fitting[0] == wanted:
        names.insert(1, f"nightly/{names[0]}")
    for name in names:
        if _has_torch(base, name):
            return name
    raise ValueError(
        f"in {base.url}, neither {' nor '.join(names)} has a torch.\n"
        "Fix: check --base-url and its login, or name another CUDA version"
    )


def run(version: str, python: str | None, base_url: str | None, probe: bool) -> int:
    base = _addresses.parse((base_url or BASE_URL).strip().rstrip("/"), "--base-url")
    if not re.fullmatch(r"(?i)https?://[^\s?#]+", base.url):
        raise ValueError("--base-url is no http or https address of a folder")
    if not version.strip():
        version, origin = _version(python)
        say(origin)
    wanted = _release(version)
    fitting = _fitting(wanted, probe)
    name = _first_with_torch(base, fitting, wanted) if probe else _tag(fitting[0])
    if name.startswith("nightly"):
        say(f"{_tag(wanted)} has no torch, so this is the nightly index")
    elif name != _tag(wanted):
        say(f"no torch is known for {_tag(wanted)}, so this is the nearest index that fits")
    # What is printed ends up in logs and in other commands' lines.
    index = _addresses.hide_secrets(f"{base.url}/{name}")
    if base.login or index != f"{base.url}/{name}":
        say("the login is left out. pip and uv take it from ~/.netrc or a keyring")
    print(index)
    return 0
