"""opbuilder torch-index: the PyTorch wheel index that matches the CUDA toolkit."""

from __future__ import annotations

import http.client
import os
import re
import sys
import threading
import urllib.error
import urllib.request

from . import survey

BASE_URL = "https://download.pytorch.org/whl"
DEFAULT = "13.0"
PROBE_SECONDS = 10


def _tag(version: str) -> str:
    match = re.fullmatch(r"\s*[Vv]?(\d{1,2})\.(\d)(\.\d+)*\s*", version, re.ASCII)
    if not match:
        raise ValueError(f"{version!r} is no CUDA version. Write one such as 12.8 or 12.8.1.")
    return f"cu{int(match[1])}{match[2]}"


def _version(python: str | None) -> tuple[str, str]:
    """The toolkit's version, and a sentence on where it came from."""
    toolkit = survey.take(python, "toolkit")["toolkit"] or {}
    if version := toolkit.get("version"):
        return version, f"CUDA {version} is in {toolkit['root']} (from {toolkit['found_through']})"
    # NVIDIA's containers set it, also those with no nvcc.
    if version := os.environ.get("CUDA_VERSION", "").strip():
        return version, f"no toolkit was found, and CUDA_VERSION is {version}"
    return DEFAULT, f"no toolkit was found, so this is the default, CUDA {DEFAULT}"


def _has_torch(index: str) -> bool:
    """Raises when the server cannot tell, since that is no reason to install a nightly."""
    outcome: list[bool | Exception] = []

    def ask() -> None:
        try:
            urllib.request.urlopen(f"{index}/torch/", timeout=2 * PROBE_SECONDS).close()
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
        raise OSError(f"could not ask {index}: {str(answer).strip()[:200]}")
    return answer


def run(version: str, python: str | None, base_url: str | None, probe: bool) -> int:
    base = (base_url or BASE_URL).rstrip("/")
    if not re.fullmatch(r"https?://\S+", base):
        raise ValueError(f"--base-url {base!r} is no http or https address")
    if not version.strip():
        version, origin = _version(python)
        print(f"opbuilder: {origin}", file=sys.stderr)
    index = f"{base}/{_tag(version)}"
    if probe and not _has_torch(index):
        stable, index = index, f"{base}/nightly/{_tag(version)}"
        if not _has_torch(index):
            raise ValueError(
                f"neither {stable} nor {index} has a torch.\n"
                "Fix: name another CUDA version with the same major number, which also fits"
            )
        print(f"opbuilder: {stable} has no torch, so this is the nightly index", file=sys.stderr)
    print(index)
    return 0
