"""Verifies a function after each step, and writes every stage to the folder that `RIBOZYME_DUMP` names."""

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
    dump(f"{function.name}.{step}.txt", lambda: show(function))
    verify(function, after=step)
    return function
