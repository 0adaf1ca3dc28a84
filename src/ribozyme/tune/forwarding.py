"""Hands what is stored in a shadow straight to whatever reads or adds to it next.

The backward step of `a[i] += x` takes the adjoint of `a[i]` out, leaves zero and adds it back, which comes to nothing.
"""

from typing import NamedTuple

from ..differentiate.links import total
from ..ir import OPCODES, Builder, Effect, Function, Op, Region, Value, const
from ..loops.ranges import Nest
from ..loops.sites import Site


class _Content(NamedTuple):
    before: Value | None  # what was there, but for `store`
    now: Value
    store: Op | None  # the last one, which nothing has read


def forward_stores(function: Function) -> None:
    nest, same = Nest(top := Site(function.body)), dict[Value, Value]()
    for region in function.body.regions():
        _Forwarding(nest, top, same).run(region)
    function.body.substitute(same)


class _Forwarding:
    """Within a run of straight code. `known` is by space, then by the part of an address that is no constant."""

    def __init__(self, nest: Nest, top: Site, same: dict[Value, Value]) -> None:
        self.nest, self.top, self.same = nest, top, same
        self.known: dict[str, tuple[object, dict[int, _Content]]] = {}
        self.dropped: set[Op] = set()

    def run(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        for op in ops:
            if op.opcode in ("load", "store", "accumulate") and op.attrs.get("space", "").startswith("d"):
                self.access(op, Builder(region, op.location))
            elif op.opcode not in ("load", "store") and OPCODES[op.opcode].effect is not Effect.PURE:
                self.known.clear()
            region.ops.append(op)
        region.ops = [op for op in region.ops if op not in self.dropped]

    def access(self, op: Op, b: Builder) -> None:
        address, tests, _ = self.nest.form(op.args[0], self.top)
        space, moving, at = (
            op.space,
            op.args[0] if tests else address - address.constant,
            0 if tests else address.constant,
        )
        if self.known.get(space, (None,))[0] != moving:
            self.known[space] = moving, {}
        contents, value = self.known[space][1], (op.results or op.args)[-1]
        for other, (_, held, _) in list(contents.items()):
            if -held.type.size < other - at < value.type.size and (other, held.type) != (at, value.type):
                del contents[other]
        content = contents.get(at)
        if op.opcode == "load":
            if content:
                self.same[value] = content.now
            else:
                contents[at] = _Content(value, value, None)
            return
        value = self.same.get(value, value)
        if op.opcode == "accumulate":
            if not content or not content.store:
                contents.pop(at, None)
                return
            value = value if content.now is const(value.type, 0) else total(b, content.now, value)
            op.opcode, op.args[1] = "store", value
        if content and content.store:
            self.dropped.add(content.store)
        unchanged = content and content.before is value
        self.dropped |= {op} if unchanged else set()
        contents[at] = _Content(content and content.before, value, None if unchanged else op)
