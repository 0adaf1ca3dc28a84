"""The forward sweep: the original function, with a *companion* beside each value that needs one.

An address into shadowed memory has a shadow address. In forward mode each active part also has a tangent. In reverse
mode the tangents' place is taken by a record of each operation's links, for the backward sweep to follow. A tagged
value has its tag and nothing else, and gets the rest from that.
"""

from collections.abc import Iterable

from ..analyse import Activity, Part
from ..ir import OPCODES, PTR, Builder, Effect, Function, Int, Op, Region, Value, const
from ..llvm.syntax import quote, unquote
from ..read import allocators
from ..read.operands import initial_pointers
from .allocations import Allocations
from .copies import copy_forward
from .links import Link, links, total
from .shadows import Place, moved_address
from .tags import Tags


def derived_name(function: Function | str, suffix: str) -> str:
    return quote(f"{unquote(function if isinstance(function, str) else function.name)}.{suffix}")


class Sweep:
    def __init__(self, activity: Activity, allocations: Allocations, tangents: bool) -> None:
        self.activity, self.memory, self.program = activity, activity.memory, activity.memory.program
        self.shadows, self.allocations, self.tangents = allocations.shadows, allocations, tangents
        self.suffix = "tangent" if tangents else "forward"
        self.b = Builder()
        self.tangent: dict[Part, Value] = {}
        self.tags = Tags(self.shadows, self.b, self.tangent if tangents else None)
        self.links: dict[Op, list[Link]] = {}
        self.partials: set[Op] = set()  # the operations that compute the factors of links
        self.shadow_loads: dict[Op, Op] = {}  # each load of a shadow address, with the load that it stands beside
        self.interfaces = {f: (self.wanted(f.body.params), self.wanted(f.body.yields)) for f in activity.functions}

    def run(self) -> None:
        entry = self.program.entry
        self.interfaces[entry] = ([(0, Part(entry.body.params[0], 0, PTR))], [])
        for function, (params, results) in self.interfaces.items():
            body = function.body
            for _, companion in params:
                body.params.append(Value(companion.type or PTR))
                self.bind(companion, body.params[-1])
            self.region(body, results, function is entry)
            self.allocations.release_locals(Builder(body))

    def companions(self, value: Value) -> list[Part]:
        return [Part(value, 0, Int(value.type.bits))] if value in self.activity.tagged else self.typed_companions(value)

    def typed_companions(self, value: Value) -> list[Part]:
        shadow = [Part(value, 0, PTR)] if self.activity.has_shadow(value) else []
        return shadow + self.activity.parts(value) if self.tangents else shadow

    def wanted(self, values: Iterable[Value]) -> list[tuple[int, Part]]:
        return [(index, companion) for index, value in enumerate(values) for companion in self.companions(value)]

    def get(self, like: Part, value: Value) -> Value:
        """A value's companion of the same kind as another's. One that does not exist is zero."""
        assert like.type
        if isinstance(like.type, Int):
            return self.tags.of(value)
        if like.type == PTR:
            return self.shadows.pointer(self.b, value)
        return self.tangent.get(like._replace(value=value)) or const(like.type, 0)

    def bind(self, companion: Part, value: Value) -> None:
        if isinstance(companion.type, Int):
            self.tags.held[companion.value] = value
        elif companion.type == PTR:
            self.shadows.of[companion.value] = value
        else:
            self.tangent[companion] = value

    def region(self, region: Region, results: list[tuple[int, Part]], is_entry: bool = False) -> None:
        ops, region.ops = region.ops, []
        with self.b.inside(region):
            if is_entry:
                self.initialise_statics()
            self.define_tags(region.params)
            for op in ops:
                self.b.location = op.location
                self.visit(op)
                self.b.location = op.location
                self.define_tags(op.results)
            region.yields += [self.get(companion, region.yields[index]) for index, companion in results]

    def define_tags(self, values: list[Value]) -> None:
        for value in values:
            self.tags.define(value)

    def initialise_statics(self) -> None:
        b, shadows = self.b, self.shadows
        for variable in shadows.statics:
            for offset, target, addend in initial_pointers(self.program.module, variable.name):
                if target in shadows.statics:
                    b.store(
                        b.offset(shadows.pointer(b, variable), offset), b.offset(shadows.pointer(b, target), addend)
                    )

    def visit(self, op: Op) -> None:
        if refusal := self.activity.refusals.get(op):
            self.b.emit("refuse", cause=refusal.cause, remedy=refusal.remedy)
        elif op.opcode == "if":
            results = self.wanted(op.results)
            for arm in op.regions:
                self.region(arm, results)
            self.add_results(op, results)
        elif op.opcode == "loop":
            self.loop(op)
        elif (callee := self.program.callee(op)) in self.interfaces and callee:
            params, results = self.interfaces[callee]
            op.args += [self.get(companion, op.args[index]) for index, companion in params]
            op.attrs = {"callee": derived_name(callee, self.suffix), "original": callee.name}
            self.add_results(op, results)
        elif op.opcode == "guard":  # its memory may be in the arena by now, and the call is about to stop
            for region in op.body.regions():
                region.ops = [inner for inner in region.ops if not allocators.freed(inner)]
        elif op.opcode in ("alloca", "scratch") or allocators.allocated(op) or allocators.freed(op):
            return self.allocations.visit(self.b, op)
        self.b.keep(op)
        if op.opcode in ("load", "store", "copy", "fill"):
            self.access(op)
        elif OPCODES[op.opcode].effect is Effect.PURE:
            self.compute(op)
        elif op.results and op.result in self.memory.bases:
            self.derive_shadow(op)

    def add_results(self, op: Op, results: list[tuple[int, Part]]) -> None:
        for index, companion in results:
            self.bind(companion._replace(value=op.results[index]), op.add_result(companion.type or PTR))

    def loop(self, op: Op) -> None:
        body = op.body
        either = self.wanted(body.params) + self.wanted(op.results)
        carried = list(dict.fromkeys((index, part._replace(value=body.params[index])) for index, part in either))
        for index, companion in carried:
            op.args.append(self.get(companion, op.args[index]))
            body.params.append(Value(op.args[-1].type))
            self.bind(companion, body.params[-1])
        self.region(body, carried)
        self.add_results(op, carried)

    def compute(self, op: Op) -> None:
        b, result = self.b, op.result
        for each in filter(self.activity.tagged.__contains__, op.results):
            self.tags.held[each] = self.tags.compute(op, each)
        if result in self.activity.tagged:
            return
        if op.opcode == "select":
            for companion in self.companions(result):
                self.bind(companion, b.select(op.args[0], *(self.get(companion, arm) for arm in op.args[1:])))
            if self.tangents:
                return
        elif self.activity.has_shadow(result):
            self.derive_shadow(op)
        start = len(b.region.ops)
        self.links[op] = links(b, op, self.activity)
        self.partials.update(b.region.ops[start:])
        for link in self.links[op] if self.tangents else ():
            if source := self.tangent.get(link.source):
                self.tangent[link.target] = total(b, self.tangent.get(link.target), link.carry(b, source, link.target))

    def derive_shadow(self, op: Op) -> None:
        """A shadow address moves as far as its primal does."""
        b, base = self.b, self.memory.bases.get(op.result, op.args[0])
        shadow = self.shadows.pointer(b, base)
        if not self.activity.has_shadow(op.result):
            return
        if op.opcode == "ptradd" and base is op.args[0]:
            shadow = b.offset(shadow, op.args[1], op.attrs.get("flags", ""))
        elif op.opcode == "call":
            shadow = b.offset(shadow, b.sub(b.as_integer(op.result), b.as_integer(base)))
        elif len(op.args) > 1:
            shadow = moved_address(
                b, op, [(arg, self.shadows.pointer(b, arg)) for arg in op.args if self.activity.has_shadow(arg)]
            )
        self.shadows.of[op.result] = shadow

    def access(self, op: Op) -> None:
        b, shadows, where = self.b, self.shadows, self.memory.access(op)
        if not where:
            return
        op.attrs["space"] = str(where.memory)
        if op.opcode == "copy" and (source := self.memory.target(op.args[1])):
            op.attrs["source"] = str(source)
        if not shadows.exists(op.args[0]):
            return
        place = Place(shadows, b, op)
        if op.opcode == "load":
            for companion in self.companions(op.result):
                self.bind(companion, place.load(companion.type or PTR, companion.offset))
                if companion.type == PTR:
                    self.shadow_loads[b.region.ops[-1]] = op
            return
        floats, pointers = self.activity.float_slots(where), self.activity.pointer_slots(where)
        moves_floats = bool(floats) and (self.tangents or place.tagged)
        if op.opcode != "store":
            if pointers or moves_floats:
                copy_forward(shadows, b, op)
        elif place.tagged and (floats or pointers):
            place.store(self.tags.of(op.args[1]))
        elif floats or pointers:
            written = self.typed_companions(op.args[1])
            if floats and (self.tangents or pointers) and _size(written) < op.args[1].type.size:
                place.store(const(op.args[1].type, 0))
            for companion in written:
                place.store(self.get(companion, op.args[1]), companion.offset)


def _size(companions: list[Part]) -> int:
    return sum(companion.type.size for companion in companions if companion.type)
