"""Rearranges additions to shadow memory, which may happen in any order until something reads what they add to.

Left as they are, those of neighbouring trips depend on each other through memory, and the loop stays scalar.
"""

from collections import defaultdict
from collections.abc import Iterator

from ..differentiate.links import total
from ..ir import I64, OPCODES, Builder, Effect, Function, Op, Region, Value, const
from ..ir.nodes import TRUE
from .linear import Linear, marching

_WIDEST_STENCIL = 8


def _loops(function: Function) -> Iterator[tuple[Op, Builder]]:
    """Each loop, innermost first, with a builder that the caller must put it or its replacement into."""
    for region in reversed(list(function.body.regions())):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.opcode == "loop":
                yield op, Builder(region, op.location)
            else:
                region.ops.append(op)


def _readers(loop: Op) -> dict[str, list[Op]] | None:
    """By space, the loads and stores in a loop. `None` if it may reach memory in some other way too."""
    found = defaultdict(list)
    for op in loop.body.walk(guards=False):
        if op.opcode in ("load", "store"):
            found[op.attrs.get("space", "")].append(op)
        elif op.opcode != "accumulate" and OPCODES[op.opcode].effect not in (Effect.PURE, Effect.NESTED):
            return None
    return found


def sum_in_registers(function: Function) -> None:
    """An addition to the same address on every trip becomes a carried sum, which is added once after the loop."""
    for loop, b in _loops(function):
        b.region.ops.append(loop)
        if (readers := _readers(loop)) is None or any(op.opcode == "loop" for op in loop.body.walk()):
            continue
        local = loop.body.defined()
        for form, op, term in _extract(loop.body, loop, local, readers):
            position = loop.carry(const(term.type, 0))
            loop.body.yields[position] = total(Builder(loop.body), loop.body.params[position], term)
            with b.when(b.compare("une", loop.results[position], 0)):  # if no trip got that far, the address may be bad
                b.emit("accumulate", [form.build(b, {}), loop.results[position]], **op.attrs)


def _extract(
    region: Region, loop: Op, local: set[Value], readers: dict[str, list[Op]]
) -> list[tuple[Linear, Op, Value]]:
    """Takes out the additions to fixed addresses. Returns each with its term as it is at the end of the region."""
    found, ops, region.ops = [], region.ops, []
    for op in ops:
        form = marching(op.args[0], loop, local) if op.opcode == "accumulate" else None
        if form and loop.body.params[0] not in form.terms and op.attrs["space"] not in readers:
            found.append((form, op, op.args[1]))
            continue
        region.ops.append(op)
        for arm in op.regions if op.opcode == "if" else ():
            for form, addition, term in _extract(arm, loop, local, readers):
                for either in op.regions:
                    either.yields.append(term if either is arm else const(term.type, 0))
                found.append((form, addition, op.add_result(term.type)))
    return found


def gather_stencils(function: Function) -> None:
    """Additions to `a[i - 1]`, `a[i]` and `a[i + 1]` become one, for which the other terms wait a trip or two.

    If the loop reads the same class, as when two buffers trade roles, a test before it shows that they do not meet.
    """
    same: dict[Value, Value] = {}
    for loop, b in _loops(function):
        innermost = (
            loop.counted and loop.attrs.get("entered") and not any(op.opcode == "loop" for op in loop.body.walk())
        )
        readers = _readers(loop) if innermost else None
        stencils = _stencils(loop) if readers is not None else []
        apart = _apart(b, loop, stencils, readers) if readers is not None and stencils else None
        if apart is None:
            b.region.ops.append(loop)
            continue

        def gathered(loop: Op = loop, b: Builder = b) -> list[Value]:
            b.region.ops.append(copy := loop.clone({}))
            for stencil in _stencils(copy):
                _gather(b, copy, stencil)
            return copy.results[: len(loop.results)]

        same |= zip(loop.results, b.branch(apart, gathered, lambda: b.insert(loop.clone({}))))  # noqa: B023
    function.body.substitute(same)


Stencil = list[tuple[Linear, Op]]  # the last is the one that reaches each address last


def _stencils(loop: Op) -> list[Stencil]:
    local, groups = loop.body.defined(), defaultdict(list)
    for op in (op for op in loop.body.ops if op.opcode == "accumulate"):
        if (form := marching(op.args[0], loop, local)) and (step := form.terms.get(loop.body.params[0])):
            groups[frozenset(form.terms.items()), form.constant % step, op.args[1].type].append((form, op))
    ordered = [sorted(group, key=lambda member: -_lead(loop, member[0], group[0][0])) for group in groups.values()]
    return [group for group in ordered if 0 < _lead(loop, group[0][0], group[-1][0]) <= _WIDEST_STENCIL]


def _lead(loop: Op, form: Linear, other: Linear) -> int:
    """How many trips sooner one address gets anywhere than another."""
    return (form.constant - other.constant) // form.terms[loop.body.params[0]]


def _gather(b: Builder, loop: Op, stencil: Stencil) -> None:
    body, (last, addition), inside = loop.body, stencil[-1], Builder(loop.body, loop.location)
    body.ops = [op for op in body.ops if all(op is not member for _, member in stencil)]
    gathered = None
    for form, op in stencil:
        term = op.args[1]
        for due in reversed(range(_lead(loop, form, last))):
            position = loop.carry(const(term.type, 0))
            body.yields[position], term = term, body.params[position]
            b.emit(
                "accumulate",
                [last.build(b, {body.params[0]: b.add(loop.args[0], due)}), loop.results[position]],
                **op.attrs,
            )
        gathered = total(inside, gathered, term)
    assert gathered
    inside.emit("accumulate", [addition.args[0], gathered], **addition.attrs)


def _apart(b: Builder, loop: Op, stencils: list[Stencil], readers: dict[str, list[Op]]) -> Value | None:
    """Builds the test that no load or store of the loop touches a stencil's addresses."""
    index, local, apart = loop.body.params[0], loop.body.defined(), TRUE

    def extent(forms: list[Linear]) -> tuple[Value, Value]:
        ends = [const(I64, 0), b.sub(loop.args[0], 1)][:: 1 if forms[0].terms.get(index, 0) > 0 else -1]
        low, high = (choose(forms, key=lambda form: form.constant) for choose in (min, max))
        return low.build(b, {index: ends[0]}), b.offset(high.build(b, {index: ends[1]}), 16)

    for stencil in stencils:
        start, end = extent([form for form, _ in stencil])
        for op in readers.get(stencil[0][1].attrs["space"], ()):
            if not (form := marching(op.args[0], loop, local)):
                return None
            low, high = extent([form])
            apart = b.op("and", apart, b.op("or", b.compare("ule", high, start), b.compare("ule", end, low)))  # type: ignore[assignment]
    return apart
