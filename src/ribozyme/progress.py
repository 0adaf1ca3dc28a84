"""Shows slow work on a terminal, as one line that is cleared afterwards.

    with progress.step("compiling model.cpp"):
        ...

Steps may nest and may run on several threads. The line names the latest, and counts from the first.
"""

import contextlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import TextIO

_QUIET_SECONDS, _TICK_SECONDS = 2.0, 0.125
_CLEAR = "\r\x1b[K"


class _Line(threading.Thread):
    """A thread of its own keeps ticking while LLVM or a compiler works, since neither holds the GIL."""

    def __init__(self, terminal: TextIO) -> None:
        super().__init__(name="ribozyme progress", daemon=True)
        self.terminal, self.steps, self.finished = terminal, list[str](), threading.Event()

    def run(self) -> None:
        began, spinner = time.monotonic(), itertools.cycle("|/-\\")
        if self.finished.wait(_QUIET_SECONDS):
            return
        with contextlib.suppress(OSError, ValueError):  # the terminal may be closed meanwhile
            while not self.finished.is_set():
                text = f"{next(spinner)} {time.monotonic() - began:.0f} s  ribozyme: {''.join(self.steps[-1:])}"
                width = os.get_terminal_size(self.terminal.fileno()).columns or 80
                self._write("".join(filter(str.isprintable, text))[: width - 1])  # a line that wraps cannot be cleared
                self.finished.wait(_TICK_SECONDS)
            self._write("")

    def _write(self, text: str) -> None:
        print(_CLEAR + text, end="", file=self.terminal, flush=True)


_lock = threading.Lock()
_line: _Line | None = None


def _on_a_terminal() -> bool:
    try:
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    except AttributeError, ValueError:  # it is absent, or closed
        return False


@contextlib.contextmanager
def step(doing: str) -> Iterator[None]:
    global _line
    if not _on_a_terminal():
        yield
        return
    with _lock:
        if _line is None:
            _line = _Line(sys.stderr)
            _line.start()
        (line := _line).steps.append(doing)
    try:
        yield
    finally:
        with _lock:
            line.steps.remove(doing)
            if not line.steps:
                _line = None
                line.finished.set()
                line.join()
