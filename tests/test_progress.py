"""Slow work shows itself on a terminal, and nowhere else."""

import contextlib
import os
import pty
import re
import subprocess
import sys

import pytest

PRELUDE = "import ctypes, ribozyme as rz; from ribozyme import progress\n"
SLOW = """progress._QUIET_SECONDS = 0.1
with progress.step("outer"), progress.step("a long name\\n" * 20):
    ctypes.CDLL(None).usleep(1_000_000)
"""
CLEAR = "\r\x1b[K"


def on_a_terminal(script, terminal="xterm"):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": terminal}
    with subprocess.Popen([sys.executable, "-c", PRELUDE + script], stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal says that its program has ended
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return shown.decode()


def test_it_ticks_through_a_native_call_and_clears_its_line():
    first, *frames, last = on_a_terminal(SLOW).split(CLEAR)
    assert first == last == ""
    assert len(set(frames)) >= 3
    assert all(re.fullmatch(r". \d+ s  ribozyme: [a-z ]+", frame) and len(frame) < 80 for frame in frames)
    assert any("a long name" in frame for frame in frames)


def test_the_line_is_cleared_before_an_error():
    assert re.search(rf"{re.escape(CLEAR)}Traceback", on_a_terminal(SLOW + "    1 / 0"))


@pytest.mark.parametrize(("script", "terminal"), [("with progress.step('quick'): pass", "xterm"), (SLOW, "dumb")])
def test_quick_work_and_dumb_terminals(script, terminal):
    assert on_a_terminal(script, terminal) == ""


def test_a_pipe():
    assert subprocess.run([sys.executable, "-c", PRELUDE + SLOW], capture_output=True, check=True).stderr == b""


def test_a_compilation():
    source = "#include <vector>\ndouble f(double x) { return std::vector<double>(3, x)[1]; }"
    script = f"progress._QUIET_SECONDS, progress._TICK_SECONDS = 0, 0.002; rz.grad(rz.compile({source!r}, 'c++').f)(1)"
    shown = on_a_terminal(script)
    assert "compiling the source" in shown
    assert "generating machine code" in shown
    assert shown.endswith(CLEAR)
