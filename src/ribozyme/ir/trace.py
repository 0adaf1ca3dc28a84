"""Checks a function after each step if `RIBOZYME_VERIFY` is set, and writes each to the folder `RIBOZYME_DUMP`."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from .nodes import Function
from .printer import show
from .verify import verify

_sequence = itertools.count()


def dump_folder() -> str | None:
    return os.environ.get("RIBOZYME_DUMP")


def dump(name: str, text: Callable[[], str]) -> None:
    if folder := dump_folder():
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, f"{next(_sequence):03}-" + re.sub(r"[^\w.]", "_", name)[-120:]).write_text(text())


def checked(function: Function, step: str) -> Function:
    if dump_folder() or os.environ.get("RIBOZYME_VERIFY"):  # LLVM verifies the last stage in any case
        dump(f"{function.name}.{step}.txt", lambda: show(function))
        verify(function, after=step)
    return function
