"""The examples in the README and the manual run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from ribozyme.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
PYTHON = {name: code for name, text in PAGES.items() if (code := re.findall(r"(?s)```python\n(.*?)```", text))}
COMMANDS = [
    line
    for text in PAGES.values()
    for line in re.findall(r"(?m)^(?:pip .* && )?ribozyme ((?:grad|check|types) .*)", text)
]


@pytest.mark.parametrize("page", PYTHON)
def test_python(page, monkeypatch):
    if page == "rust.md" and not shutil.which("rustc"):
        pytest.skip("needs rustc")
    monkeypatch.chdir(ROOT)
    exec("".join(PYTHON[page]), {})


@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert main(shlex.split(command)) == 0


def test_the_fit_recovers_the_rates():
    example = runpy.run_path(str(ROOT / "examples/fit_epidemic.py"))
    assert example["fit"].success
    np.testing.assert_allclose(example["fit"].x, example["true_rates"], rtol=0.02)
