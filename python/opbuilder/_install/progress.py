"""How far a build is, in files done and time left, and what pip is doing."""

from __future__ import annotations

import shutil
import sys
import time

from .._addresses import hide_secrets
from .._progress import say
from .._run.watch import Watch
from .log import Log

#: In a terminal, where each line replaces the last, and in a log.
SECONDS_BETWEEN = {True: 1.0, False: 30.0}


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"


class Progress:
    def __init__(self, label: str, watch: Watch | None, verbose: bool) -> None:
        self.label, self.watch = label, watch
        self.in_place = sys.stderr.isatty() and not verbose
        self.start = self.shown = self.counted = time.monotonic()
        self.done, self.last_done = 0, self.start

    def _total(self) -> int:
        """Setuptools and CMake each say it, and one may be driving the other."""
        totals = (int(event["text"]) for event in self.watch.of("total")) if self.watch else ()
        return max(totals, default=0)

    def _text(self, now: float) -> str:
        if not self._total():
            return f"files compiled: {self.done} ({duration(now - self.start)})"
        total = max(self._total(), self.done)
        text = f"{self.done} of {total} files compiled"
        if 0 < self.done < total:
            left = (self.last_done - self.start) / self.done * (total - self.done)
            waited = now - self.last_done
            # A file that is overdue is likely to be a long one.
            return f"{text}, about {duration(max(left - waited, waited / 2))} left"
        return f"{text} ({duration(now - self.start)})"

    def _done(self) -> int:
        """Less a setup.py's trials of the compiler."""
        if not self.watch:
            return 0
        declared = {file for event in self.watch.of("sources") for file in event["files"]}
        sources = (event["source"] for event in self.watch.of("compiled"))
        return sum(source in declared or not declared for source in sources)

    def tick(self) -> None:
        now = time.monotonic()
        if now - self.counted < SECONDS_BETWEEN[True]:
            return
        self.counted, done = now, self._done()
        is_news = done != self.done
        if is_news:
            self.done, self.last_done = done, now
        wait = SECONDS_BETWEEN[self.in_place]
        if now - self.shown < (wait / 6 if is_news else wait):
            return
        self.shown = now
        if self.in_place:
            # A line that wraps could not be replaced.
            line = f"opbuilder: {self.label}: {self._text(now)}"
            line = line[: shutil.get_terminal_size().columns - 1]
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
        else:
            say(f"{self.label}: {self._text(now)}")

    def __enter__(self) -> Progress:
        return self

    def clear(self) -> None:
        """Makes room for other output, and waits anew."""
        if self.in_place and self.shown != self.start:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        self.start = self.shown = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self.clear()


class PipProgress(Progress):
    """Pip's last line, which names what it is downloading or installing."""

    def __init__(self, log: Log) -> None:
        super().__init__("pip", None, log.verbose)
        self.log = log

    def _text(self, now: float) -> str:
        doing = hide_secrets(self.log.last_line)[:56] or "starting"
        return f"{doing} ({duration(now - self.start)})"
