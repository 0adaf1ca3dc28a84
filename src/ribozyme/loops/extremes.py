"""Lets a search that carries the address of its best element carry the value, as `*std::max_element(...)` needs.

The search is then a plain contest, and nothing looks at addresses in the block.
"""

from ..ir import OPCODES, PTR, Builder, Float, Function, Op, Region, Scalar, Value
from ..ir.simplify import simplify


def carry_extremes(function: Function) -> None:
    values = _Values()
    for region in reversed(list(function.body.regions())):
        for loop in [op for op in region.ops if op.opcode == "loop" and op.attrs.get("entered")]:
            for position in [at for at, arg in enumerate(loop.args) if arg.type == PTR]:
                values.carry(loop, position, region)
    if values.behind:
        for region in function.body.regions():
            for load in (op for op in region.ops if _is_plain_load(op)):
                if found := values.find(load.args[0], load, region.ops[: region.ops.index(load)]):
                    values.same[load.result] = found
        function.body.substitute(values.same)
        simplify(function)


class _Values:
    def __init__(self) -> None:
        self.behind: dict[Value, Value] = {}  # the address that a search gives, and what is there as it ends
        self.same: dict[Value, Value] = {}

    def carry(self, loop: Op, position: int, region: Region) -> None:
        body, best = loop.body, loop.body.params[position]
        loads = {op.args[0]: op for op in body.ops if _is_plain_load(op)}
        choice = body.yields[position].made_by("select")
        if not choice or best not in choice.args[1:] or not loads.keys() >= {*choice.args[1:]}:
            return
        if _writes(body.ops):
            return
        if len({loads[address].result.type for address in choice.args[1:]}) == 1:
            region.ops.insert(region.ops.index(loop), initial := loads[best].clone({best: loop.args[position]}))
            at = loop.carry(initial.result)
            self.same[loads[best].result] = body.params[at]
            body.yields[at] = Builder(body).select(choice.args[0], *(loads[each].result for each in choice.args[1:]))
            self.behind[loop.results[position]] = loop.results[at]

    def leads_to_one(self, address: Value, type: Scalar, ops: list[Op]) -> bool:
        """Whether on some path the address comes from a search among these, and nothing is written from there on."""
        if not (maker := address.op) or maker not in ops or _writes(ops[ops.index(maker) + 1 :]):
            return False
        if maker.opcode != "if":
            return address in self.behind and self.behind[address].type == type
        at = maker.results.index(address)
        return any(self.leads_to_one(arm.yields[at], type, arm.ops) for arm in maker.regions)

    def find(self, address: Value, load: Op, ops: list[Op]) -> Value | None:
        """What the load would give after these operations. The other arms of a branch load it for themselves."""
        if not self.leads_to_one(address, load.result.type, ops) or not (maker := address.op):
            return None
        if maker.opcode != "if":
            return self.behind[address]
        at = maker.results.index(address)
        for arm in maker.regions:
            found = self.find(arm.yields[at], load, arm.ops)
            arm.yields.append(found or Builder(arm).insert(load.clone({load.args[0]: arm.yields[at]}))[0])
        return maker.add_result(load.result.type)


def _is_plain_load(op: Op) -> bool:
    return op.opcode == "load" and isinstance(op.result.type, Float) and not op.observed


def _writes(ops: list[Op]) -> bool:
    """Or does anything else that a load could not be moved across."""
    return not all(OPCODES[op.opcode].effect.only_reads for op in Region([], ops).walk())
