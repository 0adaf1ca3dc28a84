"""The functions that Python calls, through `rz.run`. Each takes the context and nothing else."""

from collections.abc import Callable

from ..differentiate import Derivative
from ..ir import PTR, Builder, Float, Function, Value, const
from ..symbols import BACKWARD, CALL
from .context import read, write
from .support import build


def exported(name: str, body: Callable[[Builder], object]) -> Function:
    function = build(name, lambda b, _: body(b) and None, [PTR])  # type: ignore[arg-type, return-value]
    function.exported = True
    return function


def plain_entry(callee: str) -> Function:
    return exported(CALL, lambda b: b.call(callee, [read(b, "frame")]))


def derivative_entries(derivative: Derivative, seed: Float | None, budget: int | None) -> list[Function]:
    """With the type of a `seed`, one call runs both sweeps. Otherwise the backward sweep has an entry of its own."""

    def arguments(b: Builder) -> list[Value]:
        return [read(b, "frame"), read(b, "shadow")]

    def backward(b: Builder) -> None:
        b.call(derivative.backward[0].name, [read(b, "root"), *arguments(b)])

    def call(b: Builder) -> None:
        if budget:
            b.call("rz.allow", [budget])
        for tape in b.call(
            derivative.forward[0].name, arguments(b), [v.type for v in derivative.forward[0].body.yields]
        ):
            write(b, "root", tape)
        if seed:
            b.store(read(b, "seed"), const(seed, 1), align=1)
            backward(b)

    return [
        exported(CALL, call),
        *[exported(BACKWARD, backward) for _ in range(bool(derivative.backward and not seed))],
    ]
