"""Random loop nests in C, and a check of their derivatives at many sizes: python tests/random_loops.py 0 150

Most nests have independent trips, and the rest narrowly miss. The programs are sound for any n from 1 up. `x` has n
elements, and each work array has n * w, where w is at least 3, so that it serves as a vector, a matrix or records.
"""

import random
import re
import sys
from dataclasses import dataclass, field
from unittest import mock

import numpy as np
import random_programs
from random_checks import Subject, indented, main, odd_costs

from ribozyme.llvm import binding

SIZES = [1, 2, 3, 7, 8, 9, 16, 31, 33, 70]
SPECIAL = ["exp({})", "log(2.5 + {})", "tanh({})", "cos({})", "sinh({})", "expm1({})", "log1p(fabs({}))", "erfc({})"]
SPECIAL += ["pow(2.5 + {}, 1.5)", "pow({}, 3)", "pow(2.5 + {}, -2)", "lgamma(3.5 + {})", "tan({} / 2)", "exp2({})"]


@dataclass
class Scope(random_programs.Scope):
    """`arrays` are the work arrays that may be read, and `indices` lie in [0, n)."""

    targets: list = field(default_factory=list)  # the work arrays that may be written
    columns: list = field(default_factory=list)  # indices in [0, w)
    elements: list = field(default_factory=list)  # scope -> an element of scratch that has been written
    loops: list = field(default_factory=list)  # for each one around, the indices that move with it


class Generator(random_programs.Generator):
    def __init__(self, chance, single):
        super().__init__(chance, equality=False)
        self.single, self.oddness = single, self.pick([0, 0.05, 0.15, 0.3])
        self.types = self.pick([["long"], ["int"], ["size_t"], ["long", "int", "unsigned", "size_t"]])
        self.before, self.after = [], []  # the nest that is being written

    def odd(self):
        """Whether to do something that may well stand in the way of a transformation."""
        return self.chance.random() < self.oddness

    # Expressions

    def index(self, s):
        i = self.pick(self.pick(s.loops[-2:] + s.loops[-1:])) if s.loops else "(n / 2)"
        others = [f"(n - 1 - {i})", f"at[{i}]", self.pick(s.indices), self.pick(s.indices)]
        rare = [f"(({i} + 3) % n)", f"({i} / 2)", f"({i} ? {i} - 1 : 0)", f"(n / (1 + {i}) - 1)", f"({i} * {i} % n)"]
        return self.pick(rare if self.odd() else [i] * 6 + others)

    def place(self, s, array, i=None):
        i, k = i or self.index(s), self.pick(s.columns[-2:])
        matrix = [f"{array}[{i} * w + {k}]", f"{array}[{k} * n + {i}]"]
        records = [f"{array}[2 * {i} + {self.pick('01')}]", f"((Point *){array})[{i}].{self.pick('xyz')}"]
        loaded = [f"{array}[{i} * shape[0] + {k}]", f"{array}[shape[1] + {i}]"]
        return self.pick(loaded if self.odd() else [f"{array}[{i}]"] * 4 + records + matrix * (len(s.columns) - 1))

    def atom(self, s):
        kinds = [lambda: f"(real)x[{self.index(s)}]"] * (1 if self.single and s.arrays else 3)
        kinds += [lambda: self.place(s, self.pick(s.arrays))] * 4 * bool(s.arrays)
        kinds += [lambda: self.pick(s.elements)(s)] * 4 * bool(s.elements)
        return self.pick([*kinds, *[lambda: self.pick(s.values[-3:])] * 3])()

    def value(self, s):
        text = super().value(s)
        return f"{self.pick(SPECIAL).format(f'sin({text})')} / 8" if self.chance.random() < 0.12 else text

    def condition(self, s):
        """In single precision, rounding would often decide a test of anything but the input."""
        i, j, t = self.index(s), self.index(s), self.threshold()
        a = f"x[{i}] - 0.5" if self.single or self.chance.random() < 0.5 else self.atom(s)
        return self.pick(
            [f"{a} > {t}", f"{a} < {t}", f"{a} < {t}", f"{i} % 3 == 1", f"{i} < {j}", f"{i} != {j}", "n > 8"]
        )

    # Loops

    def header(self, s):
        """The first line of a loop, and the scope inside it."""
        i, type, j = self.name("i"), self.pick(self.types), self.pick(s.loops[-1]) if s.loops else "(n / 2)"
        n, start = f"({type})n", f"{type} {i} ="
        if len(s.loops) > 1 or (s.loops and self.chance.random() < 0.4):
            stop = self.pick(["w", "w", "w", "3", f"1 + {j} % w"])
            return f"for ({start} 0; {i} < {stop}; {i}++) {{", s.inner(4, columns=[i, i], loops=[s.loops[-1]])
        plain = [(f"{start} 0; {i} < {n}; {i}++", [i])] * 5
        shaped = [
            (f"{start} 1; {i} + 1 < {n}; {i}++", [i, f"({i} - 1)", f"({i} + 1)"]),
            (f"{start} 2; {i} + 2 < {n}; {i}++", [i, f"({i} - 2)", f"({i} + 1)", f"({i} + 2)"]),
            (f"{start} 0; {i} < {n} / 3; {i}++", [f"(3 * {i})", f"(3 * {i} + 1)", f"(3 * {i} + 2)"]),
            (f"{start} 0; {i} + 1 < {n}; {i} += 2", [i, f"({i} + 1)"]),
            (f"{start} n; {i}-- > 0;", [i]),
            (f"long {i} = n - 1; {i} >= 0; {i} -= {self.pick('123')}", [i]),
            (f"{start} {j} % 2; {i} < {n}; {i} += w", [i]),
        ]
        ragged = [
            (f"{start} 0; {i} < {j}; {i}++", [i, f"({j} - {i})"]),
            (f"{start} 0; {i} <= {j}; {i}++", [i, f"({j} - {i})"]),
            (f"{start} {j} + 1; {i} < {n}; {i}++", [i]),
            (f"{start} at[{j}]; {i} < {n}; {i}++", [i]),
        ]
        strange = [
            (f"{start} 0; {i} < {n} && x[{i}] < 1.35 + {self.threshold()} / 9; {i}++", [i]),
            (f"long {i} = {j}; {i} >= 0 && {i} < n; {i} += shape[2]", [i]),
            (f"{start} 1; {i} < {n}; {i} *= 2", [i]),
        ]
        text, indices = self.pick(strange if self.odd() else plain + shaped + ragged * (1 + bool(s.loops)))
        return f"for ({text}) {{", s.inner(12, indices=indices[:1], loops=[indices])

    def body(self, s, statements):
        lines = []
        for _ in range(statements):
            nested = [self.reduce, self.reduce, self.converge, self.scratch, self.scratch, self.spread, self.branch]
            flat = [self.name_value, self.write, self.write]
            lines += self.pick(nested if s.trips < 100 and self.chance.random() < 0.9 - 0.2 * s.depth else flat)(s)
        return lines

    def name_value(self, s):
        t = self.name("t")
        value = self.pick([self.value(s)] * 3 + [f"{self.condition(s)} ? {self.value(s)} : 0"])
        s.values.append(t)
        return [f"real {t} = {value};"]

    def write(self, s):
        if not s.targets:
            return self.name_value(s)
        own = None if self.odd() else s.loops[0][0]
        target, value = self.place(s, out := self.pick(s.targets), own), self.value(s)
        adding = [f"{self.place(s, out)} {self.pick('+-')}= ({value}) / {s.trips};"]
        storing = [f"{target} = {value};", f"{target} = {target} / 2 + {value};", f"{target} *= cos({value});"]
        point = [" ".join(f"((Point *){out})[{s.loops[0][0]}].{member} = {self.value(s)};" for member in "xzy")]
        return [self.pick(adding if len(s.loops) > 1 and not self.odd() else adding * 2 + storing + point)]

    def branch(self, s):
        def arm():
            inner = s.inner()
            return [*self.body(inner, 1), f"{t} = {self.value(inner)};"]

        t = self.name("t")
        lines = [f"real {t} = {self.atom(s)};", f"if ({self.condition(s)}) {{", *arm()]
        lines += [*(["} else {", *arm()] if self.chance.random() < 0.4 else []), "}"]
        s.values.append(t)
        return lines

    def spread(self, s):
        header, inner = self.header(s)
        return [header, *self.body(inner, self.pick([0, 0, 1])), *self.write(inner), "}"]

    def reduce(self, s):
        (header, inner), r, k = self.header(s), self.name("r"), self.name("k")
        lines = [f"if ({self.condition(inner)}) {self.pick(['continue', 'break'])};"] if self.odd() else []
        lines += self.body(inner, self.pick([0, 0, 1] if s.loops else [0, 1, 1, 2, 3]))
        term, i, test = self.value(inner), inner.loops[-1][0], self.condition(inner)
        term = f"({term}) * {inner.values[-1]}" if len(inner.values) > len(s.values) else f"({term})"
        entry = f"real c = {term} + (real){header.split()[2]} * 0.0137;"  # so that no tie is left to rounding
        sums = [
            ("0", f"{r} += {term};"),
            (self.atom(s), f"{r} -= {term};"),
            ("0", f"if ({test}) {r} += {term}, {k}++;"),
        ]
        searches = [
            ("9", f"{entry} {r} = fmin({r}, c);"),
            (self.atom(s), f"{entry} {r} = fmax(c, {r});"),
            ("9", f"{entry} if (c < {r}) {r} = c;"),
            ("-9", f"{entry} if (c {self.pick(['>', '>='])} {r}) {r} = c, {k} = {i};"),
            ("0", f"{r} = {term};"),
        ]
        serial = [
            ("1", f"{r} *= 1 + {term} / 40;"),
            ("0", f"{r} = {r} / 2 + {term};"),
            ("0", f"{r} += {term} * cos({r}) / 9;"),
        ]
        start, step = self.pick(serial if self.odd() else sums * 3 + searches)
        s.values.append(r)
        finish = f"{r} = {self.pick([f'{r} / 20', f'atan({r} / 4)'])} + (real)x[{k} % n] / 8;"
        return [f"real {r} = {start};", f"long {k} = 0;", header, *lines, step, "}", finish]

    def converge(self, s):
        t, c = self.name("t"), self.name("c")
        inner = s.inner(4, values=[t, t])
        s.values.append(t)
        test = f"{c} > 0.1 + {self.threshold()} / 5"
        start = f"real {t} = {self.atom(inner.inner(values=s.values[:1] * 3))}; double {c} = x[{self.index(s)}] - 0.4;"
        step = [*self.body(inner, self.pick([0, 0, 1])), f"{t} = {t} / 2 + ({self.value(inner)}) / 2, {c} *= 0.6;"]
        return [start, *self.pick([[f"while ({test}) {{", *step, "}"], ["do {", *step, f"}} while ({test});"]])]

    def scratch(self, s):
        """A block is written, perhaps only in part, and then read."""
        u, j, i, type = self.name("u"), self.name("j"), s.loops[-1][0], self.pick(self.types)
        short = len(s.loops) > 1 or self.chance.random() < 0.6
        size, kind = ("w", "columns") if short else ("n", "indices")
        inner = s.inner(4, **{kind: [j] * 3}, loops=[s.loops[-1] if short else [j]])
        up, down = f"for ({type} {j} = 0; {j} < {size}; {j}++)", f"for ({type} {j} = {size}; {j}-- > 0;)"
        fill, add = f"{u}[{j}] = {self.value(inner)};", f"{u}[{j}] += {self.value(inner)};"
        whole = [
            [f"{up} {fill}"],
            [f"{down} {fill}"],
            [f"{up} {u}[{j}] = 0;", f"{down} {add}"],
            [f"memset({u}, 0, {size} * sizeof *{u});", f"{up} if ({self.condition(inner)}) {add}"],
            [f"{up} {u}[{j}] = {j} ? {u}[{j} - 1] * cos({self.value(inner)}) : 1;"],
            [f"{up} {fill}", f"{up} {u}[{j}] = sin({u}[{j}] + {u}[0]);"],
            *[[f"memcpy({u}, {array} + {i}, {size} * sizeof *{u});"] for array in s.arrays[:1]],
        ]
        partial = [
            [f"{up} if ({self.condition(inner)}) {fill}"],
            [f"for (long {j} = 1; {j} < {size}; {j}++) {fill}"],
            [f"for (long {j} = 0; {j} < {size} && {j} <= {i}; {j}++) {fill}"],
            [f"for (long {j} = 0; {j} < {size}; {j} += 2) {fill}"],
            [f"{up} {u}[{j}] = {u}[{size} - 1 - {j}] / 2 + {self.value(inner)};"],
            [f"if ({self.condition(s)}) {up} {fill}"],
        ]
        heap, t = f"real *{u} = calloc({size}, sizeof *{u});", self.name("t")
        local = [heap, heap.replace("calloc(", "malloc(").replace(",", " *"), f"real {u}[{size}];"]
        home = self.pick([None, None, None, *local, *[f"real {u}[8];"] * 2 * short])
        if not home:
            self.before.append(heap)
            self.after += [*[f"sum += {u}[0];"] * self.odd(), f"free({u});"]
        lines = self.pick(partial if home in (None, heap) and (self.odd() or self.odd()) else whole)
        reading = s.inner(elements=[lambda s: f"{u}[{self.pick(s.columns[-2:]) if short else self.index(s)}]"])
        reading.depth -= 1
        lines += [*self.reduce(reading), f"{t} = {self.value(reading)} + {reading.values[-1]} * {u}[{size} - 1];"]
        s.values.append(t)
        return [f"real {t};", "{", *filter(None, [home]), *lines, *[f"free({u});"] * (home in local[:2]), "}"]

    # Nests

    def shape(self):
        """The declarations of a matrix's rows and columns, and their names."""
        rows, columns, type = self.name("rows"), self.name("columns"), self.pick(["long", "int"])
        sizes = self.pick([("w", "n"), ("w", "n"), ("n", "w"), ("n / 4", "4 * w"), ("2 * w", "n / 2")])
        return f"{type} {rows} = {sizes[0]}, {columns} = {sizes[1]};", type, rows, columns

    def table(self, s, out, read):
        """Each cell depends on some near it, in place."""
        (start, type, rows, columns), i, j, left = self.shape(), self.name("i"), self.name("j"), self.name("t")

        def over(index, stop):
            up, down = f"{index} = 2; {index} + 2 < {stop}; {index}++", f"{index} = {stop} - 3; {index} > 1; {index}--"
            return f"for ({type} {self.pick([up, up, up, down])}) {{"

        row = self.pick(["({})"] * 3 + ["(({}) % 2)", "(({}) % 3)", "0", "(({}) / 2)"]) + f" * {columns}"
        here = f"{out}[{row.format(i)} + {j}]"

        def near():
            down, across = self.pick([-1, -1, 0, 0, 0, 1, -2]), self.pick([-1, -1, 0, 1, 1, -2, 2])
            column = self.pick([f"{columns} - 1 - {j}", "2"]) if self.odd() else f"{j} + {across}"
            return f"{self.pick([out] * 3 + read)}[{row.format(f'{i} + {down}')} + {column}]"

        terms = [near(), near(), self.pick([near(), left, left])]
        formula = self.pick(["({} + {} + {}) / 3", "sin({} - {}) * cos({})", "log(exp({} / 4) + exp({} / 4)) - {} / 2"])
        edge = f"{out}[{row.format(f'{i} + {self.pick([0, 1, -1])}')} + {self.pick(['1', '3', f'{columns} - 2'])}]"
        before, after = (self.pick([[], [], [f"if ({columns} > 4) {edge} = {left} / 2;"]]) for _ in range(2))
        inner = over(j, self.pick([columns] * 3 + [f"{columns} - {i} % 3"]))
        step = f"{left} = {here} = {formula.format(*terms)};" + self.pick(["", f" sum += {left} * {left} / 99;"])
        return [start, over(i, rows), f"real {left} = v;", *before, inner, step, "}", *after, "}"]

    def dense(self, s, out, read):
        """A product of matrices, with its loops in any order, or an elimination."""
        (start, type, rows, columns), (i, j, k) = self.shape(), map(self.name, "ijk")
        a, b, depth = self.pick(read), self.pick(read), f"({rows} < {columns} ? {rows} : {columns})"
        if self.chance.random() < 0.3:
            first = f"{k} + {self.pick('1110')}"
            loops = [(k, 0, depth), (i, first, rows), (j, self.pick([first, 0]), columns)]
            a, b = out, out
        else:
            loops = self.chance.sample([(i, 0, rows), (j, 0, columns), (k, 0, depth)], 3)
        target, factor = f"{out}[{i} * {columns} + {j}]", self.pick(["{}", "{}", "sin({})"])
        term = f"{factor.format(f'{a}[{i} * {columns} + {k}]')} * {b}[{k} * {columns} + {j}] / (real)(9 * n)"
        step = self.pick(
            [f"{target} -= {term};"] * 3 + [f"sum += {term} * {target};", f"{target} = {target} / 2 + {term};"]
        )
        return [start, *(f"for ({type} {x} = {low}; {x} < {high}; {x}++)" for x, low, high in loops), step]

    def nest(self, s, arrays):
        """It reads some of the arrays, and seldom one that it writes."""
        self.before, self.after, out = [], [], self.pick(arrays)
        read = [array for array in arrays if array != out or self.odd()]
        inner = s.inner(arrays=self.chance.sample(read, self.chance.randint(self.single, len(read))))
        inner.depth, kind = (
            0,
            self.pick(["sum", "sum", "sum", "both", "map", "map", "stencil", "table", "table", "dense"]),
        )
        inner.targets = [out] * (kind != "sum")
        if kind == "stencil":
            a, i = self.pick(read), self.name("i")
            near = [f"{a}[{i} {shift}]" for shift in self.chance.sample(["- 1", "+ 1", "+ 0", "+ 2", "- w", "+ w"], 3)]
            formula = self.pick(["({} + {} + {}) / 3", "sin({} - {}) * {}", "{} / 2 + {} * cos({})"]).format(*near)
            lines = [f"for ({self.pick(self.types)} {i} = w; {i} < n * w - w; {i}++) {out}[{i}] = {formula};"]
        elif kind in ("table", "dense"):
            lines = getattr(self, kind)(inner, out, read)
        elif kind == "map":
            header, trip = self.header(inner)
            lines = [header, *self.body(trip, self.pick([0, 1, 2])), *self.write(trip), "}"]
        else:
            lines = self.reduce(inner)
            lines.append(self.pick(["sum += {};", "sum += {};", "sum += sin({});", "v = {};"]).format(inner.values[-1]))
        return [*self.before, *lines, *self.after]

    def lines(self):
        arrays, i, table = ["a", "b", "d"][: self.pick([2, 2, 3])], self.name("i"), self.pick([*self.types, "short"])
        s = Scope(values=["v"], indices=["0", "(n - 1)"], columns=["1", self.pick("02")])
        lines = [f"{self.pick(self.types)} w = {self.pick(['3', '4', '3 + n % 4', '3 + n % 4', '3 + n % 6'])};"]
        lines += [
            f"{table} *at = malloc(n * sizeof *at);",
            "for (long i = 0; i < n; i++) at[i] = (i * i + 3 * i + 1) % n;",
        ]
        lines += ["shape[0] = w, shape[1] = n % 3, shape[2] = n % 2 ? -1 : 2;", "real sum = 0, v = x[n / 2];"]
        for array in arrays:
            lines.append(f"real *{array} = malloc(n * w * sizeof *{array});")
            lines.append(
                f"for (long {i} = 0; {i} < n * w; {i}++) {array}[{i}] = x[{i} % n] * {self.number()} - {i} % 5 * 0.11;"
            )
        for _ in range(self.pick([1, 1, 2, 2, 3])):
            if self.chance.random() < 0.3:
                steps = [line for _ in range(self.pick([1, 2])) for line in self.nest(s, arrays)]
                swap = ["real *swap = a; a = b, b = swap;"] * self.pick([0, 1, 1])
                lines += ["for (int step = 0; step < 2 + n % 3; step++) {", *steps, *swap, "}"]
            else:
                lines += self.nest(s, arrays)
        for array in (array for array in arrays if re.search(rf"\b{array}\b[^;=]* [-+*]?= ", "".join(lines[6:]))):
            lines.append(f"for (long i = 0; i < n * w; i++) sum += {array}[i] * (real)(i % 7 + 1) / (real)(9 * n);")
        lines += [" ".join(f"free({array});" for array in ["at", *arrays]), "return sum + v;"]
        top = [f"#include <{name}.h>" for name in ("math", "stdlib", "string")]
        top += ["typedef double real;", "typedef struct { real x, y, z; } Point;"]
        return [
            *top,
            "double f(const double *x, long n) {",
            "long *shape = malloc(n * 24);",
            *lines[:-1],
            "free(shape);",
            lines[-1],
            "}",
        ]


def is_single(seed):
    return seed % 4 == 3


def in_doubles(seed):
    chance = random.Random(seed)
    while len(lines := Generator(chance, is_single(seed)).lines()) > 75:
        pass
    return indented([f"// Random loops {seed}.", *lines])


def program(seed, optimised=False):
    text = in_doubles(seed)
    if is_single(seed):
        text = re.sub(r"\d\.\d{1,4}\b", r"\g<0>f", text.replace("double real", "float real"))
        text = re.sub(r"\b(?!for|if|while|free|sizeof|[cm]alloc|mem|f\()([a-z]\w*)\(", r"\1f(", text)
    return text


def check(seed, folder, optimised=False):
    """Returns the number of sizes at which finite differences could not judge forward mode.

    Some programs are widened as if the processor had narrower registers.
    """
    lacking = {1: ("avx512",), 4: ("avx512", "avx2")}.get(seed % 7, ())
    features = frozenset(name for name in binding.features() if not name.startswith(lacking))
    subject = Subject(seed, folder, program(seed), optimised, in_doubles(seed) if is_single(seed) else None)
    chance = np.random.default_rng(seed)
    with mock.patch.object(binding, "features", lambda: features), odd_costs(seed):
        return sum(subject.check(chance.uniform(0.5, 1.5, n), chance.normal(size=(1, n)) / n**0.5) for n in SIZES)


if __name__ == "__main__":
    sys.exit(main(program, check))
