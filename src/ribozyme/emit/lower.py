"""Replaces the operations that only derivatives have by plain ones and by calls of the run-time support."""

import math

from ..differentiate.allocations import is_small
from ..differentiate.tags import cell_slope
from ..errors import NotDifferentiable
from ..graphs import reachable
from ..ir import F32, F64, I32, I64, Builder, Function, Op, Region, Value, const
from ..ir.nodes import from_bits
from ..ir.terms import Term
from ..maths.shortcuts import QUICK, slowly
from . import cells, snapshots, survivors  # noqa: F401 (they add to the support)
from .context import Failure, fail, read, write
from .support import CACHE_LINE, SUPPORT, build

_SUM = "reassoc contract nsz"


class Lowering:
    def __init__(self, guarded: bool) -> None:
        """Unless it is `guarded`, `scale` is a plain product, and gives NaN where it should give zero."""
        self.guarded = guarded
        self.refusals: list[NotDifferentiable] = []  # what the `refuse` operations raise, by number
        self._same: dict[Value, Value] = {}
        self._b = Builder()

    def run(self, functions: list[Function]) -> list[Function]:
        """Returns the functions together with the support that they call."""
        known = {function.name: function for function in functions}

        def lower(name: str) -> list[str]:
            function = known[name] = known.get(name) or build(name, *SUPPORT[name])
            self._region(function.body)
            return [op.attrs["callee"] for op in function.body.walk() if op.attrs.get("callee") in SUPPORT]

        return [known[name] for name in reachable(list(known), lower)]

    def _region(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        with self._b.inside(region):
            top = None
            for op in ops:
                op.args, self._b.location = [self._same.get(arg, arg) for arg in op.args], op.location
                if op.opcode == "scratch" and is_small(op.args[0]):
                    op.opcode, op.attrs = "alloca", {"align": CACHE_LINE}
                elif op.opcode == "scratch":
                    top = top or read(self._b, "scratch")
                self._same.update(zip(op.results, self._op(op)))
            if top:
                write(self._b, "scratch", top)
        region.yields = [self._same.get(value, value) for value in region.yields]

    def _op(self, op: Op) -> list[Value]:
        b, args = self._b, op.args
        match op.opcode:
            case "detach" | "tie" | "widest":
                return args[:1]
            case "append":
                b.store(b.offset(args[1], b.mul(count := b.load(I64, args[0]), args[2].type.size)), args[2], **op.attrs)
                b.store(args[0], b.add(count, 1))
            case "prefetch":
                hints = op.attrs.get("writing", 0), 2, 1  # into the second level of the data cache
                b.call("llvm.prefetch.p0", [args[0], *(const(I32, hint) for hint in hints)])
            case "pow_below" | "mend":
                quick, hard = QUICK[op.opcode](*(Term(b, arg) for arg in args))
                return b.branch(hard.value, lambda: [slowly(b, op)], lambda: [quick.value])
            case "scale":
                return [b.op("fmul", *(self._guard(*args) if self.guarded else args[:2]), **op.attrs)]
            case "accumulate":
                b.store(
                    args[0], b.op("fadd", b.load(args[1].type, args[0], **op.attrs), args[1], flags=_SUM), **op.attrs
                )
            case "refuse":
                fail(b, Failure.REFUSED, number=self._refusal(op))
            case "no_rule":
                nan = from_bits(F32, cells.REFUSAL_NAN | min(self._refusal(op), cells.REFUSAL_NUMBERS))
                return [b.resize(nan, op.result.type)]
            case "cell.slope":
                with b.inside(Region()) as spelt:
                    spelt.yields = [cell_slope(b, args[0], args[1], args[2], op.result.type)]
                self._region(spelt)
                b.region.ops += spelt.ops
                return spelt.yields
            case "digamma":
                return [b.resize(b.call("rz.digamma", [b.resize(args[0], F64)], [F64])[0], op.result.type)]
            case "hypot" if op.result.type.bits < F32.bits:  # the C library has none for halves
                return [b.resize(b.op("hypot", *(b.resize(arg, F32) for arg in args)), op.result.type)]
            case opcode if f"rz.{opcode}" in SUPPORT:
                return b.call(f"rz.{opcode}", args, [result.type for result in op.results])
            case _:
                for region in op.regions:
                    self._region(region)
                b.keep(op)
        return op.results

    def _refusal(self, op: Op) -> int:
        self.refusals.append(NotDifferentiable(op.attrs["cause"], op.attrs["remedy"], op.location))
        return len(self.refusals) - 1

    def _guard(self, derivative: Value, partial: Value, primal: Value | None = None) -> list[Value]:
        b = self._b
        if primal:
            saturated = b.op("and", b.compare("oeq", partial, 0), b.compare("oeq", b.op("fabs", primal), math.inf))
            derivative = b.select(saturated, 0, derivative)
        return [derivative, b.select(b.compare("une", derivative, 0), partial, 0)]
