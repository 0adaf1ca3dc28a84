"""What LLVM's intrinsics and the C library's functions mean, as operations of our IR."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from ..ir import I32, I64, PTR, Builder, Scalar, Value, undef
from ..ir.opcodes import ARITHMETIC, CASTS, INTEGER_EXTREMA, MATHS
from ..ir.types import Struct, overload
from ..llvm.syntax import Prototype, Typed
from ..prepare.protect import HIDDEN
from . import lanes
from .complex import expand_complex
from .containers import CONTAINERS
from .memory import MEMORY
from .named import expand_marker
from .operands import scalars
from .sorting import SORTING, Through
from .x86 import expand_x86


@dataclass(frozen=True)
class Call:
    name: str
    args: list[list[Value]]
    abi: Prototype
    strings: Sequence[str]  # its metadata arguments
    through: Through  # reads a call of a function pointer


_SYNONYMS = {
    "minnum": "fmin",
    "maxnum": "fmax",
    "trunc": "ftrunc",
    "fmod": "frem",
    "scalbn": "ldexp",
    "gamma": "lgamma",
}
_SYNONYMS |= {
    "drem": "remainder",
    "nexttoward": "nextafter",
    "pow10": "exp10",
    "fminimum": "minimum",
    "fmaximum": "maximum",
}
_SYNONYMS |= {"fminimum_num": "minimumnum", "fmaximum_num": "maximumnum"}
_SYNONYMS |= {"canonicalize": "freeze", "arithmetic.fence": "freeze"}
_OPERATIONS = {name: name for name in [*MATHS, *INTEGER_EXTREMA] if name != "digamma"} | _SYNONYMS
_ONLY_INTRINSICS = {*INTEGER_EXTREMA, "minimum", "maximum", "minimumnum", "maximumnum", "minnum", "maxnum", "fmuladd"}
_ONLY_INTRINSICS |= {"powi", "ftrunc", "canonicalize"}
_NO_FLOAT_RESULT = re.compile(
    r"abs|ct(lz|tz|pop)|bswap|bitreverse|fsh[lr]|[su]cmp|.*\.with\.overflow|.*\.sat|is\.fpclass|l?lr(ound|int)|[il]logb"
    r"|(__)?(isnan|isinf|finite|signbit|fpclassify|issignaling|iseqsig)"
)
_NO_EFFECT = re.compile(
    r"lifetime\..*|assume|experimental\.noalias\..*|dbg\..*|prefetch|donothing|sideeffect|invariant\.(start|end)|fake\.use"
)
_PRECISION = re.compile(r"(f|l|f32x?|f64x?|f128)(?=$|_r$)")
_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?(i\d+|b?f\d+|p\d+))+$")


def expand(b: Builder, call: Call) -> list[Value] | None:
    """The results of a call to a function that has no body, or `None` if it stays a call."""
    if call.name.startswith(HIDDEN):
        return [b.compare(call.name.split(".")[2], x, y) for x, y in zip(*call.args)]
    if "__rust_no_alloc_shim" in call.name:  # it is only there to be linked against
        return []
    if call.name.startswith("llvm.x86."):
        return expand_x86(b, call.name, call.args, call.abi)
    if call.name.startswith("llvm."):
        return _intrinsic(b, _TYPE_SUFFIXES.sub("", call.name[5:]), call)
    for expansion in (expand_marker, expand_complex):
        if (found := expansion(b, call.name, [*arg for arg in call.args], call.abi)) is not None:
            return found
    args = [arg[0] for arg in call.args if len(arg) == 1]
    if len(args) != len(call.args) or call.abi.fixed is not None:
        return None
    if call.name in MEMORY:
        return MEMORY[call.name](b, *args)
    if call.name in CONTAINERS:
        return CONTAINERS[call.name](b, *args)
    if call.name in SORTING:
        return SORTING[call.name](b, call.through, *args)
    if not any(arg.type not in (PTR, I32, I64) for arg in args):
        return None
    for name in (call.name, _PRECISION.sub("", call.name)):
        if name in _OPERATIONS and name not in _ONLY_INTRINSICS:
            return b.emit(_OPERATIONS[name], args, scalars(call.abi.result.type))
        if name in _COMPOSITES:
            return _store_extras(b, call, _COMPOSITES[name](b, *(arg for arg in args if arg.type != PTR)))
        if name in ("remquo", "lgamma_r"):  # the real call still gives the integer that these write
            detached = [arg if arg.type == PTR else b.op("detach", arg) for arg in args]
            b.emit("call", detached, scalars(call.abi.result.type), callee=call.name, abi=call.abi)
            return [b.op("remainder" if name == "remquo" else "lgamma", *args[:-1])]
        if _NO_FLOAT_RESULT.fullmatch(name):
            return pure_call(b, call.name, args, scalars(call.abi.result.type))
    return None


def pure_call(b: Builder, name: str, args: list[Value], types: list[Scalar]) -> list[Value]:
    result = types[0] if len(types) == 1 else Struct(tuple(types))
    return b.emit(
        "intrinsic", args, types, callee=name, abi=Prototype(Typed(result), tuple(Typed(a.type) for a in args))
    )


def _intrinsic(b: Builder, name: str, call: Call) -> list[Value] | None:
    types, args = scalars(call.abi.result.type), call.args
    if name.startswith("experimental.constrained."):  # we keep to the default rounding, and raise no traps
        name = name.removeprefix("experimental.constrained.")
        if name in ("fcmp", "fcmps"):
            return [b.compare(call.strings[0], x, y) for x, y in zip(*args)]
        if name in ARITHMETIC or (name in CASTS and name != "trunc"):
            return [b.op(name, *lane, type=types[0]) for lane in zip(*args)]
        call = replace(call, name=call.name.replace("experimental.constrained.", ""))
    if name == "lifetime.start":
        return b.emit("born", args[0])
    if _NO_EFFECT.fullmatch(name):
        return [undef(type) for type in types]
    if name in ("expect", "expect.with.probability", "launder.invariant.group", "strip.invariant.group", "ssa.copy"):
        return args[0]
    if name.startswith(("memcpy", "memmove", "memset")) and name.split(".")[0] in MEMORY:
        MEMORY[name.split(".")[0]](b, *(arg[0] for arg in args[:3]))
        return []
    if name.startswith(("vector.", "masked.", "experimental.vector.")):
        return _across_lanes(b, name, args)
    if name == "ptrmask":
        address = b.as_integer(args[0][0])
        return [b.offset(args[0][0], b.sub(b.op("and", address, args[1][0]), address))]

    count = max(map(len, args), default=0)
    columns = [[arg[i % len(arg)] for arg in args] for i in range(count)]
    if name in _OPERATIONS:
        return [b.op(_OPERATIONS[name], *lane) for lane in columns]
    if name in _COMPOSITES:
        results = [_COMPOSITES[name](b, *lane) for lane in columns]
    elif _NO_FLOAT_RESULT.fullmatch(name):
        results = [pure_call(b, re.sub(r"\.v\d+", ".", call.name), lane, types[::count]) for lane in columns]
    else:
        return None
    return [*field for field in zip(*results)]


def _across_lanes(b: Builder, name: str, args: list[list[Value]]) -> list[Value] | None:
    def addresses(pointers: list[Value], mask: list[Value], type: Scalar) -> list[Value]:
        if name.endswith(("expandload", "compressstore")):
            return lanes.packed(b, pointers[0], type, mask)
        return lanes.consecutive(b, pointers[0], type, len(mask)) if name.endswith(("load", "store")) else pointers

    if name.startswith("vector.reduce."):
        operation = name.removeprefix("vector.reduce.")
        return [reduce(lambda x, y: b.op(_SYNONYMS.get(operation, operation), x, y), [*arg for arg in args])]
    if name == "vector.reverse":
        return args[0][::-1]
    if name == "experimental.vector.compress":
        return lanes.compress_lanes(b, *args)
    if name in ("masked.load", "masked.gather", "masked.expandload"):
        return lanes.load_where(b, addresses(args[0], args[-2], args[-1][0].type), args[-2], args[-1])
    if name in ("masked.store", "masked.scatter", "masked.compressstore"):
        return lanes.store_where(b, addresses(args[1], args[-1], args[0][0].type), args[-1], args[0])
    return None


def _store_extras(b: Builder, call: Call, values: list[Value]) -> list[Value]:
    """The C library hands back through pointers what an intrinsic returns in a struct."""
    pointers = [arg[0] for arg in call.args if arg[0].type == PTR]
    returned = len(values) - len(pointers)
    for pointer, value in zip(pointers, values[returned:]):
        b.store(pointer, value, typed=True)
    return values[:returned]


def _frexp(b: Builder, x: Value) -> list[Value]:
    exponent = pure_call(b, f"llvm.frexp.{overload(x.type)}.i32", [x], [x.type, I32])[1]
    return [b.op("ldexp", x, b.sub(0, exponent)), exponent]


def _modf(b: Builder, x: Value) -> list[Value]:
    infinite = b.compare("oeq", b.op("fabs", x), math.inf)
    return [b.op("frem", b.select(infinite, b.op("copysign", 0, x), x), 1), b.op("ftrunc", x)]


def _scalbln(b: Builder, x: Value, power: Value) -> list[Value]:
    return [b.op("ldexp", x, b.resize(b.op("smin", b.op("smax", power, -(1 << 20)), 1 << 20), I32))]


def _by_magnitude(extremum: str, b: Builder, x: Value, y: Value) -> list[Value]:
    sizes = b.op("fabs", x), b.op("fabs", y)
    chosen = b.select(b.compare("ogt" if extremum == "fmax" else "olt", *sizes), x, y)
    return [b.select(b.compare("one", *sizes), chosen, b.op(extremum, x, y))]


_COMPOSITES: dict[str, Callable[..., list[Value]]] = {
    "frexp": _frexp,
    "modf": _modf,
    "scalbln": _scalbln,
    "sincos": lambda b, x: [b.op("sin", x), b.op("cos", x)],
    "fdim": lambda b, x, y: [b.select(b.compare("ugt", x, y), b.op("fsub", x, y), 0)],
    "nextup": lambda b, x: [b.op("nextafter", x, math.inf)],
    "nextdown": lambda b, x: [b.op("nextafter", x, -math.inf)],
    "fmaxmag": partial(_by_magnitude, "fmax"),
    "fminmag": partial(_by_magnitude, "fmin"),
    "significand": lambda b, x: [b.op("fmul", _frexp(b, x)[0], 2)],
}
