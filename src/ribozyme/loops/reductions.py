"""What a loop does with the values that it carries.

A *reduction* only gathers a term from each trip, and nothing looks at it on the way, so the trips may come in any
order. A compensated sum is not one.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import Op, Value
from ..ir.opcodes import EXTREMA, INTEGER_EXTREMA

# For each step of a reduction, what it is a reduction by, and where the running value may come in.
_STEPS = {
    "fadd": ("fadd", (0, 1)),
    "fsub": ("fadd", (0,)),
    "fmuladd": ("fadd", (2,)),
    "sub": ("add", (0,)),
    **{opcode: (opcode, (0, 1)) for opcode in ("add", "and", "or", *EXTREMA, *INTEGER_EXTREMA)},
}
_MIRRORED = str.maketrans("lg", "gl")


class Use(NamedTuple):
    op: Op
    index: int  # type: ignore[assignment]
    yielded: bool  # to the operation, by one of its regions


@dataclass(frozen=True)
class Reduction:
    by: str
    steps: list[Op]


@dataclass(frozen=True)
class Contest:
    """`best = candidate > best ? candidate : best`. Its `companions` are taken from the same trip as the best."""

    position: int
    predicate: str  # under which the candidate wins
    test: Op
    candidate: Value
    companions: list[int]


class Carried:
    """Sorts a loop's carried values by their positions. Those that fit nowhere make it serial."""

    def __init__(self, loop: Op) -> None:
        self.loop, body = loop, loop.body
        self.uses: dict[Value, list[Use]] = defaultdict(list)
        for op in [loop, *body.walk()]:
            for index, arg in enumerate(op.args if op is not loop else ()):
                self.uses[arg].append(Use(op, index, False))
            for index, value in (item for region in op.regions for item in enumerate(region.yields)):
                self.uses[value].append(Use(op, index, True))
        positions = range(1, len(body.params))
        self.last = [at for at in positions if not self.uses[body.params[at]]]  # only the last trip's value matters
        self.reductions = {at: found for at in positions if (found := self._reduction(at))}
        self.contests = list(filter(None, (self._contest(at) for at in positions if at not in self.reductions)))
        known = {*self.last, *self.reductions, *(at for c in self.contests for at in (c.position, *c.companions))}
        self.serial = [at for at in positions if at not in known]

    def _reduction(self, position: int) -> Reduction | None:
        loop, steps = self.loop, list[Op]()
        chain, sources = {loop.body.params[position]: None}, list[Value]()
        for value in (queue := list(chain)):
            for op, index, yielded in self.uses[value]:
                if op is loop:
                    if index != position:
                        return None
                    continue
                if index and op.opcode in ("loop", "select"):
                    made = [op.results[index], op.body.params[index]] if op.regions else op.results
                    sources += [op.args[index], op.body.yields[index]] if op.regions else op.args[1:]
                elif op.opcode == "if" and yielded:
                    made, sources = [op.results[index]], sources + [arm.yields[index] for arm in op.regions]
                elif op.opcode in _STEPS and index in _STEPS[op.opcode][1] and op not in steps:
                    made, steps = op.results, [*steps, op]
                else:
                    return None
                queue += [result for result in made if result not in chain]
                chain |= dict.fromkeys(made)
        kinds = {_STEPS[step.opcode][0] for step in steps}
        whole = all(value in chain for value in [*sources, loop.body.yields[position]])
        return Reduction(kinds.pop(), steps) if whole and len(kinds) == 1 else None

    def _contest(self, position: int) -> Contest | None:
        body = self.loop.body
        best, choice = body.params[position], body.yields[position].made_by("select")
        test = choice and choice.args[0].made_by("fcmp")
        if not choice or not test or choice.args[2] is not best or {*test.args} != {best, choice.args[1]}:
            return None
        predicate = test.attrs["predicate"].translate(_MIRRORED if test.args[0] is best else {})
        if predicate not in ("olt", "ole", "ogt", "oge") or len(self.uses[best]) != 2:
            return None
        companions = []
        for op, index, _ in self.uses[test.result]:
            ends = self.uses[op.result] if op.opcode == "select" and not index else []
            if len(ends) != 1 or ends[0].op is not self.loop or op.args[2] is not body.params[ends[0].index]:
                return None
            if op is not choice:
                if len(self.uses[op.args[2]]) != 1:
                    return None
                companions.append(ends[0].index)
        return Contest(position, predicate, test, choice.args[1], companions)
