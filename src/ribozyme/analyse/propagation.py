"""The points-to analysis, which also finds where floats travel.

Objects that one pointer may point into unify into a class, as in Steensgaard's analysis. Offsets, origins and the types
of slots flow in one direction only, so a copy between two arrays does not merge them. An operation is visited again
whenever something that it depends on has changed. The result is the same at every place and every call of a function.
"""

from functools import cache
from math import inf

from ..graphs import reachable
from ..ir import OPCODES, PTR, Const, Effect, Float, Function, Int, Op, Ptr, Region, Symbol, Value, undef
from ..ir.boundary import Boundary
from ..ir.nodes import symbol
from ..ir.opcodes import INDIRECT
from ..ir.spans import ANY, ZERO, exactly
from ..read import allocators
from ..structure import Program
from . import externals, integers
from .accesses import Accesses
from .alignment import aligned_blocks
from .carriers import moves_bytes
from .classes import Access, Pointer, access
from .facts import Facts
from .memory import Memory, Node
from .uses import Uses

_SAME_ADDRESS = ("ptrtoint", "inttoptr", "bitcast", "addrspacecast", "detach")
_KEEPS_ADDRESSES = ("add", "sub", "and", "or", "xor", "ptradd")
_ACCESSES = ("load", "store", "copy", "fill")


def analyse_memory(program: Program, boundary: Boundary) -> Memory:
    """Also takes out of the program what no pointer can call."""
    aligned = aligned_blocks((memory := Memory(program, boundary)).ops)
    while misused := (propagation := _Propagation(memory, aligned)).run():
        memory, aligned = Memory(program, boundary), {op: aligned[op] for op in aligned if op not in misused}
    return propagation.finish()


class _Propagation:
    def __init__(self, memory: Memory, aligned: dict[Op, tuple[Op, int]]) -> None:
        self.aligned, self.masks = aligned, {mask: (block, offset) for block, (mask, offset) in aligned.items()}
        self.memory, self.program, self.heap, self.facts = memory, memory.program, memory.heap, Facts(memory)
        self.accesses = Accesses(self.facts)
        self.visited: dict[Op, int] = {}
        self.handed_on: dict[Op, int] = {}
        self.flows: dict[Op, list[tuple[Node, Node]]] = {}
        self.live: dict[Function, None] = {}
        self.cast_to_integer: dict[Value, None] = {}
        self.reaches_world = self.invents_addresses = False
        self.variables_of = cache(
            lambda name: [n for n, e in self.program.module.reachable([name]).items() if e.mutable]
        )

    def run(self) -> list[Op]:
        """Returns the aligned blocks that turn out to be reached through their raw addresses, or before their data."""
        for self.facts.settled in (False, True):
            self.visited, known = {}, -1
            while known != (known := self.heap.clock):
                self.live = {self.program.entry: None}
                self.region(self.program.entry.body)
                self.expose()
        memory, reached, before = self.memory, 0, 0
        for op in (op for op in memory.ops if self.aligned and op.opcode in (*_ACCESSES, "call", "verbatim")):
            if not self.program.callee(op) and not allocators.freed(op):
                for pointer in filter(None, map(memory.pointer, op.args[: 1 if op.opcode == "store" else None])):
                    reached |= pointer.origins
                    is_data = op.opcode not in ("load", "store") or isinstance((op.results or op.args)[-1].type, Float)
                    before |= pointer.origins if is_data and pointer.span.high < 0 else 0
        origins = memory.origins
        return [op for op, (mask, _) in self.aligned.items() if reached & origins(mask) or before & origins(op)]

    def allocate(self, op: Op) -> None:
        start = self.heap.object(op)
        if op in self.aligned:
            start = start._replace(origins=start.origins | self.memory.origins(self.aligned[op][0]))
            start.memory.root.padded = True
        self.facts.point(op.result, start)

    def finish(self) -> Memory:
        memory = self.memory
        self.prune()
        memory.flows = [*self.flows.get(op, ()) for op in memory.ops]
        for source, target in (pair for pairs in memory.uses.transfers.values() for pair in pairs):
            memory.flows += [(part, part._replace(value=target)) for part in memory.parts(source)]
        return memory

    def region(self, region: Region) -> None:
        """Visits what can run, each function where it is first called."""
        for op in region.ops:
            callee = self.program.callee(op)
            if op.opcode == "loop":
                self.facts.count(op.body.params[0], integers.loop_index(op, self.memory.number))
            if callee or op.opcode == "loop":
                self.transfer(op)
            if callee and callee not in self.live:
                self.live[callee] = None
                self.region(callee.body)
            if op.regions and op.opcode != "guard":
                for inner in op.regions[self.never_calls(op) :]:
                    self.region(inner)
            if op in self.memory.uses.transfers:
                self.transfer(op)
            if not callee and not op.regions and self.is_stale(op):
                self.visited[op], self.facts.flows = self.heap.clock, []
                self.visit(op)
                self.flows[op] = self.facts.flows

    def is_stale(self, op: Op) -> bool:
        if (last := self.visited.get(op)) is None or op.opcode == "call":
            return True
        stamps, target = self.facts.stamps, self.memory.target
        if any(stamps.get(arg, 0) > last for arg in op.args):
            return True
        looks_behind = op.opcode in _ACCESSES or op.opcode == "sub"
        return looks_behind and any((found := target(arg)) and found.stamp > last for arg in op.args[:2])

    def never_calls(self, op: Op) -> bool:
        """Whether a branch tests a pointer for a function that it cannot point to."""
        test = op.args[0].made_by("icmp") if op.opcode == "if" else None
        if not test or test.attrs["predicate"] != "eq" or not isinstance(function := test.args[1], Symbol):
            return False
        if not self.program.module.entities[function.name].is_function:
            return False
        pointer = self.memory.pointer(test.args[0])
        return not (pointer and (pointer.memory.root.foreign or pointer.origins & self.memory.origins(function)))

    def prune(self) -> None:
        memory, known = self.memory, len(self.memory.ops)
        self.program.functions = {function.name: function for function in self.live}
        for op in (op for function in self.live for op in function.body.walk(guards=False) if self.never_calls(op)):
            cause = "a call through a pointer reaches a function that it was not expected to"
            op.body.ops = [Op("refuse", attrs={"cause": cause, "remedy": None}, location=op.location)]
            op.body.yields = [undef(value.type) for value in op.body.yields]
        memory.ops = [*function.body.walk(guards=False) for function in self.live]
        if len(memory.ops) != known:
            memory.uses = Uses(self.program, memory.ops)

    def transfer(self, op: Op) -> None:
        memory, facts, last = self.memory, self.facts, self.handed_on.get(op, -1)
        self.handed_on[op] = self.heap.clock
        for source, target in memory.uses.transfers.get(op, ()):
            if facts.stamps.get(source, 0) > last:
                facts.point(target, memory.pointer(source), cyclic=op.opcode in ("loop", "call"))
                if source in memory.fragments:
                    facts.fragment(target)
                for part in memory.parts(source):
                    facts.carry(part._replace(value=target))

    def visit(self, op: Op) -> None:
        if op.opcode in _ACCESSES:
            self.access(op)
        elif op.opcode in ("alloca", "scratch"):
            self.allocate(op)
        elif op.opcode in ("call", "verbatim"):
            self.call(op)
        elif OPCODES[op.opcode].effect is Effect.PURE:
            self.compute(op)

    def access(self, op: Op) -> None:
        places = [self.memory.access(op, argument) for argument in range(1 + (op.opcode == "copy"))]
        for address, place in zip(op.args, places):
            self.reaches_world |= bool(place and place.memory.foreign)
            if not place and self.facts.settled:
                self.find_origin(address)
        if all(places) and op.opcode != "fill":
            getattr(self.accesses, op.opcode)(op, *places)

    def find_origin(self, address: Value) -> None:
        """An address with no known base, if it was an integer, may be any that was ever turned into one."""

        def sources(value: Value) -> list[Value]:
            op = value.made_by("ptradd")
            return op.args[:1] if op else self.memory.uses.sources.get(value, [])

        for made in (value for value in reachable([address], sources) if value.made_by("inttoptr")):
            self.invents_addresses = True
            self.facts.point(made, self.heap.world)

    def compute(self, op: Op) -> None:
        memory, facts, result = self.memory, self.facts, op.result
        first, second = (memory.pointer(arg) for arg in (op.args[0], op.args[-1]))
        if op.opcode == "sub" and first and second and all(arg.made_by("ptrtoint") for arg in op.args):
            facts.count(result, first.span.minus(second.span) if first.memory.root is second.memory.root else ANY)
        elif op.opcode in integers.OPERATIONS and isinstance(result.type, Int):
            facts.count(result, integers.evaluate(op, memory.number))
        if op.opcode in ("select", "freeze"):
            return
        traces = memory.carriers.traces.get(result)
        memory.moves[op] = memory.carriers.moves(op)
        if traces != memory.carriers.traces.get(result):
            facts.touch(result)
        for move in memory.moves[op]:
            facts.flow(move.source, move.target)
        if op in self.masks:
            facts.point(result, self.heap.object(self.masks[op][0])._replace(span=exactly(self.masks[op][1])))
        elif self.splits_addresses(op):
            for pointer in filter(None, (first, second)):
                facts.fragment(result, pointer)
        elif op.opcode == "ptradd" and first:
            memory.bases[result] = op.args[0]
            facts.point(result, first._replace(span=first.span.plus(memory.number(op.args[1]))))
        elif op.opcode in _SAME_ADDRESS and result.type.bits == PTR.bits:
            if op.opcode == "ptrtoint":
                self.cast_to_integer[op.args[0]] = None
            memory.bases[result] = op.args[0]
            facts.point(result, first)
        elif op.opcode == "sub" and second and (op.args[1].made_by("ptrtoint") or not first):
            return
        elif result.type.bits == PTR.bits and (op.opcode in _KEEPS_ADDRESSES or result in memory.uses.addresses):
            self.move_address(op)

    def splits_addresses(self, op: Op) -> bool:
        if op.result not in self.memory.uses.conveyed or not isinstance(op.result.type, Int) or not moves_bytes(op):
            return False
        reshapes = op.result.type.bits != PTR.bits or op.opcode in ("shl", "lshr")
        return reshapes or any(arg in self.memory.fragments for arg in op.args)

    def move_address(self, op: Op) -> None:
        """Arithmetic on an address that is held in an integer, which may be either operand."""
        addresses = {arg: pointer for arg in op.args if (pointer := self.memory.pointer(arg))}
        for base, pointer in addresses.items():
            step = self.memory.number(op.args[op.args[0] is base]) if op.opcode == "add" else ANY
            self.memory.bases[op.result] = base
            self.facts.point(op.result, pointer._replace(span=pointer.span.plus(step)))

    def call(self, op: Op) -> None:
        memory, name = self.memory, externals.name(op)
        if allocators.allocated(op):
            return self.allocate(op)
        if allocators.freed(op) or name == externals.STACK_SAVE or _is_counter(op):
            return None
        results = {value: self.heap.world for value in op.results if isinstance(value.type, Ptr)}
        if routine := externals.routine(op):
            for index, size in externals.written(op, routine).items() if routine.object else ():
                if (pointer := memory.pointer(op.args[index])) and not self.heap.is_constant(pointer.memory.root):
                    self.heap.open(access(pointer, size, PTR.size))
            if routine.returns_into is not None and len(op.results) > ("unwinds" in op.attrs) and op.result in results:
                del results[op.result]
                if base := memory.pointer(op.args[routine.returns_into]):
                    results[op.result], memory.bases[op.result] = base._replace(span=ANY), op.args[routine.returns_into]
        elif name == INDIRECT and not self.heap.may_be_foreign_code(memory.pointer(op.args[0])):
            return None  # all that it can reach has been tested for
        else:
            handed = [pointer for pointer in map(memory.pointer, op.args) if pointer]
            memory.opaque_calls[op] = handed + self.reached_by_code(op, handed)
        for value, pointer in results.items():
            self.facts.point(value, pointer)
        return None

    def reached_by_code(self, op: Op, handed: list[Pointer]) -> list[Pointer]:
        """The variables that a function which was not read can reach: the callee itself, or one that it is handed."""
        memories, entities = self.memory.classes_behind(handed), self.program.module.entities
        names = [origin.name for memory in memories for origin in memory.origins if isinstance(origin, Symbol)]
        code = [name for name in [externals.name(op), *names] if name in entities and entities[name].is_function]
        return [self.heap.object(symbol(variable)) for name in code for variable in self.variables_of(name)]

    def expose(self) -> None:
        """Code with no body may leave any pointer in what it can reach.

        Memory from before the call may hold the address of that, and of any variable.
        """
        heap = self.heap
        exposed = [memory for memory in self.memory.exposed() if not heap.is_constant(memory)]
        for memory in exposed:
            heap.open(Access(memory, ZERO, -1, inf))
        for memory in [*exposed, *(heap.object(name).memory for name in heap.variables)] if self.reaches_world else ():
            heap.unify(memory, heap.world.memory)
        for memory in filter(None, map(self.memory.target, self.cast_to_integer)) if self.invents_addresses else ():
            heap.unify(memory, heap.world.memory)


def _is_counter(op: Op) -> bool:
    """A fence, or an atomic operation on what cannot be an address or a float, such as a reference count."""
    if op.opcode != "verbatim" or any(not isinstance(v.type, Int) or v.made_by("bitcast") for v in op.args[1:]):
        return False
    counts = op.attrs["template"].startswith(("atomicrmw add", "atomicrmw sub", "atomicrmw volatile add"))
    return counts or all(value.type.bits < PTR.bits or isinstance(value, Const) for value in op.args[1:])
