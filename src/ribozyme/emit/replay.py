"""The one native routine that repeats a call from Python without coming back to Python's side of it.

It runs a *recipe*: a list of steps, each the address of a function here and then its operands. The steps work in a
small *memory* on the stack, which holds Python objects, *spans* (a start and an end), and the call's frames. A step
returns the next one, or null if the arguments are not what the recipe was made for, and then the next recipe is tried.

Of CPython we use documented functions and the place of an object's type. Of NumPy we use `PyArray_Zeros` and the
leading fields of an array, which its own accessors inline.
"""

import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from typing import Any, ClassVar

from ..ir import F32, F64, I8, I32, I64, PTR, Builder, Float, Function, Operand, Region, Scalar, Value, const
from ..ir.nodes import symbol
from ..ir.opcodes import INDIRECT
from ..llvm.syntax import Prototype, Typed
from .runner import RUN
from .support import build, release_heap
from .writer import ModuleWriter

REPLAY, ZEROS, _HAS_NAN = "rz.replay", "PyArray_Zeros", "rz.has_nan"
MEMORY_BYTES, MEMORY_ALIGNMENT = 1 << 13, 64
LARGE = 1 << 17  # the bytes in an array whose memory is worth pooling, and whose passes release the GIL

# The memory begins with what `replay` was given. No recipe sets these words.
ARGS, KWARGS, TANGENT, _RESULT, _LAST_OWNED, _WORKSPACE, _CONTEXT = range(0, 56, 8)
HEADER_BYTES = 56
_IRRELEVANT_FLAGS = 0x6  # that an array is in Fortran's order too, and that it owns its data
_EQUAL = 2
_PLAINLY = "noinline optnone"  # the steps are so short that optimising them would only delay the first call


class _Array(ctypes.Structure):
    _fields_: ClassVar[list[Any]] = [
        ("header", ctypes.c_char * (object.__basicsize__ - PTR.size)),
        *[(name, ctypes.c_void_p) for name in ("type", "data")],
        ("ndim", ctypes.c_int),
        *[(name, ctypes.c_void_p) for name in ("shape", "strides", "base", "dtype")],
        ("flags", ctypes.c_int),
    ]


class Kind(Enum):
    """How a step takes an operand."""

    NUMBER = auto()
    OBJECT = auto()  # a constant of the recipe's
    AT = auto()  # an offset in the memory, as an address
    IN = auto()  # an offset in the memory, as the pointer that is there


NUMBER, OBJECT, AT, IN = Kind


class Step(Builder):
    def __init__(self) -> None:
        super().__init__(Region([Value(PTR), Value(PTR)]))
        self.memory, self.operands = self.region.params
        self.rest = ExitStack()

    def require(self, condition: Value) -> None:
        """The rest of this step, and of the recipe, runs only if this holds."""
        self.rest.enter_context(self.when(condition))

    def require_no_error(self) -> None:
        """An argument that Python cannot convert is left to the general path, which explains."""
        with self.when(failed := self.compare("ne", self.python("PyErr_Occurred"), 0)):
            self.call("PyErr_Clear", [])
        self.require(self.invert(failed))

    def at(self, offset: Operand) -> Value:
        return self.offset(self.memory, offset)

    def python(self, function: str, *args: Operand, type: Scalar = PTR) -> Value:
        return self.call(function, args, [type])[0]

    def apply(self, function: Value, *args: Value) -> Value:
        return self.python("PyObject_Vectorcall", function, self.gathered(args), len(args), const(PTR, 0))

    def gathered(self, values: Sequence[Value]) -> Value:
        array = self.alloca(PTR.size * max(len(values), 1))
        for index, value in enumerate(values):
            self.store(self.offset(array, PTR.size * index), value)
        return array

    def own(self, made: Value, to: Value | None = None) -> Value:
        """Takes a new reference, which lasts until the recipe ends. Null means that an exception is set."""
        self.require(self.compare("ne", made, 0))
        self.store(last := self.offset(self.load(PTR, self.at(_LAST_OWNED)), PTR.size), made)
        self.store(self.at(_LAST_OWNED), last)
        if to:
            self.store(to, made)
        return made

    def field(self, array: Value, name: str, type: Scalar = PTR) -> Value:
        return self.load(type, self.offset(array, getattr(_Array, name).offset))

    def ends(self, span: Value) -> tuple[Value, Value]:
        return self.load(I64, span), self.load(I64, self.offset(span, PTR.size))

    def size(self, span: Value) -> Value:
        return self.sub(*reversed(self.ends(span)))

    def set_span(self, span: Value, start: Value, size: Value) -> None:
        self.store(span, start)
        self.store(self.offset(span, PTR.size), self.offset(start, size))

    @contextmanager
    def without_gil(self, condition: Value) -> Iterator[None]:
        (thread,) = self.branch(condition, lambda: [self.python("PyEval_SaveThread")], lambda: [const(PTR, 0)])
        yield
        with self.when(condition):
            self.call("PyEval_RestoreThread", [thread])


Body = Callable[..., None]
STEPS: dict[Body, Sequence[Kind]] = {}


def _step(*kinds: Kind) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        STEPS[body] = kinds
        return body

    return register


def symbol_of(step: Body) -> str:
    return f"rz.step.{step.__name__}"


@_step(NUMBER)
def begin(s: Step, size: Value) -> None:
    """The first values of the memory lie just before the steps."""
    s.emit("copy", [s.at(HEADER_BYTES), s.offset(s.operands, s.sub(0, size)), size], disjoint=True)


@_step(IN, NUMBER)
def has_length(s: Step, holder: Value, length: Value) -> None:
    s.require(s.compare("eq", s.python("PyObject_Size", holder, type=I64), length))


@_step(IN, OBJECT)
def has_type(s: Step, value: Value, type: Value) -> None:
    s.require(s.compare("eq", s.field(value, "type"), type))


@_step(AT, IN, OBJECT)
def item(s: Step, to: Value, holder: Value, key: Value) -> None:
    found = s.python("PyObject_GetItem", holder, key)
    s.require_no_error()
    s.own(found, to)


@_step(IN, IN)
def distinct(s: Step, one: Value, other: Value) -> None:
    s.require(s.compare("ne", one, other))


@_step(AT, IN, NUMBER, NUMBER)
def real(s: Step, to: Value, value: Value, size: Value, limit: Value) -> None:
    """A finite number must be no larger than the double with the bits of `limit`."""
    number = s.python("PyFloat_AsDouble", value, type=F64)
    s.require_no_error()
    magnitude = s.op("fabs", number)
    fits = s.compare("ule", magnitude, s.cast("bitcast", limit, F64))
    s.require(s.op("or", fits, s.compare("oeq", magnitude, math.inf)))
    for type in (F32, F64):
        with s.when(s.compare("eq", size, type.size)):
            s.store(to, s.resize(number, type), align=1)


@_step(AT, IN, NUMBER, NUMBER, NUMBER)
def integer(s: Step, to: Value, value: Value, size: Value, least: Value, most: Value) -> None:
    number = s.python("PyLong_AsLongLong", value, type=I64)
    s.require_no_error()
    s.require(s.op("and", s.compare("sge", number, least), s.compare("sle", number, most)))
    s.emit("copy", [to, s.gathered([number]), size], disjoint=True)  # the low bytes come first


@_step(AT, IN, OBJECT, NUMBER, NUMBER, NUMBER, NUMBER)
def array(
    s: Step, span: Value, value: Value, dtype: Value, size: Value, ndim: Value, flags: Value, align: Value
) -> None:
    """Finds the span of an array that is not empty."""
    start, changed = s.field(value, "data"), s.op("xor", s.field(value, "flags", I32), s.resize(flags, I32))
    s.require(s.compare("eq", s.op("and", changed, ~_IRRELEVANT_FLAGS), 0))
    s.require(s.compare("eq", s.resize(s.field(value, "ndim", I32), I64), ndim))
    s.require(s.compare("eq", s.op("and", s.as_integer(start), s.sub(align, 1)), 0))
    equal = s.python("PyObject_RichCompareBool", s.field(value, "dtype"), dtype, const(I32, _EQUAL), type=I32)
    s.require(s.compare("sgt", equal, 0))
    with s.loop(ndim, size) as axes:
        axis, size = axes.body.params
        axes.body.yields[1] = s.mul(size, s.load(I64, s.offset(s.field(value, "shape"), s.mul(axis, I64.size))))
    s.require(s.compare("ne", axes.results[1], 0))
    s.set_span(span, start, axes.results[1])


@_step(IN, IN, NUMBER, NUMBER)
def same_axes(s: Step, one: Value, other: Value, first: Value, count: Value) -> None:
    shapes = [s.offset(s.field(value, "shape"), s.mul(first, I64.size)) for value in (one, other)]
    s.require(s.compare("eq", s.python("memcmp", *shapes, s.mul(count, I64.size), type=I32), 0))


@_step(AT, AT)
def apart(s: Step, one: Value, other: Value) -> None:
    (start, end), (other_start, other_end) = s.ends(one), s.ends(other)
    s.require(s.op("or", s.compare("ule", end, other_start), s.compare("ule", other_end, start)))


@_step(AT, AT, NUMBER)
def count(s: Step, to: Value, span: Value, size: Value) -> None:
    s.store(to, s.op("udiv", s.size(span), size), align=1)


@_step(AT, IN)
def move(s: Step, to: Value, pointer: Value) -> None:
    s.store(to, pointer, align=1)


@_step(AT, AT, NUMBER)
def locate(s: Step, span: Value, start: Value, size: Value) -> None:
    s.set_span(span, start, size)


@_step(AT, AT, IN, AT, OBJECT)
def allocate(s: Step, to: Value, span: Value, like: Value, its_span: Value, make_large: Value) -> None:
    """Makes an array like another, which is of zeros if it is not large."""

    def small() -> list[Value]:
        s.call("Py_IncRef", [dtype := s.field(like, "dtype")])
        return [s.python(ZEROS, s.field(like, "ndim", I32), s.field(like, "shape"), dtype, const(I32, 0))]

    (made,) = s.branch(s.compare("ult", size := s.size(its_span), LARGE), small, lambda: [s.apply(make_large, like)])
    s.set_span(span, s.field(s.own(made, to), "data"), size)


@_step(IN, AT)
def copy(s: Step, to: Value, span: Value) -> None:
    with s.without_gil(s.compare("uge", size := s.size(span), LARGE)):
        s.emit("copy", [to, s.load(PTR, span), size], disjoint=True)


@_step(OBJECT, OBJECT)
def acquire(s: Step, make_ready: Value, attribute: Value) -> None:
    """Takes a workspace, which has the address of its context as an attribute."""
    workspace = s.own(s.apply(make_ready), s.at(_WORKSPACE))
    s.store(s.at(_CONTEXT), s.python("PyLong_AsVoidPtr", s.own(s.python("PyObject_GetAttr", workspace, attribute))))


@_step(NUMBER, IN)
def set_context(s: Step, offset: Value, word: Value) -> None:
    s.store(s.offset(s.load(PTR, s.at(_CONTEXT)), offset), word)


@_step(NUMBER, OBJECT, OBJECT)
def run(s: Step, entry: Value, release: Value, report: Value) -> None:
    """One of the two functions then gets the workspace. That which reports a failure must raise."""
    context = s.load(PTR, s.at(_CONTEXT))
    with s.without_gil(s.compare("ne", entry, 0)):
        (failure,) = s.call(RUN, [s.cast("inttoptr", entry, PTR), context, context], [I64])
        release_heap(s, context)  # at once, since Python may be interrupted before it has done anything
    s.own(s.apply(s.select(s.compare("eq", failure, 0), release, report), s.load(PTR, s.at(_WORKSPACE))))


@_step(AT, AT, NUMBER)
def box_real(s: Step, to: Value, at: Value, size: Value) -> None:
    (number,) = s.branch(
        s.compare("eq", size, F32.size),
        lambda: [s.resize(s.load(F32, at, align=1), F64)],
        lambda: [s.load(F64, at, align=1)],
    )
    s.own(s.python("PyFloat_FromDouble", number), to)


@_step(AT, AT, NUMBER, NUMBER)
def box_integer(s: Step, to: Value, at: Value, size: Value, kind: Value) -> None:
    """`kind` is NumPy's letter. The memory has a word to spare at its end."""
    unused = s.sub(I64.bits, s.mul(size, I8.bits))
    high = s.op("shl", s.load(I64, at, align=1), unused)

    def unsigned() -> list[Value]:
        number = s.op("lshr", high, unused)
        return s.branch(
            s.compare("eq", kind, ord("b")),
            lambda: [s.python("PyBool_FromLong", number)],
            lambda: [s.python("PyLong_FromUnsignedLongLong", number)],
        )

    signed = s.compare("eq", kind, ord("i"))
    s.own(s.branch(signed, lambda: [s.python("PyLong_FromLongLong", s.op("ashr", high, unused))], unsigned)[0], to)


@_step(AT, AT, NUMBER)
def box_tuple(s: Step, to: Value, items: Value, length: Value) -> None:
    made = s.own(s.python("PyTuple_New", length), to)
    with s.loop(length) as loop:
        s.call("Py_IncRef", [value := s.load(PTR, s.offset(items, s.mul(loop.body.params[0], PTR.size)))])
        s.python("PyTuple_SetItem", made, loop.body.params[0], value, type=I32)


@_step(AT, IN)
def copy_dict(s: Step, to: Value, original: Value) -> None:
    s.own(s.python("PyDict_Copy", original), to)


@_step(IN, OBJECT, IN)
def set_item(s: Step, holder: Value, key: Value, value: Value) -> None:
    s.require(s.compare("eq", s.python("PyDict_SetItem", holder, key, value, type=I32), 0))


@_step(AT, NUMBER, IN, OBJECT)
def scan(s: Step, span: Value, size: Value, value: Value, is_final: Value) -> None:
    """If one of the floats is NaN, a function of their Python value says whether that will do, or raises."""
    start, bytes = s.load(PTR, span), s.size(span)
    with s.without_gil(s.compare("uge", bytes, LARGE)):
        (found,) = s.call(_HAS_NAN, [start, bytes, size], [I64])

    def no_nan() -> list[Value]:
        return [s.python("PyBool_FromLong", 1)]

    (answer,) = s.branch(s.compare("ne", found, 0), lambda: [s.apply(is_final, value)], no_nan)
    s.require(s.compare("sgt", s.python("PyObject_IsTrue", s.own(answer), type=I32), 0))


@_step(IN)
def finish(s: Step, value: Value) -> None:
    s.call("Py_IncRef", [value])
    s.store(s.at(_RESULT), value)
    s.require(s.compare("eq", value, 0))


def _has_nan(b: Builder, start: Value, bytes: Value, size: Value) -> Value:
    """Without its sign a NaN is above infinity, so adding the largest fraction to it carries into the sign's place.

    That takes a word at a time whatever the width of the floats, so there is only one loop to compile.
    """

    def in_each_float(pattern: Callable[[Float], int]) -> Value:
        return b.select(b.compare("eq", size, F32.size), pattern(F32) << F32.bits | pattern(F32), pattern(F64))

    signs, fractions = in_each_float(lambda f: 1 << f.bits - 1), in_each_float(lambda f: (1 << f.fraction) - 1)

    def carries(word: Value) -> Value:
        return b.add(b.op("and", word, b.op("xor", signs, -1)), fractions)

    odd = b.op("urem", bytes, I64.size)
    first = b.select(b.compare("ne", odd, 0), b.resize(b.load(I32, start, align=1), I64), 0)
    with b.loop(b.op("udiv", bytes, I64.size), carries(first)) as loop:
        index, found = loop.body.params
        word = b.load(I64, b.offset(b.offset(start, odd), b.mul(index, I64.size), "inbounds"), align=1)
        loop.body.yields[1] = b.op("or", found, carries(word))
    return b.op("and", loop.results[1], signs)


def _compiled(body: Body, kinds: Sequence[Kind]) -> Function:
    s = Step()
    region, following = s.region, s.gathered([const(PTR, 0)])

    def operand(index: int, kind: Kind) -> Value:
        word = s.load(PTR if kind is OBJECT else I64, s.offset(s.operands, PTR.size * index))
        return s.at(word) if kind is AT else s.load(PTR, s.at(word), align=1) if kind is IN else word

    with s.rest:
        body(s, *(operand(index, kind) for index, kind in enumerate(kinds, 1)))
        s.store(following, s.offset(s.operands, PTR.size * (1 + len(kinds))))
    region.yields = [s.load(PTR, following)]
    return Function(symbol_of(body), region, _PLAINLY)


def _replay(b: Builder, recipes: Value, args: Value, count: Value) -> Value:
    """A `METH_FASTCALL` function of `args`, `kwargs` and a tangent. It gives `NotImplemented` if no recipe fits.

    Its `self` is a tuple of recipes, each a tuple that begins with the address of the first step.
    """
    memory, owned = b.alloca(MEMORY_BYTES + I64.size, MEMORY_ALIGNMENT), b.alloca(MEMORY_BYTES)
    b.emit("copy", [memory, args, const(I64, _RESULT)], disjoint=True)
    b.store(result := b.offset(memory, _RESULT), const(PTR, 0))
    with b.loop(b.call("PyTuple_Size", [recipes], [I64])[0]) as attempts:
        (recipe,) = b.call("PyTuple_GetItem", [recipes, attempts.body.params[0]], [PTR])
        b.store(b.offset(memory, _LAST_OWNED), owned)
        with b.loop(-1, *b.call("PyLong_AsVoidPtr", b.call("PyTuple_GetItem", [recipe, 0], [PTR]), [PTR])) as steps:
            step, abi = steps.body.params[1], Prototype(Typed(PTR), (Typed(PTR), Typed(PTR)))
            (step,) = b.emit("call", [b.load(PTR, step), memory, step], [PTR], callee=INDIRECT, abi=abi)
            steps.body.yields = [b.compare("ne", step, 0), step]
        bytes = b.sub(b.load(I64, b.offset(memory, _LAST_OWNED)), b.as_integer(owned))
        with b.loop(b.op("udiv", bytes, PTR.size)) as loop:
            b.call("Py_DecRef", [b.load(PTR, b.offset(owned, b.mul(b.add(loop.body.params[0], 1), PTR.size)))])
        attempts.body.yields = [_is_undecided(b, result)]
    with b.when(_is_undecided(b, result)):
        b.call("Py_IncRef", [symbol("_Py_NotImplementedStruct")])
        b.store(result, symbol("_Py_NotImplementedStruct"))
    return b.load(PTR, result)


def _is_undecided(b: Builder, result: Value) -> Value:
    no_error = b.compare("eq", b.call("PyErr_Occurred", [], [PTR])[0], 0)
    return b.op("and", b.compare("eq", b.load(PTR, result), 0), no_error)


def module() -> str:
    functions = [_compiled(*step) for step in STEPS.items()]
    functions += [build(REPLAY, _replay, [PTR, PTR, I64], _PLAINLY), build(_HAS_NAN, _has_nan, [PTR, I64, I64])]
    for function in functions:
        function.exported = True
    return "@_Py_NotImplementedStruct = external global i8\n" + ModuleWriter([_HAS_NAN]).write(functions)
