"""Makes accesses in lanes.

Private memory is interleaved: what lay at some offset in one trip's block now lies at that many times the offset, with
the lanes side by side. So where the lanes agree on an index, it is a plain vector access.
"""

from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING, Any, cast

from ..differentiate.links import total
from ..ir import I1, PTR, Builder, Const, Lanes, Op, Region, Scalar, Value, const
from ..ir.nodes import undef
from .bundles import Bundle
from .shapes import moved

if TYPE_CHECKING:
    from .rewrite import Rewrite

_CACHE_LINE, _AHEAD, _BEHIND = 64, 4096, 16384  # bytes


class Accesses:
    def __init__(self, rewrite: Rewrite, before: Builder) -> None:
        self.rewrite, self.b, self.before, self.count = rewrite, rewrite.b, before, rewrite.count
        self.afterwards: list[Callable[[], None]] = []

    def visit(self, op: Op) -> None:
        if op.args[0] in self.rewrite.shapes.private:
            self.private(op)
        elif (bundle := self.rewrite.bundles.of[op]).place is op:
            getattr(self, bundle.pattern.name.lower())(bundle)

    def load(self, type: Scalar, address: Value, mask: Value | None, attrs: dict[str, Any]) -> Value:
        return self.b.emit("load", [address, *self.mask_operand(address, mask)], [type], **attrs)[0]

    def write(self, opcode: str, address: Value, value: Value, mask: Value | None, attrs: dict[str, Any]) -> None:
        if opcode == "accumulate":
            value = total(self.b, self.load(value.type, address, mask, attrs), value)
        self.b.emit("store", [address, value, *self.mask_operand(address, mask)], **attrs)

    def mask_operand(self, address: Value, mask: Value | None) -> list[Value]:
        return [mask] if mask else [const(address.type.of(I1), 1)] if isinstance(address.type, Lanes) else []

    def private(self, op: Op) -> None:
        rewrite, b, type, attrs = self.rewrite, self.b, moved(op).type, _attrs(op)
        address, is_slot = rewrite.get(op.args[0]), rewrite.shapes.is_slot(op)
        if is_slot and op.attrs["space"] not in rewrite.shapes.varying_slots:
            return rewrite.keep(op)
        mask, lanes = rewrite.mask, Lanes(self.count, type.lane)
        if isinstance(address.type, Lanes):
            address = b.offset(address, b.mul(rewrite.steps(), type.size))
        elif mask and op.opcode != "load" and not is_slot and mask is not rewrite.present:
            # Unlike a masked store, a whole one can be read again at once.
            old, new = self.load(lanes, address, None, attrs), rewrite.lanes(op.args[1])
            new = total(b, old, new) if op.opcode == "accumulate" else new
            return self.write("store", address, b.select(mask, new, old), None, attrs)
        else:
            mask = None
        if op.opcode == "load":
            rewrite.same[op.result] = self.load(lanes, address, mask, attrs)
        else:
            self.write(op.opcode, address, rewrite.lanes(op.args[1]), mask, attrs)
        return None

    def elements(self, bundle: Bundle, masked: bool = False) -> dict[int, Value]:
        """What is written to each."""
        found: dict[int, Value] = {}
        for op, element in bundle.members.items():
            found[element] = total(self.b, found.get(element), self.rewrite.lanes(op.args[1]))
        mask = self.rewrite.mask if masked else None
        return {element: self.b.select(mask, value, 0) if mask else value for element, value in found.items()}

    def uniform(self, bundle: Bundle) -> None:
        b, op = self.b, bundle.place
        if op.opcode == "load":
            if self.is_loaded_first(bundle):
                address = bundle.address.address(self.before)
                self.rewrite.same[op.result] = self.before.load(op.result.type, address, **op.attrs)
            else:
                self.rewrite.keep(op)
            self.rewrite.same |= {other.result: self.rewrite.get(op.result) for other in bundle.members}
            return
        terms = self.elements(bundle, masked=True)[0]
        if self.rewrite.varies_within(bundle.address):
            b.emit("accumulate", [self.rewrite.get(op.args[0]), b.reduce("fadd", terms)], **op.attrs)
            return
        self.write("accumulate", sums := self.variable(terms.type), terms, None, {})

        def add_up() -> None:
            found = b.reduce("fadd", b.load(terms.type, sums))
            with b.when(b.compare("une", found, 0)):  # if no trip got that far, the address may be bad
                b.emit("accumulate", [bundle.address.address(b), found], **op.attrs)

        self.afterwards.append(add_up)

    def is_loaded_first(self, bundle: Bundle) -> bool:
        """Whether a uniform load may be made before the loop. LLVM does not know that no trip stores there."""
        ops = (body := self.rewrite.candidate.loop.body).ops
        if bundle.stream.site.region is not body or self.rewrite.varies_within(bundle.address):
            return False
        return all(op.opcode != "guard" for op in Region([], ops[: ops.index(bundle.place)]).walk(guards=False))

    def variable(self, type: Scalar) -> Value:
        """One that starts as zero and lasts for the whole loop."""
        self.before.store(address := self.before.alloca(type.size, 64), const(type, 0))
        return address

    def records(self, bundle: Bundle) -> None:
        """One register at a time, since LLVM makes a poor job of masks of other lengths."""
        rewrite, b, op, length = self.rewrite, self.b, bundle.place, abs(bundle.stride)
        type, used, attrs = moved(op).type, set(bundle.members.values()), _attrs(op)
        order = range(self.count)[:: 1 if bundle.stride > 0 else -1]
        start = b.offset(bundle.address.address(b, rewrite.in_first_lane), order[0] * -length * type.size)
        width = min(self.count, rewrite.machine.register_bits // 8 // type.size) if length > 1 else self.count
        if op.attrs.get("distant"):
            self.prefetch(start, self.count * length * type.size, writing=op.opcode != "load")
        cells = [(lane, element) for lane in order for element in range(length)]
        elements, pieces = {} if op.opcode == "load" else self.elements(bundle), []
        for at in range(0, len(cells), width):
            piece, address = cells[at : at + width], b.offset(start, at * type.size)
            picks = [lane if element in used else self.count for lane, element in piece]
            may_read_gaps = op.opcode == "load" and at + width <= len(cells) - length + max(used) + 1
            whole = not rewrite.mask and (may_read_gaps or self.count not in picks)
            mask = None if whole else b.shuffle(rewrite.mask or const(Lanes(self.count, I1), 1), None, picks)
            if op.opcode == "load":
                pieces.append(self.load(Lanes(width, type.lane), address, mask, attrs))
            elif min(picks) < self.count:
                self.write(op.opcode, address, self.interleave(elements, piece), mask, attrs)
        if pieces:
            self.deal(bundle, _join(b, pieces), length, order)

    def prefetch(self, start: Value, size: int, writing: bool) -> None:
        """The backward sweep goes up each stretch of the tape, and then to the one below. No processor foresees it."""
        for line, distance in product(range(0, size, _CACHE_LINE), (_AHEAD,) if writing else (_AHEAD, -_BEHIND)):
            self.b.emit("prefetch", [self.b.offset(start, line + distance)], writing=writing)

    def deal(self, bundle: Bundle, block: Value, length: int, order: range) -> None:
        for op, element in bundle.members.items():
            self.rewrite.same[op.result] = self.b.shuffle(block, None, (lane * length + element for lane in order))

    def interleave(self, elements: dict[int, Value], cells: list[tuple[int, int]]) -> Value:
        """Picks these pairs of a lane and an element."""
        starts = {element: position * self.count for position, element in enumerate(elements)}
        joined = _join(self.b, list(elements.values()))
        return self.b.shuffle(joined, None, (starts.get(element, 0) + lane for lane, element in cells))

    def stencil(self, bundle: Bundle) -> None:
        """What is meant for addresses beyond this block waits for the next."""
        rewrite, b, count, attrs = self.rewrite, self.b, self.count, _attrs(bundle.place)
        elements = self.elements(bundle, masked=True)
        type, gathered = elements[0].type, elements.pop(0)
        waiting = {element: self.variable(type) for element in elements}

        def shifted(element: int, terms: Value) -> Value:
            return b.shuffle(b.load(type, waiting[element]), terms, range(count - element, 2 * count - element))

        for element, terms in elements.items():
            gathered = total(b, gathered, shifted(element, terms))
            b.store(waiting[element], terms)
        mask = rewrite.mask and b.compare("une", gathered, 0)
        self.write("accumulate", address := bundle.address.address(b, rewrite.in_first_lane), gathered, mask, attrs)
        b.store(beyond := self.variable(PTR), b.offset(address, type.size))

        def finish() -> None:
            rest = const(type, 0)
            for element in waiting:
                rest = total(b, rest, shifted(element, const(type, 0)))  # type: ignore[assignment]
            self.write("accumulate", b.load(PTR, beyond), rest, b.compare("une", rest, 0), attrs)

        self.afterwards.append(finish)

    def gather(self, type: Lanes, addresses: Value, attrs: dict[str, Any]) -> Value:
        """Lane by lane, unless there is a mask: the instruction for it is slower on most processors."""
        if self.rewrite.mask:
            return self.load(type, addresses, self.rewrite.mask, attrs)
        b, found = self.b, cast(Value, undef(type))
        for lane in range(self.count):
            found = b.op("with_lane", found, b.load(type.lane, _lane_of(b, addresses, lane), **attrs), b.add(lane, 0))
        return found

    def rows(self, bundle: Bundle) -> None:
        rewrite, b, op, attrs = self.rewrite, self.b, bundle.place, _attrs(bundle.place)
        type, length, lanes = moved(op).type, max(bundle.members.values()) + 1, range(self.count)
        addresses = b.offset(rewrite.lanes(op.args[0]), -bundle.members[op] * type.size)
        if length == 1 and op.opcode == "load":
            found = self.gather(Lanes(self.count, type.lane), addresses, attrs)
            return self.deal(bundle, found, 1, lanes)
        row = Lanes(length, type.lane)
        if rewrite.mask:  # an idle lane is sent somewhere harmless
            addresses = b.select(rewrite.mask, addresses, b.splat(self.variable(row), self.count))
        padded = 1 << (length - 1).bit_length()
        if op.opcode == "load":
            found_rows = [b.load(row, _lane_of(b, addresses, lane), **attrs) for lane in lanes]
            block = _join(b, [b.shuffle(each, undef(row), range(padded)) for each in found_rows])
            return self.deal(bundle, block, padded, lanes)
        # Lanes may meet, so they take turns.
        values = self.interleave(self.elements(bundle), [(lane, at) for lane in lanes for at in range(padded)])
        places, contents = (b.alloca(value.type.size, 64) for value in (addresses, values))
        b.store(places, addresses)
        b.store(contents, values)
        with b.loop(self.count) as turns:
            lane = turns.body.params[0]
            value = b.load(row, b.offset(contents, b.mul(lane, padded * type.size)))
            self.write(op.opcode, b.load(PTR, b.offset(places, b.mul(lane, PTR.size))), value, None, attrs)
        return None


def _lane_of(b: Builder, value: Value, lane: int) -> Value:
    """Works an address out again for one lane, which is cheaper than taking it out of a vector."""
    if op := value.made_by("splat"):
        return op.args[0]
    op = value.made_by("ptradd", "mul", "shl", "add", "sext", "zext")
    if op and (op.opcode == "ptradd" or all(arg.made_by("splat") or isinstance(arg, Const) for arg in op.args[1:])):
        return b.emit(op.opcode, [_lane_of(b, arg, lane) for arg in op.args], [value.type.lane])[0]
    return b.lane(value, lane)


def _attrs(op: Op) -> dict[str, Any]:
    natural = moved(op).type.align
    return {"space": op.attrs.get("space"), "align": min(op.attrs.get("align", natural), natural)}


def _join(b: Builder, values: list[Value]) -> Value:
    """End to end, with padding up to a power of two of them."""
    while len(values) > 1:
        type = values[0].type
        pairs = zip(values[::2], [*values[1::2], undef(type)])
        values = [b.shuffle(first, second, range(2 * type.lanes)) for first, second in pairs]
    return values[0]
