"""The `ribozyme` command."""

import argparse
import json
import math
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .api.checking import check
from .api.derivatives import Gradient, Jvp, checked, request_for
from .api.function import Function
from .api.library import load
from .api.overloads import Overloads
from .driver.request import Mode, Request
from .errors import Error, SignatureError
from .frontend.signature import Container, FixedArray, Number, Pointer, Record, Signature, SourceType, Storage
from .runtime.objects import Object
from .runtime.values import as_array

_LOADING = ("compiler", "signature", "features", "instantiate")
_USAGE = "ribozyme {} FILE... FUNCTION [NAME=VALUE ...] [options]"
_VALUES = """A value is a number, numbers with commas (x=1,2,3), JSON (m=[[1,2],[3,4]]), or a .npy file.
A struct is a JSON object, or is given member by member (p.rate=0.5)."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 if a check disagrees, and 2 after an error."""
    parser = argparse.ArgumentParser("ribozyme", description="Gradients of C, C++, Rust and LLVM IR.")
    parser.add_argument("--version", action="version", version=version("ribozyme"))
    parser.add_argument(
        "command", choices=_COMMANDS, help="grad prints a gradient, check tests one, and types prints TypeTrees"
    )
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="see `ribozyme grad --help`")
    chosen = parser.parse_args(arguments)
    parser = _options(chosen.command)
    options = parser.parse_intermixed_args(chosen.rest)
    names = [word for word in options.words if "=" not in word or Path(word).is_file()]
    if len(names) < 2:
        parser.error("a source file and a function's name are needed")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            flags = [f"-{letter}{value}" for letter in "IDLl" for value in getattr(options, letter)] + options.flag
            found = checked(
                load(*names[:-1], flags=flags, **{name: getattr(options, name) for name in _LOADING})[names[-1]]
            )
            function = found.only() if isinstance(found, Overloads) else found
            values = _values(function.signature, [word for word in options.words if word not in names])
            return _COMMANDS[chosen.command](function, values, options)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def _options(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"ribozyme {command}", _USAGE.format(command), epilog=_VALUES)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    paths = {"type": lambda text: [name.strip() for name in text.split(",")], "action": "extend", "metavar": "NAMES"}
    parser.add_argument("--wrt", **paths, help="parameters, with commas; by default the first that holds floats")  # type: ignore[arg-type]
    parser.add_argument("--of", **paths, help="the output; by default the result")  # type: ignore[arg-type]
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    for letter, name in (("I", "FOLDER"), ("D", "MACRO"), ("L", "FOLDER"), ("l", "LIBRARY")):
        parser.add_argument(f"-{letter}", action="append", default=[], metavar=name, help="as for clang")
    parser.add_argument("--flag", action="append", default=[], help="any other compiler flag, as in --flag=-std=c++20")
    parser.add_argument("--compiler", help="another clang or rustc")
    parser.add_argument("--features", action="append", default=[], help="a Rust crate's, with commas")
    parser.add_argument("--instantiate", action="append", default=[], help="a C++ template, as in 'norm<double>'")
    parser.add_argument("--signature", action="append", default=[], help="a C prototype, for IR without debug info")
    return parser


def _choice(names: list[str] | None) -> Any:
    return names and tuple(int(name) if name.isdigit() else name for name in names)


def _grad(function: Function, values: dict[str, Any], options: argparse.Namespace) -> int:
    derivative = Gradient(
        function,
        request_for(Mode.VALUE_AND_GRADIENT),
        _choice(options.wrt),
        ",".join(options.of) if options.of else None,
    )
    value, gradient = derivative(**values)
    gradients = dict(zip(derivative.wrt.paths, derivative.wrt.unwrap(gradient, "the gradient")))
    if options.json:
        print(json.dumps(_plain({"value": value, "gradient": gradients})))
    else:
        print(f"{function.__name__} = {_shown(value)}")
        for path, derivatives in gradients.items():
            print(f"d/d{path} = {_shown(derivatives)}")
    return 0


def _check(function: Function, values: dict[str, Any], options: argparse.Namespace) -> int:
    ordered = function.bind((), values)
    report = check(function, *ordered, wrt=_choice(options.wrt), of=_choice(options.of))
    rows = [{**row._asdict(), "agrees": row.agrees} for row in report.comparisons]
    print(json.dumps(_plain({"agrees": bool(report), "comparisons": rows})) if options.json else report)
    return 0 if report else 1


def _types(function: Function, values: dict[str, Any], options: argparse.Namespace) -> int:
    try:
        request = Jvp(function, request_for(Mode.TANGENT), _choice(options.wrt), _choice(options.of)).request
    except SignatureError:
        if options.wrt or options.of:
            raise
        request = Request(Mode.PLAIN)  # it has types even if it has no derivative
    print(function.unit.types(function.frame, request), end="")
    return 0


_COMMANDS = {"grad": _grad, "check": _check, "types": _types}


def _plain(value: Any) -> Any:
    """In JSON's types. It has no infinity or NaN, so those become strings."""
    if isinstance(value, np.ndarray | np.generic):
        array: Any = np.asarray(value)
        if names := array.dtype.names:
            return {name: _plain(array[name]) for name in names}
        return _plain(array.astype(complex if array.dtype.kind == "c" else float).tolist())
    if isinstance(value, dict | Object):
        return {name: _plain(value[name]) for name in value}
    if isinstance(value, complex):
        return _plain([value.real, value.imag])
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _shown(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_shown(member)}" for name, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_shown, value)) + "]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _values(signature: Signature, assignments: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for path, _, text in (assignment.partition("=") for assignment in assignments):
        *outer, name = path.strip().split(".")
        holder = values
        for step in outer:
            holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder
        if not isinstance(holder, dict) or name in holder:
            raise SignatureError(f"`{path}` was given twice")
        holder[name] = (
            text if _is_text(signature, [*outer, name]) and not _spelt_out(text) else _parse(path, text.strip())
        )
    return {name: _fit(signature.params.get(name), value, name) for name, value in values.items()}


def _is_text(signature: Signature, path: list[str]) -> bool:
    type = signature.params.get(path[0])
    for name in path[1:]:
        held = type.target if isinstance(type, Pointer) else type
        type = next((m.type for m in held.members if m.name == name), None) if isinstance(held, Record) else None
    held = type.target if isinstance(type, Pointer) else type
    return held.text if isinstance(held, Container) else held is not type and held is not None and held.name == "char"


def _spelt_out(text: str) -> bool:
    """Whether what is given for a string is JSON's own string, list or null."""
    try:
        return isinstance(json.loads(text), str | list | None)
    except ValueError:
        return False


def _parse(path: str, text: str) -> Any:
    try:
        if text.lower().endswith(".npy"):
            return np.load(Path(text).expanduser())
        if text.startswith(("[", "{", '"')) or text.lower() in ("true", "false", "null"):
            return json.loads(text.lower() if text.isalpha() else text)
        words = text.removesuffix(",").split(",") if "," in text else text.split()
        numbers = [int(word) if word.strip().lstrip("+-").isdigit() else float(word) for word in words]
        return numbers[0] if len(numbers) == 1 and "," not in text else numbers
    except (OSError, ValueError, EOFError) as error:
        raise SignatureError(f"the value of `{path}` cannot be read: {error}", _VALUES.split(".\n")[0]) from None


def _fit(type: SourceType | None, value: Any, path: str) -> Any:
    """Makes arrays of exactly the right type, since nothing else is there to see what the function writes to them."""
    held = type.target if isinstance(type, Pointer) else type
    if isinstance(held, Container) and held.storage is not Storage.BORROWED:  # a list can change its length
        return [value] if isinstance(value, int | float) and held.shape else value
    if isinstance(held, Container):
        type = Pointer(held.element)
    if not isinstance(type, Pointer | FixedArray):
        if isinstance(type, Record) and isinstance(value, dict):
            types = {member.name: member.type for member in type.members}
            return {name: _fit(types.get(name), member, f"{path}.{name}") for name, member in value.items()}
        return value
    inner = element = type.target if isinstance(type, Pointer) else type.element
    while isinstance(element, FixedArray):
        element = element.element
    if isinstance(type, Pointer) and inner.name == "char" and isinstance(value, int | float | list):
        value = [*np.atleast_1d(value), 0]  # the code may take it for a string
    if isinstance(element, Number) and value is not None and not isinstance(value, str):
        return as_array(np.atleast_1d(value) if np.isscalar(value) else value, element.dtype, f"`{path}`")
    many = isinstance(value, list) or (isinstance(value, np.ndarray) and not value.dtype.names)
    return [_fit(inner, item, path) for item in value] if many else _fit(inner, value, path)
