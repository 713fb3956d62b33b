"""usage: install.py FOLDER COMMAND...

Runs an installer that fills FOLDER, and says how far that has grown whenever it is silent. Pip has
no progress bar under CMake, and prints nothing while it unpacks gigabytes.
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time

QUIET_SECONDS = 10.0


def megabytes(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total // 10**6


def install(folder: str, command: list[str], quiet_seconds: float = QUIET_SECONDS) -> int:
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    lines: queue.Queue[bytes] = queue.Queue()

    def read() -> None:
        for line in process.stdout:
            lines.put(line)
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    start = time.monotonic()
    while True:
        try:
            line = lines.get(timeout=quiet_seconds)
        except queue.Empty:
            seconds = time.monotonic() - start
            line = f"Still working: {megabytes(folder)} MB installed ({seconds:.0f} s)\n".encode()
        if not line:
            return process.wait()
        sys.stdout.buffer.write(line)
        sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(install(sys.argv[1], sys.argv[2:]))
