"""The facts about each opcode, in one table. Names that LLVM or `math.h` also has mean what they mean there."""

from enum import Enum, auto
from typing import NamedTuple


class Effect(Enum):
    PURE = auto()  # a function of its arguments
    READ = auto()  # depends on memory, and may go if it is unused
    FRESH = auto()  # gives new memory, and may go if it is unused
    WRITE = auto()  # changes only the memory at its first argument
    NESTED = auto()  # does what its regions do
    ANY = auto()

    @property
    def only_reads(self) -> bool:
        """At most, and leaving aside what its regions do."""
        return self in (Effect.PURE, Effect.READ, Effect.NESTED)


class Opcode(NamedTuple):
    effect: Effect
    cost: float = 1  # roughly, in floating-point additions
    jumps: bool = False  # a rounding error in a float argument can change the result by a whole step
    flat: bool = False  # its slope is zero wherever it has one


INTEGER = ["add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "shl", "lshr", "ashr", "and", "or", "xor"]
INTEGER_EXTREMA = ["smin", "smax", "umin", "umax"]
ARITHMETIC = ["fadd", "fsub", "fmul", "fdiv", "frem"]
CASTS = "trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp ptrtoint inttoptr bitcast addrspacecast".split()
EXTREMA = ["fmin", "fmax", "minimum", "maximum", "minimumnum", "maximumnum"]
ROUNDING = ["floor", "ceil", "ftrunc", "rint", "nearbyint", "round", "roundeven"]
TRANSCENDENTAL = """exp exp2 exp10 expm1 log log2 log10 log1p pow powi cbrt hypot sin cos tan asin acos atan atan2
    sinh cosh tanh asinh acosh atanh erf erfc lgamma tgamma digamma j0 j1 jn y0 y1 yn""".split()
MATHS = [
    *EXTREMA,
    *ROUNDING,
    *TRANSCENDENTAL,
    *["fabs", "copysign", "sqrt", "fma", "fmuladd", "ldexp", "remainder", "nextafter", "logb"],
]
_CHECKPOINT_STEPS = "begin watch open values notes survivors latest is_due take end resume go_back close".split()
_SURVIVOR_STEPS = "note find save settle restore hand_back watch".split()


def _each(names: list[str] | str, opcode: Opcode) -> dict[str, Opcode]:
    return dict.fromkeys(names.split() if isinstance(names, str) else names, opcode)


OPCODES: dict[str, Opcode] = {
    **_each([*INTEGER, *INTEGER_EXTREMA, *CASTS, "icmp", "ptradd", "freeze"], Opcode(Effect.PURE, 0.1)),
    **_each([*ARITHMETIC, *MATHS, "fneg", "select"], Opcode(Effect.PURE)),
    **_each("sdiv udiv srem urem fdiv sqrt ldexp", Opcode(Effect.PURE, 8)),
    **_each(TRANSCENDENTAL, Opcode(Effect.PURE, 40)),
    **_each("bitcast copysign", Opcode(Effect.PURE, jumps=True)),
    **_each("frem remainder", Opcode(Effect.PURE, 40, jumps=True)),
    **_each([*ROUNDING, "fcmp", "fptosi", "fptoui", "logb"], Opcode(Effect.PURE, jumps=True, flat=True)),
    "detach": Opcode(Effect.PURE, 0, jumps=True, flat=True),  # its argument, with derivative zero
    "tie": Opcode(Effect.PURE, 0),  # value, argument, slope: the value, which also moves with the argument
    # One `part` of a complex product, both as the plain formula has them, and the factors for the `callee` that C asks
    # if both are NaN.
    "mend": Opcode(Effect.PURE),
    "intrinsic": Opcode(Effect.PURE, 20, jumps=True, flat=True),  # a pure call with no derivative, such as ctpop
    "load": Opcode(Effect.READ, 1.5),  # address; for lanes, one address or one each, and perhaps a mask
    "alloca": Opcode(Effect.FRESH),  # bytes
    "scratch": Opcode(Effect.FRESH),  # bytes, which last until the end of its region
    "born": Opcode(Effect.ANY),  # an `alloca`, whose contents are undefined from here on. Only `loops` sees one
    "store": Opcode(Effect.WRITE),  # address, value; for lanes, likewise
    "copy": Opcode(Effect.WRITE),  # destination, source, bytes; the two may overlap unless it is `disjoint`
    "fill": Opcode(Effect.WRITE),  # destination, byte, bytes
    "prefetch": Opcode(Effect.ANY),  # any address, which may soon be read, or is for `writing`
    "verbatim": Opcode(Effect.ANY),  # an atomic operation or fence, kept as a template of LLVM's text
    "call": Opcode(Effect.ANY),
    "unreachable": Opcode(Effect.ANY),
    "refuse": Opcode(Effect.ANY),  # stops the call with NotDifferentiable
    **_each("if loop guard", Opcode(Effect.NESTED)),
    # Across lanes.
    "splat": Opcode(Effect.PURE),  # a value for all
    "steps": Opcode(Effect.PURE),  # 0, 1, 2 and so on
    "shuffle": Opcode(Effect.PURE),  # two values, of whose lanes it `picks`
    "lane": Opcode(Effect.PURE),  # lanes, the number of one
    "with_lane": Opcode(Effect.PURE),  # lanes, a value, the number of the one that it replaces
    "widest": Opcode(Effect.READ, 0),  # a count, or the largest of the lanes' once it is widened
    "append": Opcode(Effect.ANY),  # a list's count, its elements, a value
    "compress": Opcode(Effect.PURE),  # lanes, a mask: those in the mask come first
    "reduce": Opcode(Effect.PURE, 6),  # lanes, which it combines `by` an opcode
    # The rest belong to derivatives, and are lowered at emission.
    # Derivative times partial, and zero whenever the derivative is. A tangent's primal may follow: where that has
    # overflowed, as in 1 / (1 + exp(800)), a partial of zero gives zero too.
    "scale": Opcode(Effect.PURE),
    "pow_below": Opcode(Effect.PURE, 10),  # x, p, x ** p: gives x ** (p - 1)
    "accumulate": Opcode(Effect.WRITE),  # address, value: an addition to memory that may be reordered
    "context": Opcode(Effect.PURE, 0),  # the state of this call
    "statics": Opcode(Effect.PURE, 0.1),  # the block that holds the shadows of global variables
    "keyed": Opcode(Effect.PURE, 10),  # the shadow of an address whose object is not known
    "no_rule": Opcode(Effect.PURE, 0),  # a NaN that turns into NotDifferentiable if it reaches a derivative
    "cell.new": Opcode(Effect.FRESH),  # a float's fingerprint, bytes: room for its derivative
    "cell.tag": Opcode(Effect.READ),  # a cell
    "cell.find": Opcode(Effect.READ),  # a float's fingerprint, a tag, the bits that must match: its cell, or null
    "cell.fingerprint": Opcode(Effect.READ),  # a cell, its tag: that of the float that it was made for
    "cell.slope": Opcode(Effect.READ),  # a cell or null, its tag, a fingerprint: of that float by the cell's own
    "tape.reserve": Opcode(Effect.FRESH),  # bytes, kept until the call is over
    "tape.extend": Opcode(Effect.ANY),  # bytes, to add to its last block
    "tape.align": Opcode(Effect.ANY),  # makes the next block begin a cache line
    "tape.release": Opcode(Effect.ANY),  # frees a block of the tape and all later ones
    "arena.allocate": Opcode(Effect.FRESH),  # bytes, alignment
    "arena.zeros": Opcode(Effect.FRESH, 0),  # bytes
    "arena.release": Opcode(Effect.ANY),  # frees a block of the arena and all later ones
    "heap.zeros": Opcode(Effect.FRESH),  # bytes, freed when the call is over at the latest
    "heap.release": Opcode(Effect.ANY),
    "gradients.claim": Opcode(Effect.ANY),  # an address and bytes in an unset gradient: clears the rest of that one
    "gradients.clear": Opcode(Effect.ANY),  # clears those that are still unset
    **_each([f"checkpoint.{step}" for step in _CHECKPOINT_STEPS], Opcode(Effect.ANY)),
    **_each([f"survivors.{step}" for step in _SURVIVOR_STEPS], Opcode(Effect.ANY)),
}

INDIRECT = "a function pointer"  # stands for the callee of a call whose first argument is its target
