"""Activity: a part or slot is *active* if an input's derivative can reach it and it can reach an output.

Only what is active gets any code. Whatever is active and cannot be differentiated is refused here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from .. import host
from ..errors import NotDifferentiable
from ..graphs import reachable
from ..ir import OPCODES, PTR, Effect, Float, Function, Op, Value
from ..llvm.syntax import unquote
from . import externals
from .boundary import Field
from .carriers import Part, moves, whole
from .classes import Access, MemoryClass, Slot, access
from .layouts import Layout, Run, layout, runs
from .memory import Memory, Node
from .spans import Span, exactly


class Activity:
    def __init__(self, memory: Memory, tag_everything: bool = False) -> None:
        self.memory = memory
        self._after: dict[Node, list[Node]] = defaultdict(list)
        before: dict[Node, list[Node]] = defaultdict(list)
        for source, target in [*memory.flows, *(flow for op in memory.ops for flow in _arithmetic(op))]:
            self._after[source].append(target)
            before[target].append(source)

        self.inputs: dict[str, list[Node]] = defaultdict(list)
        outputs: list[Node] = []
        for name, area in memory.boundary.areas.items():
            for field in area.fields:
                if field.input:
                    self.inputs[field.input] += self._slots(name, field)
                if field.output:
                    outputs += self._slots(name, field)
        self._varied = set(
            reachable((node for nodes in self.inputs.values() for node in nodes), self._after.__getitem__)
        )
        self._useful = set(reachable(outputs, before.__getitem__))
        self._active = self._varied & self._useful

        holders = {node[0] for node in self._active if not isinstance(node, Part)}
        self.keyed = {memory for memory in holders if memory.foreign}
        self.shadowed = self._with_paths_to(holders - self.keyed)
        self._refuse_what_has_no_rule()
        self.tagged = (
            holders if tag_everything else {memory.target(op.args[0]) for op in memory.ops if self._needs_tags(op)}
        )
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

    def is_ambiguous(self, value: Value) -> bool:
        """Whether some of the value's bytes may hold either of two things that have derivatives or shadows."""
        held = [Run(part.type, exactly(part.offset)) for part in self.parts(value) if part.type]
        held += [Run(PTR, exactly(0))] * self.has_shadow(value)
        return any(first.meets(second) for first, second in combinations(held, 2))

    def _needs_tags(self, op: Op) -> bool:
        if op.opcode == "copy":
            return self.layout(op).ambiguous
        return op.opcode in ("load", "store") and self.is_ambiguous((op.results or op.args)[-1])

    def inputs_that_only_steer(self) -> list[str]:
        """The inputs that decide branches, but whose derivative can never reach an output."""
        compared = {whole(arg) for op in self.memory.ops if op.opcode == "fcmp" for arg in op.args}
        idle = (name for name, nodes in self.inputs.items() if self._useful.isdisjoint(nodes))
        return [name for name in idle if not compared.isdisjoint(reachable(self.inputs[name], self._after.__getitem__))]

    def uses(self, type: Float) -> bool:
        return any(isinstance(node, Part) and node.type == type for node in self._active)

    def describe(self) -> str:
        """Each class with its TypeTree. A star marks an active slot."""

        def leaf(memory: MemoryClass, slot: Slot) -> str:
            target, star = memory.slots[slot], "*" * ((memory, slot) in self._active)
            return f"{slot.span}: {'mangled' if slot.mangled else slot.type}{star}" + (
                f" -> {target.memory.root}" if target else ""
            )

        lines = []
        for memory in self.memory.heap.classes():
            kind = (
                "tagged"
                if memory in self.tagged
                else "keyed"
                if memory in self.keyed
                else "typed"
                if memory in self.shadowed
                else "inactive"
            )
            origins = (
                f"line {o.location and o.location.line}" if isinstance(o, Op) else getattr(o, "name", o)
                for o in memory.origins
            )
            tree = ", ".join(leaf(memory, slot) for slot in memory.slots)
            lines.append(f"{memory} {kind} ({', '.join(map(str, origins))}) {{{tree}}}\n")
        return "".join(lines)

    def _slots(self, area: str, field: Field) -> list[Node]:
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
            # Its handlers were not analysed, so it must not run with them. Without them, an exception is refused.
            if program.module.entities[function.name].catches or any(
                self.parts(v) or self.has_shadow(v) or self.memory.target(v) in self.keyed for v in values
            ):
                touched.append(function)
        return reachable(touched, callers.__getitem__)

    def _refuse_what_has_no_rule(self) -> None:
        for op in self.memory.opaque_calls:
            self._check_opaque(op)
        for op in (op for op in self.memory.ops if op not in self.memory.opaque_calls):
            if op.opcode in ("call", "verbatim") and any(map(self.float_slots, self._plain_writes(op))):
                raise NotDifferentiable(
                    f"{_describe(op)} may overwrite memory that holds derivatives",
                    "Let it write to a variable of its own, and assign from there",
                    op.location,
                )
            elif any(not part.type for value in op.args for part in self.parts(value)) or self._splits_floats(op):
                raise NotDifferentiable(
                    "the bits of an active float are computed with or split up here, and later become a float again",
                    "Use floating-point operations, `frexp` and `ldexp`, or `memcpy` of whole values",
                    op.location,
                )

    def _plain_writes(self, op: Op) -> list[Access]:
        routine = externals.routine(op)
        return [] if routine and routine.object else self.memory.writes(op)

    def _splits_floats(self, op: Op) -> bool:
        if op.opcode in ("and", "or", "xor"):  # a change of sign is a product, which may not keep other readings' bits
            return self.is_ambiguous(op.result) and any(move.signed for move in moves(op, self.parts))
        return op.opcode == "copy" and any(slot.mangled for slot, _ in self.float_slots(self.memory.access(op)))

    def _check_opaque(self, op: Op) -> None:
        handed = self.memory.classes_behind(self.memory.opaque_calls[op])
        nodes: list[Node] = [part for arg in op.args for part in self.memory.parts(arg)]
        nodes += [(memory, slot) for memory in handed for slot in memory.slots]
        unused = all(
            (isinstance(v.type, Float) and whole(v) not in self._useful) or v.type.bits < 32 for v in op.results
        )
        if self._varied.isdisjoint(nodes) or (op.attrs.get("reads_only") and unused):
            return
        entity = self.memory.program.module.entities.get(externals.name(op))
        if entity and entity.defined:
            cause, remedy = "takes a variable number of arguments, and", "Give it a fixed list of parameters"
        elif entity:
            cause, remedy = (
                "has no body and no rule, and",
                "Load the source that defines it, or keep such values from it",
            )
        else:
            cause, remedy = "has no rule, and", "Write this step in plain C or C++"
        raise NotDifferentiable(f"{_describe(op)} {cause} can reach a value that depends on `wrt`", remedy, op.location)


def _describe(op: Op) -> str:
    name = externals.name(op) or "an atomic operation"
    return name if " " in name else f"`{host.demangle(unquote(name))}`"


def is_arithmetic(op: Op) -> bool:
    """Whether the operation computes a float from floats, with partial derivatives."""
    facts = OPCODES[op.opcode]
    if facts.effect is not Effect.PURE or facts.flat or op.opcode in ("select", "freeze", "bitcast"):
        return False
    return isinstance(op.result.type, Float)


def _arithmetic(op: Op) -> Iterator[tuple[Node, Node]]:
    if is_arithmetic(op):
        yield from ((whole(arg), whole(op.result)) for arg in op.args if isinstance(arg.type, Float))
