"""An addition to the same address on every trip becomes a carried sum, which is added once after the loop."""

from collections.abc import Iterator

from ..differentiate.links import total
from ..ir import OPCODES, Builder, Effect, Function, Op, Region, Value, const
from ..loops.polynomials import Polynomial
from ..loops.ranges import Form, Nest
from ..loops.sites import Site


def _loops(function: Function) -> Iterator[tuple[Op, Builder]]:
    """Each loop, innermost first, with a builder that the caller must put it or its replacement into."""
    for region in reversed(list(function.body.regions())):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.opcode == "loop":
                yield op, Builder(region, op.location)
            else:
                region.ops.append(op)


def _spaces_read(loop: Op) -> set[str] | None:
    """Or written in some other way than by adding. `None` if there is no telling."""
    found = set()
    for op in loop.body.walk(guards=False):
        if op.opcode in ("load", "store"):
            found.add(op.attrs.get("space", ""))
        elif op.opcode not in ("accumulate", "if", "guard") and OPCODES[op.opcode].effect is not Effect.PURE:
            return None
    return found


def sum_in_registers(function: Function) -> None:
    for loop, b in _loops(function):
        b.region.ops.append(loop)
        if (spaces := _spaces_read(loop)) is None:
            continue
        nest = Nest(Site(loop.body, loop, Site(b.region)))
        for address, op, term in _extract(loop.body, nest, spaces):
            position = loop.carry(const(term.type, 0))
            loop.body.yields[position] = total(Builder(loop.body), loop.body.params[position], term)
            with b.when(b.compare("une", loop.results[position], 0)):  # if no trip got that far, the address may be bad
                b.emit("accumulate", [address.address(b), loop.results[position]], **op.attrs)


def _extract(region: Region, nest: Nest, spaces: set[str]) -> list[tuple[Polynomial, Op, Value]]:
    """Takes out the additions to fixed addresses. Returns each with its term as it is at the end of the region."""
    found, ops, region.ops = [], region.ops, []
    for op in ops:
        if op.opcode == "accumulate" and op.attrs["space"] not in spaces:
            address, tests, _ = nest.form(op.args[0], nest.root) if op.args[0] in nest.local else Form.of(op.args[0])
            if not tests and address.is_address and not nest.varies(address):
                found.append((address, op, op.args[1]))
                continue
        region.ops.append(op)
        for arm in op.regions if op.opcode == "if" else ():
            for address, addition, term in _extract(arm, nest, spaces):
                for either in op.regions:
                    either.yields.append(term if either is arm else const(term.type, 0))
                found.append((address, addition, op.add_result(term.type)))
    return found
