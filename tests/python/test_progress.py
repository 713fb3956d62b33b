"""That a long step says what it is doing. A step here goes on until it has been reported."""

import sys

import pytest
from opbuilder import _progress
from opbuilder._install import progress
from opbuilder._install.log import Log
from support import install
from support.project import write

#: Prints its second argument, and ends once the file in its first is there.
WAITS = """
import os, sys, time
print(sys.argv[2], flush=True)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
sys.exit(3)
"""


@pytest.mark.parametrize("is_terminal", [False, True])
def test_pips_download_is_shown_without_its_password(folder, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN", {True: 0.0, False: 0.0})
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("COLUMNS", "60")
    log, seen = Log(folder, False), []
    line = "Collecting a\n  Downloading https://me:s3cret@example.org/" + "a" * 99
    with progress.PipProgress(log) as shown:

        def tick():
            shown.tick()
            if log.last_line:
                seen.append(capsys.readouterr().err)
                (folder / "go").touch()

        log.run([sys.executable, "-c", WAITS, str(folder / "go"), line], {}, tick=tick)
    last = seen[-1].rpartition("\033[K")[2]
    assert "opbuilder: pip: Downloading https://" in last and "s3cret" not in last
    assert len(last) < 60 if is_terminal else last.endswith(" s)\n")
    assert capsys.readouterr().err == "\r\033[K" * is_terminal


def test_a_short_step_is_reported_only_at_a_terminal(monkeypatch):
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        assert isinstance(_progress.at_a_terminal("a", "b"), _progress.Progress) == is_terminal


def test_the_demos_install_says_how_much_is_there(folder, monkeypatch, capfd):
    write(folder / "env/lib/torch", "x" * 2_500_000)
    measure = install.megabytes
    monkeypatch.setattr(install, "megabytes", lambda f: (folder / "go").touch() or measure(f))
    command = [sys.executable, "-c", WAITS, str(folder / "go"), "Collecting torch"]
    assert install.install(str(folder / "env"), command, quiet_seconds=0.01) == 3
    output = capfd.readouterr().out
    assert "Collecting torch\n" in output and "Still working: 2 MB installed" in output
