"""Activity: a part or slot is *active* if an input's derivative can reach it and it can reach an output.

Only what is active gets any code.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from ..graphs import reachable
from ..ir import OPCODES, Effect, Float, Function, Op, Value
from ..ir.boundary import Field
from ..ir.spans import Span
from .carriers import Part, whole
from .classes import Access, MemoryClass, Slot, access
from .layouts import Layout, layout, runs
from .memory import Memory, Node, Stored
from .refusals import refusals
from .tags import find_tagged

_WITHOUT_PARTIALS = ("select", "freeze", "bitcast", "sitofp", "uitofp")


class Activity:
    def __init__(self, memory: Memory, tag_everything: bool = False) -> None:
        self.memory = memory
        self._after: dict[Node, list[Node]] = defaultdict(list)
        before: dict[Node, list[Node]] = defaultdict(list)
        for source, target in [*memory.flows, *(flow for op in memory.ops for flow in _arithmetic(op))]:
            self._after[source].append(target)
            before[target].append(source)

        self.inputs: dict[str, list[Stored]] = defaultdict(list)
        outputs: list[Stored] = []
        for name, area in memory.boundary.areas.items():
            for field in area.fields:
                if field.input:
                    self.inputs[field.input] += self._slots(name, field)
                if field.output:
                    outputs += self._slots(name, field)
        self.ends = dict.fromkeys(node[0] for node in chain(outputs, *self.inputs.values()))
        starts: list[Node] = [*chain(*self.inputs.values())]
        self.varied = set(reachable(starts, self._after.__getitem__))
        self.useful = set(reachable(list[Node](outputs), before.__getitem__))
        self._active = self.varied & self.useful

        self.slots = [node for node in self._active if not isinstance(node, Part)]
        holders = {holder for holder, _ in self.slots}
        self.keyed = {memory for memory in holders if memory.foreign}
        self.shadowed = self._with_paths_to(holders - self.keyed)
        self.refusals = dict(refusals(self))
        self.tagged = find_tagged(self, holders if tag_everything else set())
        self.tagged_at_boundary = not self.tagged.isdisjoint(self.ends)
        self.functions = self._derived_functions()

    def parts(self, value: Value) -> list[Part]:
        return [part for part in self.memory.parts(value) if part in self._active]

    def has_shadow(self, value: Value) -> bool:
        """Whether the value is an address with a shadow address beside it."""
        return self.memory.target(value) in self.shadowed

    def float_slots(self, where: Access | None) -> list[tuple[Slot, Span]]:
        """The active slots that an access may touch, with their offsets in it."""
        if not where or (where.memory not in self.shadowed and where.memory not in self.keyed):
            return []
        return [(slot, offsets) for slot, offsets in where.slots() if (where.memory, slot) in self._active]

    def pointer_slots(self, where: Access | None) -> list[tuple[Slot, Span]]:
        """Likewise, the slots whose shadow holds a shadow address."""
        if not where or where.memory not in self.shadowed:
            return []
        targets = where.memory.slots
        return [(s, offsets) for s, offsets in where.slots() if (to := targets[s]) and to.memory.root in self.shadowed]

    def layout(self, copy: Op) -> Layout:
        block = self.memory.access(copy)
        size = block.size if block else 0
        return layout(runs(self.float_slots(block), size), runs(self.pointer_slots(block), size))

    def inputs_that_only_steer(self) -> list[str]:
        """The inputs that decide branches, but whose derivative can never reach an output."""
        compared = {whole(arg) for op in self.memory.ops if op.opcode == "fcmp" for arg in op.args}
        idle = (name for name, nodes in self.inputs.items() if self.useful.isdisjoint(nodes))
        return [name for name in idle if not compared.isdisjoint(reachable(self.inputs[name], self._after.__getitem__))]

    def uses(self, type: Float) -> bool:
        return any(isinstance(node, Part) and node.type == type for node in self._active)

    def _slots(self, area: str, field: Field) -> list[Stored]:
        start = self.memory.heap.object(area)
        where = access(start._replace(span=start.span.plus(field.span)), field.type.size, field.type.align)
        return [
            (where.memory, slot)
            for slot, _ in where.slots()
            if slot.type == field.type or (slot.mangled and field.output)
        ]

    def _with_paths_to(self, holders: set[MemoryClass]) -> set[MemoryClass]:
        pointing: dict[MemoryClass, list[MemoryClass]] = defaultdict(list)
        for memory in self.memory.heap.classes():
            for target in () if memory.foreign else memory.targets():
                pointing[target].append(memory)
        return set(reachable(holders, pointing.__getitem__))

    def _derived_functions(self) -> list[Function]:
        program, callers = self.memory.program, defaultdict(list)
        touched = [program.entry]
        for function in program.functions.values():
            ops = list(function.body.walk(guards=False))
            for callee in filter(None, map(program.callee, ops)):
                callers[callee].append(function)
            values = [*function.body.params, *function.body.yields, *(v for op in ops for v in op.args + op.results)]
            stops = not self.refusals.keys().isdisjoint(ops)
            if stops or any(self.parts(v) or self.has_shadow(v) or self.memory.target(v) in self.keyed for v in values):
                touched.append(function)
        return reachable(touched, callers.__getitem__)


def is_arithmetic(op: Op) -> bool:
    """Whether the operation computes a float from floats, with partial derivatives."""
    facts = OPCODES[op.opcode]
    smooth = facts.effect is Effect.PURE and not facts.flat and op.opcode not in _WITHOUT_PARTIALS
    return smooth and isinstance(op.result.type, Float)


def _arithmetic(op: Op) -> Iterator[tuple[Node, Node]]:
    if is_arithmetic(op):
        yield from ((whole(arg), whole(op.result)) for arg in op.args if isinstance(arg.type, Float))
