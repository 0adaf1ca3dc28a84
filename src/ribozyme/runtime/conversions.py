"""Judges and converts single Python values, for `packing` to lay out."""

import dataclasses
import inspect
import struct
from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from ..errors import SignatureError
from ..frontend.signature import (
    Container,
    Count,
    Number,
    Record,
    Storage,
)
from .layouts import dtype_of
from .values import (
    PRIMAL,
    Array,
    Block,
    as_array,
    as_tuple,
)


def encoded(text: str | bytes, end: bytes = b"") -> Array:
    return np.frombuffer((text.encode(errors="surrogateescape") if isinstance(text, str) else text) + end, np.uint8)


def fits(value: Any, dtype: np.dtype[Any] | None) -> bool:
    fits = isinstance(value, np.ndarray) and dtype is not None and value.dtype == dtype
    return fits and value.flags.c_contiguous and value.flags.aligned and not np.ma.is_masked(value)


def obstacle(value: Any, dtype: np.dtype[Any]) -> str:
    """Why a value had to be copied."""
    if not isinstance(value, np.ndarray):
        return f"is a {value.__class__.__name__}"
    return "is not contiguous" if value.dtype == dtype else f"is an array of {value.dtype}"


def numeric(type: Container, value: Any, path: str) -> Array | None:
    """The elements as one array in the order of memory, if they are only numbers and were not given one by one."""
    if not type.shape or (dtype := dtype_of(type.element)) is None:
        return None
    if dtype.base.names and not (isinstance(value, np.ndarray) and value.dtype.names):
        return None
    array = np.asarray(value) if fits(value, dtype.base) or fits(getattr(value, "T", None), dtype.base) else None
    array = _converted(value, dtype.base, path) if array is None else array
    array = array.reshape(0, *dtype.shape) if dtype.shape and not array.size else array
    axes = array.ndim - len(dtype.shape)
    if axes < 1 or array.shape[axes:] != dtype.shape or (type.transposed and axes != 2):
        raise SignatureError(f"`{path}` is a `{type.name}`, but was given an array of shape {array.shape}")
    return np.ascontiguousarray(array.swapaxes(0, 1) if type.transposed else array)


def _converted(value: Any, dtype: np.dtype[Any], path: str) -> Array:
    if not dtype.names:
        return as_array(value, dtype, f"`{path}`")
    if set(value.dtype.names or ()) != set(dtype.names):
        raise SignatureError(f"`{path}` must have exactly the fields {', '.join(dtype.names)}")
    array = np.zeros(value.shape, dtype)
    for name in dtype.names:
        if (field := _converted(value[name], dtype[name].base, f"{path}.{name}")).shape != array[name].shape:
            raise SignatureError(f"`{path}.{name}` has shape {field.shape}, where {array[name].shape} is needed")
        array[name] = field
    return array


def fitting_shape(type: Container, given: tuple[int, ...], path: str) -> tuple[int, ...]:
    """A slice takes an array of any shape, as a pointer does. A vector takes a row or a column of a matrix."""
    flat = len(type.shape) == 1 and (type.storage is Storage.BORROWED or prod(given) in given)
    shape = (prod(given),) if flat else given
    fits = len(shape) == len(type.shape) and all(isinstance(n, Count) or n == m for n, m in zip(type.shape, shape))
    if not fits or (type.storage is Storage.INLINE and prod(shape) > type.room):
        shown = given[::-1] if type.transposed else given
        raise SignatureError(f"`{path}` is a `{type.name}`, but was given an array of shape {shown}")
    return shape


def variant(type: Number, value: Any, path: str) -> int:
    for name, number in type.variants:
        if np.ndim(value) == 0 and value in (name, number):
            return number
    choices = ", ".join(f"{name!r} or {number}" for name, number in type.variants)
    raise SignatureError(f"`{path}` is a `{type.name}`, but was given {value!r}", f"Pass one of {choices}")


def put_number(dtype: np.dtype[Any], value: Any, block: Block, offset: int) -> bool:
    """The quick way to store one of Python's own numbers. What it cannot do is left to NumPy, which explains."""
    if value.__class__ not in (int, float) or dtype.char in "g?FDG":
        return False
    try:
        struct.pack_into(dtype.char, block.planes[PRIMAL], offset, value)
    except struct.error, OverflowError:
        return False
    return True


def is_list(value: Any) -> bool:
    return (isinstance(value, list | tuple) and not hasattr(value, "_fields")) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def restack(like: Any) -> Callable[[list[Any]], Any]:
    return lambda items: items if like.dtype.hasobject else np.array(items, None if items else like.dtype)


def _field(given: np.dtype[Any], exact: np.dtype[Any] | None, value: Any) -> Any:
    if given.hasobject:
        return given
    return (np.asarray(value).dtype, np.shape(value)) if exact is None else exact


def members_of(value: Any, type: Record, path: str) -> tuple[Mapping[str, Any], Callable[..., Any]]:
    """A struct's members by name, and how to make another value of its kind."""
    if isinstance(value, Mapping):
        return value, dict
    if (type.positional or not type.members) and (value is None or isinstance(value, tuple) or is_list(value)):
        return {str(index): item for index, item in enumerate(() if value is None else value)}, as_tuple
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):

        def make(**members: Any) -> Any:  # a gradient need not pass the class's own checks
            made = object.__new__(value.__class__)
            for name, member in members.items():
                object.__setattr__(made, name, member)
            return made

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, make
    if hasattr(value, "_asdict"):
        return value._asdict(), value.__class__
    if isinstance(value, np.void | np.ndarray) and (names := value.dtype.names) and not value.ndim:

        def row(**members: Any) -> Any:  # the fields that were given may be too narrow for a gradient
            exact = {name: dtype_of(inner) for name, _, inner in type.members}
            fields = [(n, _field(value.dtype[n], exact[n], members[n])) for n in names]
            return np.array(tuple(members[n] for n in names), fields)[()]

        return {name: value[name] for name in names}, row
    raise SignatureError(
        f"`{path}` is a `{type.name}`, but was given {value!r}",
        "Pass a tuple" if type.positional else "Pass a dict, dataclass, named tuple or structured array",
    )
