import collections
import time
from functools import cache

import pytest
from support import fixes

VERDICTS = {}
START = time.monotonic()


@pytest.fixture(scope="session")
def place(tmp_path_factory):
    return cache(lambda installer: fixes.Place(tmp_path_factory.mktemp(installer), installer))


@pytest.fixture
def solve_all():
    """Solves each command once in a run, and fails if any is wrong."""

    def solve(commands, windows=False):
        assert commands
        keys = [(command, windows) for command in dict.fromkeys(commands)]
        for key in keys:
            if key not in VERDICTS:
                VERDICTS[key] = fixes.solve(*key)
        wrong = [key for key in keys if VERDICTS[key].kind == fixes.WRONG]
        assert not wrong, "\n\n".join(f"{key[0]}\n{VERDICTS[key].text[-800:]}" for key in wrong)
        return [VERDICTS[key] for key in keys]

    return solve


def pytest_terminal_summary(terminalreporter):
    if not VERDICTS:
        return
    kinds = collections.Counter(verdict.kind for verdict in VERDICTS.values())
    reasons = collections.Counter(v.text for v in VERDICTS.values() if v.kind == fixes.OUT_OF_REACH)
    terminalreporter.section("install commands")
    for reason, count in sorted(reasons.items()):
        terminalreporter.line(f"{count:5} out of reach: {reason}")
    counts = [f"{kinds[kind]} {kind}" for kind in (fixes.SOLVED, fixes.OUT_OF_REACH, fixes.WRONG)]
    seconds = time.monotonic() - START
    terminalreporter.line(f"{len(VERDICTS)} commands in {seconds:.0f} s: {', '.join(counts)}")
