"""The x86 intrinsics, from SSE to AVX-512, that clang and rustc do not turn into plain IR themselves.

Where plain operations give the same bits they replace the instruction. Otherwise the processor still computes the
value, and the slope is that of the function which it approximates.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, mul, sub, truediv

from ..ir import I1, I32, I64, PTR, Builder, Float, Int, Scalar, Value, const
from ..ir.nodes import integer
from ..ir.terms import Term
from ..ir.types import FLOATS, Vector
from ..llvm.syntax import Prototype
from . import lanes
from .lanes import Lanes, choose
from .operands import scalars

_CURRENT_ROUNDING = 4
_ROUNDINGS = ["roundeven", "floor", "ceil", "ftrunc"]
_PREDICATES = "oeq olt ole uno une uge ugt ord ueq ult ule false one oge ogt true".split()
_EXTENSION = re.compile(r"(?:s?sse\w*|avx\w*|fma|bmi)\.(?:maskz?\.)?|(?=vcvt|pclmul|vgf2p8|aesni|addcarry|subborrow)")


@dataclass
class Instruction:
    b: Builder
    name: str
    args: list[list[Value]]
    abi: Prototype

    @cached_property
    def types(self) -> list[Scalar]:
        return scalars(self.abi.result.type)

    @cached_property
    def hardware(self) -> list[Value]:
        """What the processor gives, with no derivative."""
        args = [*arg for arg in self.args]
        return self.b.emit("intrinsic", args, self.types, callee=self.name, abi=self.abi)

    def mask(self, given: Lanes, count: int = 0) -> list[Value]:
        """A condition for each lane, from the bits of one integer or from the sign of each lane."""
        b = self.b
        if len(given) == 1 and count:
            return [b.compare("ne", b.op("and", given[0], 1 << lane), 0) for lane in range(count)]
        return [lane if lane.type == I1 else b.compare("slt", b.as_integer(lane), 0) for lane in given]

    def blocks(self, *vectors: Lanes) -> list[tuple[Lanes, ...]]:
        """Many instructions treat each 128 bits on their own."""
        count = 128 // vectors[0][0].type.bits
        return [tuple(vector[at : at + count] for vector in vectors) for at in range(0, len(vectors[0]), count)]


Rule = Callable[..., Sequence[Value]]
_RULES: list[tuple[re.Pattern[str], Rule]] = []


def expand_x86(b: Builder, name: str, args: list[list[Value]], abi: Prototype) -> list[Value] | None:
    if not (extension := _EXTENSION.match(name, len("llvm.x86."))):
        return None
    instruction = Instruction(b, name, args, abi)
    for pattern, rule in _RULES:
        if match := pattern.match(name, extension.end()):
            return list(rule(instruction, *match.groups()))
    given = [value.type for arg in args for value in arg]
    floats = [any(isinstance(type, Float) for type in types) for types in (given, instruction.types)]
    # What is left has no slope, unless it takes floats to floats, or to integers that stand for narrow floats.
    flat = not all(floats) and not re.search(r"cvt\w*2(ph|[bh]f)", name)
    if not flat or not given or not instruction.types or PTR in given:
        return None
    first, *rest = instruction.hardware
    # The analysis follows a float's bits into an operation's first result, so each other lane is made to need that one.
    mixed = not any(floats)
    return [first, *(b.op("xor", b.op("xor", x, first), first) if mixed and x.type == first.type else x for x in rest)]


def _rule(pattern: str) -> Callable[[Rule], Rule]:
    """The pattern matches the start of a name, after its extension and `mask.`. Its groups become arguments."""

    def register(rule: Rule) -> Rule:
        _RULES.append((re.compile(pattern), rule))
        return rule

    return register


# Each lane of these is a function of the same lane of the operands. A minimum gives its second operand unless the
# first is less, so also for NaN and for zeros of either sign.
EXACT: dict[str, tuple[int, Callable[..., Term]]] = {
    "add": (2, add),
    "sub": (2, sub),
    "mul": (2, mul),
    "div": (2, truediv),
    "min": (2, lambda x, y: (x < y).pick(x, y)),
    "max": (2, lambda x, y: (x > y).pick(x, y)),
    "sqrt": (1, lambda x: x("sqrt")),
    "vfmadd": (3, lambda x, y, z: x("fma", y, z)),
}


def _scalef(y: Term, x: Term, power: Term) -> Term:
    whole = power("floor")("fmax", -4096)("fmin", 4096)
    return y.tied(x("ldexp", Term(y.b, y.b.cast("fptosi", whole.value, I32))))


# These take the processor's result first.
_APPROXIMATE: dict[str, tuple[int, Callable[..., Term]]] = {
    "rcp": (1, lambda y, x: y.tied(1 / x)),
    "rsqrt": (1, lambda y, x: y.tied(x, -0.5 / (x * x("sqrt")))),
    "scalef": (2, _scalef),
    "getexp": (1, lambda y, x: y),
    "getmant": (1, lambda y, x: y.tied(x, (y / x).unless(x.test("oeq", 0)))),
    "reduce": (1, lambda y, x: y.tied(x)),
}


def _lanewise(i: Instruction, form: str, arity: int, compute: Callable[..., Term]) -> list[Value]:
    """Applies `compute` to the processor's result and the operands, in each lane or, for the form `s`, in the first.

    An instruction that is masked has, as its last vector, the lanes to keep, and then the mask.
    """
    b = i.b
    at = [k for k, param in enumerate(i.abi.params) if isinstance(param.type, Vector | Float)]
    masked = re.search(r"\.mask\.|(rcp|rsqrt)14", i.name)
    kept = at.pop() if masked else None
    operands = [i.args[k] for k in at]
    count = 1 if form == "s" else min(len(i.types), len(operands[-1]))
    result = [
        compute(*(Term(b, vector[lane]) for vector in [i.hardware, *operands[len(operands) - arity :]])).value
        for lane in range(count)
    ]
    if kept is not None:
        result = list(map(b.select, i.mask(i.args[kept + 1], count), result, i.args[kept]))
    return result + (operands[0][1:] if form == "s" else [const(type, 0) for type in i.types[count:]])


def _immediates(i: Instruction) -> list[int]:
    """The constants that choose a variant."""
    found = [arg[0] for arg, param in zip(i.args, i.abi.params) if param.type == I32]
    return [number for value in found if (number := integer(value)) is not None]


def _rounded(i: Instruction, y: Term, plain: Term) -> Term:
    """`plain` is the result under the default rounding, which the last argument may overrule."""
    overruled = i.abi.params[-1].type == I32 and integer(i.args[-1][0]) != _CURRENT_ROUNDING
    return y.tied(plain) if overruled else plain


@_rule(rf"({'|'.join(EXACT)})\.([psf])(?:[sdh]|\d\d)\b")
def _arithmetic(i: Instruction, name: str, form: str) -> Lanes:
    arity, plain = EXACT[name]
    return _lanewise(i, form, arity, lambda y, *operands: _rounded(i, y, plain(*operands)))


@_rule(rf"({'|'.join(_APPROXIMATE)})(?:14)?\.([ps])[sdh]\b")
def _approximation(i: Instruction, name: str, form: str) -> Lanes:
    return _lanewise(i, form, *_APPROXIMATE[name])


@_rule(r"(?:round|rndscale)\.([ps])[sd]")
def _round(i: Instruction, form: str) -> Lanes:
    mode = _immediates(i)[0]
    opcode = "rint" if mode & _CURRENT_ROUNDING else _ROUNDINGS[mode & 3]
    return _lanewise(i, form, 1, lambda y, x: y if mode >> 4 else x(opcode))  # the high bits keep a fraction


@_rule(r"range\.([ps])[sd]")
def _range(i: Instruction, form: str) -> Lanes:
    """The least or the greatest, by value or by size, with a sign of the caller's choice."""
    mode = _immediates(i)[0]

    def compute(y: Term, first: Term, second: Term) -> Term:
        p, q = (abs(first), abs(second)) if mode & 2 else (first, second)
        chosen = ((p > q if mode & 1 else p < q) | q.test("uno", q)).pick(first, second)
        return y.tied(chosen("copysign", y))

    return _lanewise(i, form, 2, compute)


@_rule(r"v?cvt(?:\.|ne)?([ps])[sdh]2\.?(?:[ps][sdh]x?|bf16)(?:\.|\d|$)")
def _resize(i: Instruction, form: str) -> Lanes:
    """Halves travel as integers in the older of these instructions."""
    b, half = i.b, FLOATS["half"]

    def as_float(x: Term) -> Term:
        return x if isinstance(x.value.type, Float) else Term(b, b.cast("bitcast", x.value, half))

    def compute(y: Term, x: Term) -> Term:
        plain = as_float(x).resized(as_float(y).value.type)
        result = as_float(y).tied(plain) if y.value.type.bits == 16 else _rounded(i, y, plain)
        return Term(b, b.cast("bitcast", result.value, y.value.type))

    return _lanewise(i, form, 1, compute)


@_rule(r"cvtu?(?:si|si64|qq)2([ps])[sd]")
def _from_integers(i: Instruction, form: str) -> Lanes:
    return _lanewise(i, form, 0, lambda y: y)


@_rule(r"cmp\.([ps])[sd]")
def _compare(i: Instruction, form: str) -> Lanes:
    if not isinstance(i.types[0], Float):  # AVX-512's give a bit for each lane
        return i.hardware
    b, predicate = i.b, _PREDICATES[(integer(i.args[2][0]) or 0) & 15]

    def compute(_: Term, x: Term, y: Term) -> Term:
        ones = b.select(x.test(predicate, y).value, const(Int(x.value.type.bits), -1), 0)
        return Term(b, b.cast("bitcast", ones, x.value.type))

    return _lanewise(i, form, 2, compute)


@_rule(r"addsub\.")
def _addsub(i: Instruction) -> Lanes:
    return [i.b.op("fadd" if lane % 2 else "fsub", *pair) for lane, pair in enumerate(zip(*i.args))]


@_rule(r"vfmaddsub\.")
def _fmaddsub(i: Instruction) -> Lanes:
    terms = [[Term(i.b, value) for value in vector] for vector in (i.hardware, *i.args[:3])]
    return [_rounded(i, y, p("fma", q, r if lane % 2 else -r)).value for lane, (y, p, q, r) in enumerate(zip(*terms))]


@_rule(r"h(add|sub)\.p[sd]")
def _horizontal(i: Instruction, name: str) -> Lanes:
    halves = (half for block in i.blocks(*i.args) for half in block)
    return [i.b.op(f"f{name}", *half[at : at + 2]) for half in halves for at in range(0, len(half), 2)]


@_rule(r"dp\.?p[sd]")
def _dot(i: Instruction) -> Lanes:
    b, zero, mode, result = i.b, const(i.types[0], 0), integer(i.args[2][0]) or 0, list[Value]()
    for left, right in i.blocks(*i.args[:2]):
        terms = [b.op("fmul", *pair) if mode & 16 << lane else zero for lane, pair in enumerate(zip(left, right))]
        while len(terms) > 1:
            terms = [b.op("fadd", *pair) for pair in zip(terms[::2], terms[1::2])]
        result += [terms[0] if mode & 1 << lane else zero for lane in range(len(left))]
    return result


@_rule(r"insertps")
def _insert(i: Instruction) -> Lanes:
    result, mode = list(i.args[0]), (integer(i.args[2][0]) or 0) & 255
    result[mode >> 4 & 3] = i.args[1][mode >> 6]
    return [const(value.type, 0) if mode & 1 << lane else value for lane, value in enumerate(result)]


@_rule(r"p?blendv")
def _blend(i: Instruction) -> Lanes:
    return list(map(i.b.select, i.mask(i.args[2]), i.args[1], i.args[0]))


@_rule(r"p?movmsk")
def _signs(i: Instruction) -> Lanes:
    bits = (i.b.op("shl", i.b.resize(on, I32), lane) for lane, on in enumerate(i.mask(i.args[0])))
    return [reduce(lambda x, y: i.b.op("or", x, y), bits)]


@_rule(r"vpermilvar\.p([sd])")
def _permute_blocks(i: Instruction, width: str) -> Lanes:
    b = i.b
    return [choose(b, block, b.op("lshr", k, int(width == "d"))) for block, ks in i.blocks(*i.args) for k in ks]


@_rule(r"perm(?:d|ps|var)\b")
def _permute(i: Instruction) -> Lanes:
    return [choose(i.b, i.args[0], index) for index in i.args[1]]


@_rule(r"vpermi2var")
def _permute_two(i: Instruction) -> Lanes:
    return [choose(i.b, i.args[0] + i.args[2], index) for index in i.args[1]]


@_rule(r"(compress|expand)\.")
def _pack_lanes(i: Instruction, name: str) -> Lanes:
    values, others, mask = i.args
    return (lanes.compress_lanes if name == "compress" else lanes.expand_lanes)(i.b, values, mask, others)


@_rule(r"maskload\.")
def _masked_load(i: Instruction) -> Lanes:
    addresses = lanes.consecutive(i.b, i.args[0][0], i.types[0], len(i.types))
    return lanes.load_where(i.b, addresses, i.mask(i.args[1]), [const(type, 0) for type in i.types])


@_rule(r"mask(store|mov)\.")
def _masked_store(i: Instruction, name: str) -> Lanes:
    (start,), mask, values = i.args if name == "store" else i.args[::-1]
    return lanes.store_where(i.b, lanes.consecutive(i.b, start, values[0].type, len(values)), i.mask(mask), values)


def _indexed(b: Builder, base: Lanes, indices: Lanes, scale: Lanes) -> list[Value]:
    return [b.offset(base[0], b.mul(b.resize(k, I64, signed=True), b.resize(scale[0], I64))) for k in indices]


@_rule(r"gather")
def _gather(i: Instruction) -> Lanes:
    others, base, indices, mask, scale = i.args
    loaded = lanes.load_where(i.b, _indexed(i.b, base, indices, scale), i.mask(mask, len(others)), others)
    return loaded + [const(type, 0) for type in i.types[len(loaded) :]]


@_rule(r"scatter")
def _scatter(i: Instruction) -> Lanes:
    base, mask, indices, values, scale = i.args
    return lanes.store_where(i.b, _indexed(i.b, base, indices, scale), i.mask(mask, len(values)), values)


@_rule(r"ldu\.dq")
def _load_bytes(i: Instruction) -> Lanes:
    return [i.b.load(i.types[0], at) for at in lanes.consecutive(i.b, i.args[0][0], i.types[0], len(i.types))]


@_rule(r"vzero|pause")
def _hint(i: Instruction) -> Lanes:
    return []


# Floats pass through the integer instructions below, so the analysis has to see what they do to each bit.
@_rule(r"ps(ll|rl|ra)([iv]?)\.[wdq]\b")
def _shift(i: Instruction, direction: str, form: str) -> Lanes:
    b, (values, counts), width = i.b, i.args, i.types[0].bits
    if not form:  # one count, in the low 64 bits
        pieces = (b.op("shl", b.resize(count, I64), k * width) for k, count in enumerate(counts[: 64 // width]))
        counts = [reduce(lambda x, y: b.op("or", x, y), pieces)]

    def shifted(value: Value, count: Value) -> Value:
        fits = b.compare("ult", count, width)
        amount = b.resize(b.select(fits, count, width - 1), value.type)
        moved = b.op({"ll": "shl", "rl": "lshr", "ra": "ashr"}[direction], value, amount)
        return moved if direction == "ra" else b.select(fits, moved, 0)

    return [shifted(value, counts[lane % len(counts)]) for lane, value in enumerate(values)]


@_rule(r"pack([su])s")
def _narrow(i: Instruction, sign: str) -> Lanes:
    b, type = i.b, i.types[0]
    low = -(1 << type.bits - 1) if sign == "s" else 0
    wide = (value for block in i.blocks(*i.args) for half in block for value in half)
    return [b.resize(b.op("smin", b.op("smax", value, low), low + (1 << type.bits) - 1), type) for value in wide]


@_rule(r"pternlog\.")
def _logic(i: Instruction) -> Lanes:
    """Any function of three bits, from its truth table."""
    b = i.b

    def of(table: int, first: Value, *rest: Value) -> Value:
        size = 1 << len(rest)
        low, high = (
            of(half, *rest) if rest else const(first.type, -half)
            for half in (table % (1 << size), table >> size & (1 << size) - 1)
        )
        if low is high:
            return low
        if (table ^ table >> size) % (1 << size) == (1 << size) - 1:
            return b.op("xor", first, low)
        if integer(high) == -1:
            return b.op("or", first, low)
        return b.op("or", b.op("and", first, high), b.op("and", b.op("xor", first, -1), low))

    return [of((integer(i.args[3][0]) or 0) & 255, *lane) for lane in zip(*i.args[:3])]


@_rule(r"pshuf\.b\.?\d*$")
def _shuffle_bytes(i: Instruction) -> Lanes:
    b = i.b
    return [b.select(b.compare("slt", k, 0), 0, choose(b, block, k)) for block, ks in i.blocks(*i.args) for k in ks]
