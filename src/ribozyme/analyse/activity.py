"""Activity: a part or slot is *active* if an input's derivative can reach it and it can reach an output.

Only what is active gets any code. Whatever is active and cannot be differentiated is refused here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from .. import host
from ..errors import NotDifferentiable
from ..graphs import reachable
from ..ir import OPCODES, Effect, Float, Function, Op, Value
from ..llvm.syntax import unquote
from ..read.calls import INDIRECT
from . import externals
from .boundary import Field
from .carriers import Part, whole
from .classes import Access, MemoryClass, Slot, access
from .layouts import Layout, layout, runs
from .memory import Memory, Node, Stored
from .printing import rereads
from .spans import Span
from .tags import find_tagged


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
        self._varied = set(reachable(starts, self._after.__getitem__))
        self._useful = set(reachable(list[Node](outputs), before.__getitem__))
        self._active = self._varied & self._useful

        self.slots = [node for node in self._active if not isinstance(node, Part)]
        holders = {holder for holder, _ in self.slots}
        self.keyed = {memory for memory in holders if memory.foreign}
        self.shadowed = self._with_paths_to(holders - self.keyed)
        self.refusals = dict(self._calls_without_rules())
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
        idle = (name for name, nodes in self.inputs.items() if self._useful.isdisjoint(nodes))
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

    def _calls_without_rules(self) -> Iterator[tuple[Op, NotDifferentiable]]:
        """Each is refused if it is ever reached."""
        memory = self.memory
        for op in (op for op in memory.ops if op.opcode in ("call", "verbatim")):
            if op in memory.opaque_calls:
                if self._can_reach_derivatives(op):
                    yield op, self._explain(op)
            elif externals.name(op) == INDIRECT and not externals.routine(op):
                cause = "a call through a pointer reaches a function that is not part of the library"
                yield op, NotDifferentiable(cause, "Load the source of that function too")
            elif (known := externals.routine(op)) and self._overwrites_derivatives(op, known):
                cause = f"{_describe(op)} may overwrite memory that holds derivatives"
                yield op, NotDifferentiable(cause, "Let it write to a variable of its own, and assign from there")
            elif known and known.initialises and self._holds_varied(p.memory.root for p in memory.captured(op)):
                cause = "a global variable is initialised here from a value that may depend on `wrt`"
                yield op, NotDifferentiable(cause, "Keep that value in a local variable")
        for op in rereads(memory, lambda nodes: not self._varied.isdisjoint(nodes)):
            cause = f"{_describe(op)} reads back what was written out from a value that depends on `wrt`"
            yield op, NotDifferentiable(cause, "Keep the value in memory instead")
        for op in memory.lost_accesses():
            yield op, NotDifferentiable("this address was made from an integer of unknown origin", "Keep it a pointer")

    def _holds_varied(self, classes: Iterable[MemoryClass]) -> bool:
        return any((memory, slot) in self._varied for memory in classes for slot in memory.slots)

    def _overwrites_derivatives(self, op: Op, known: externals.Routine) -> bool:
        """Text and integers are never read back as floats, so what derivatives lie under them does not matter."""
        sizes, pointer = externals.written(op, known), self.memory.pointer
        places = () if known.floats is None else externals.positions(op, known.floats)
        return any(self.float_slots(access(found, sizes[at])) for at in places if (found := pointer(op.args[at])))

    def _can_reach_derivatives(self, op: Op) -> bool:
        nodes = self.memory.nodes_behind(op.args, self.memory.opaque_calls[op])
        unused = all(
            (isinstance(v.type, Float) and whole(v) not in self._useful) or v.type.bits < 32 for v in op.results
        )
        return not self._varied.isdisjoint(nodes) and not (op.attrs.get("reads_only") and unused)

    def _explain(self, op: Op) -> NotDifferentiable:
        module = self.memory.program.module
        entity = module.entities.get(externals.name(op))
        if entity and entity.defined and module.prototype(entity.name).fixed is None:
            cause, remedy = "is declared here with other types than it is defined with", "Make the two agree"
        elif entity and entity.defined:
            cause, remedy = "takes a variable number of arguments", "Give it a fixed list of parameters"
        elif entity:
            cause, remedy = (
                "has no body and no rule",
                "Load its source, with the same linkage, or keep such values from it",
            )
        elif externals.name(op) == INDIRECT:
            cause, remedy = "leads to code that has no source here", "Load that source, or keep such values from it"
        else:
            cause, remedy = "has no rule", "Write this step in plain code"
        return NotDifferentiable(f"{_describe(op)} {cause}, and can reach a value that depends on `wrt`", remedy)


def _describe(op: Op) -> str:
    name = externals.name(op) or "an atomic operation"
    return name if " " in name else f"`{host.demangle(unquote(name))}`"


def is_arithmetic(op: Op) -> bool:
    """Whether the operation computes a float from floats, with partial derivatives."""
    facts = OPCODES[op.opcode]
    if (
        facts.effect is not Effect.PURE
        or facts.flat
        or op.opcode in ("select", "freeze", "bitcast", "sitofp", "uitofp")
    ):
        return False
    return isinstance(op.result.type, Float)


def _arithmetic(op: Op) -> Iterator[tuple[Node, Node]]:
    if is_arithmetic(op):
        yield from ((whole(arg), whole(op.result)) for arg in op.args if isinstance(arg.type, Float))
