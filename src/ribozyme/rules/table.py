"""The table of rules.

A rule's formula takes the function's result and then its numeric arguments, all as floats of one type, at least
`double`. A flag is 0 or 1. It returns one of:

- a list with a partial for each argument, where `None` or a missing entry means no dependence;
- a term, whose derivative the result shares;
- a tuple of those, for the result and then for each float that the function writes through a pointer.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature

from ..ir.terms import Term

Partials = list[Term | float | None]
Formula = Callable[..., Term | Partials | tuple[Term | Partials, ...]]


@dataclass(frozen=True)
class Result(Term):
    outputs: list[Term]  # this, and then what was written through pointers
    again: Callable[..., list[Term]]  # the library's outputs for other arguments


@dataclass(frozen=True)
class Rule:
    formula: Formula | None
    arity: int | None = None
    refused: tuple[int, ...] = ()  # the arguments that have no partial
    where: Callable[..., Term] | None = None  # elsewhere the function is differentiated as it is written


RULES: dict[str, list[Rule]] = defaultdict(list)  # by qualified name; overloads differ in arity
RECORDS: dict[str, int] = {}  # the classes that count as that many arguments, each of their first template argument
SAME_AS: dict[str, str] = {}  # those that the C library's function of another name replaces, lane by lane


def define(
    scope: str,
    names: str,
    formula: Formula,
    arity: int | None = None,
    refused: tuple[int, ...] = (),
    where: Callable[..., Term] | None = None,
) -> None:
    """A name is followed by the records that the function takes, if any, as in `cdf(cauchy_distribution)`."""
    rule = Rule(formula, arity or len(signature(formula).parameters) - 1, refused, where)
    for name in names.split():
        RULES[f"{scope}::{name}"].append(rule)


def refuse(scope: str, names: str, *arguments: int) -> None:
    """Refuses the derivative by these arguments or, if none is given, by all that the function can reach."""
    for name in names.split():
        RULES[f"{scope}::{name}"].append(Rule(None, refused=arguments))


def single_precision(name: str) -> str:
    """The C library's name for a function's `float` version."""
    return name.replace("_r", "f_r") if name.endswith("_r") else f"{name}f"
