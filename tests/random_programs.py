"""Random C programs, each with an `f(x, n)`, and a check of their derivatives: python tests/random_programs.py 0 150

The programs are sound by construction for any n from 12 to 37. Every stored double lies within LIMIT of zero, every
index lies in [0, n), and every array in scope has n initialised elements. A pointer is only ever given an array that
was in scope when the pointer was declared, so it cannot dangle.
"""

import itertools
import math
import random
import sys
from dataclasses import dataclass, field, replace

import numpy as np
from random_checks import Subject, indented, main, odd_costs

N, LIMIT = 12, 2
TRIPS = 200  # no loop or call opens in a statement that already runs this often
# A formula, and a bound on its size from the bounds of its operands.
FORMULAS = {
    "({} + {})": lambda a, b: a + b,
    "({} - {})": lambda a, b: a + b,
    "({} * {})": lambda a, b: a * b,
    "({} / (2 + cos({})))": lambda a, b: a,
    "fma({}, {}, 0.3)": lambda a, b: a * b + 0.3,
    "fmin({}, {})": max,
    "fmax({}, {})": max,
    "atan2({}, 1 + fabs({}))": lambda a, b: 1.6,
    "pow(1.5 + sin({}), cos({}))": lambda a, b: 2.5,
    "hypot({}, 1)": lambda a, b: a + 1,
    "sqrt(1 + {0} * {0})": lambda a, b: a + 1,
    "log(1 + fabs({}))": lambda a, b: math.log1p(a),
    "exp(-fabs({}))": lambda a, b: 1,
    "asin(0.8 * sin({}))": lambda a, b: 1,
    "cbrt(2 + sin({}))": lambda a, b: 1.5,
    "erf({})": lambda a, b: 1,
}


@dataclass
class Scope:
    """What a statement may use. All but `actions` and `exits` hold C text."""

    constants: list = field(default_factory=list)  # arrays that nothing writes
    views: list = field(default_factory=list)  # read-only pointers to arrays that may be written
    arrays: list = field(default_factory=list)  # writable
    values: list = field(default_factory=list)  # read-only doubles
    scalars: list = field(default_factory=list)  # writable
    indices: list = field(default_factory=list)
    actions: list = field(default_factory=list)  # scope -> a statement that changes something declared earlier
    frees: list = field(default_factory=list)
    exits: dict = field(default_factory=dict)  # jump statement -> how many of `frees` outlive it
    trips: int = 1
    depth: int = 0

    def inner(self, trips=1, **more):
        """A copy for a nested block, with `more` added to the lists of those names."""
        lists = {key: old + more.get(key, []) for key, old in vars(self).items() if isinstance(old, list)}
        return replace(self, **lists, exits=dict(self.exits), trips=self.trips * trips, depth=self.depth + 1)


class Generator:
    """Each program draws on its own subset of the features, so that a fault in one does not hide the others."""

    def __init__(self, chance, equality):
        self.chance, self.pick, self.equality = chance, chance.choice, equality
        self.counter, self.top, self.functions = itertools.count(), [], []
        self.globals = Scope(depth=1)
        data = [self.storage, self.grown, self.table, self.pointers, self.rows, self.structs, self.pair]
        data += [self.unions] * 2
        control = [self.loop, self.branch, self.switch, self.leave, self.skip, self.tangle, self.call, self.call]
        self.declarations = [self.storage, *chance.sample(data, chance.randint(1, 4))]
        self.compound = [self.loop, *chance.sample(control, chance.randint(2, 6))]
        self.simple = [self.assign, self.act, self.act, *chance.sample([self.sweep, self.reduce, self.move] * 2, 3)]

    def name(self, stem):
        return f"{stem}{next(self.counter)}"

    def number(self):
        return f"{self.chance.uniform(0.2, 0.9):.2f}"

    def threshold(self):
        """A constant with so many digits that rounding never decides a comparison with it."""
        return f"{self.chance.uniform(0.05, 0.9):.9f}"

    # Expressions, none of which has a side effect.

    def index(self, s):
        i, j, c = self.pick(s.indices[-2:]), self.pick(s.indices), self.chance.randrange(1, N)
        data = f"(long)({self.threshold()} + 5 * fabs({self.pick(s.scalars)}))"
        return self.pick([i, i, i, i, j, str(c), f"(n - 1 - {i})", f"({i} + {c}) % n", f"({i} * {c} + {j}) % n", data])

    def readable(self, s):
        return self.pick(s.constants + s.views + s.arrays)

    def atom(self, s):
        if self.chance.random() < 0.65:
            return f"{self.readable(s)}[{self.index(s)}]"
        return self.pick([*s.values, *s.scalars, self.number()])

    def formula(self, s, depth):
        if depth == 0:
            return self.atom(s), LIMIT
        (a, left), (b, right) = self.formula(s, depth - 1), self.formula(s, self.chance.randrange(depth))
        if self.chance.random() < 0.08:
            return f"({self.condition(s)} ? {a} : {b})", max(left, right)
        form = self.pick(list(FORMULAS)[: self.pick([3, len(FORMULAS)])])
        return form.format(a, b), FORMULAS[form](left, right)

    def value(self, s):
        text, bound = self.formula(s, self.pick([0, 1, 1, 1, 2]))
        if bound <= LIMIT:
            return text
        return self.pick([f"sin({text})", f"tanh({text})", f"atan({text})", f"({text} / {math.ceil(bound / LIMIT)})"])

    def condition(self, s):
        a, b, i, j, t = self.atom(s), self.atom(s), self.index(s), self.index(s), self.threshold()
        floats = [f"{a} > {t}", f"{a} < {b} - {t}", f"{a} * {b} >= {t}", f"({a} < {t} || {i} == {j})"]
        return self.pick([*floats, f"{i} % 3 == 1", f"{i} < {j}", f"({i} % 2 && {a} > {t})"])

    def either(self, s, arrays):
        a, b = self.pick(arrays), self.pick(arrays)
        return self.pick([a, f"({self.condition(s)} ? {a} : {b})"])

    # Declarations add to the scope, and fold what they hold into `sum` when the block ends.

    def fill(self, s, array, stop="n"):
        i = self.name("i")
        value = self.value(s.inner(indices=[i if stop == "n" else f"({i} % n)"] * 2))
        return f"for (long {i} = 0; {i} < {stop}; {i}++) {array}[{i}] = {value};"

    def storage(self, s):
        a = self.name("a")
        stack = [f"double {a}[40];", f"double {a}[n + 3];", f"double {a}[40] = {{0}};"]
        heap = [f"double *{a} = malloc((n + 3) * sizeof *{a});", f"double *{a} = calloc(n + 3, sizeof *{a});"]
        kind = self.pick(stack + heap + ["global", "global"] * (s.depth == 0))
        lines = [] if kind == "global" else [kind]
        if kind in (stack[2], heap[1]) and s.arrays:
            lines.append(f"memcpy({a} + 1, {self.readable(s)}, {self.pick(['n', 'n / 2', '5'])} * sizeof(double));")
        else:
            lines.append(self.fill(s, a, stop="n + 3"))
        if kind == "global":
            self.top.append(f"static double {a}[40];")
            self.globals.arrays.append(a)
        s.frees += [f"free({a});"] * (kind in heap)
        written_once = s.arrays and kind != "global" and self.chance.random() < 0.3
        (s.constants if written_once else s.arrays).extend([a, f"({a} + {self.pick([1, 2, 3])})"])
        return lines

    def grown(self, s):
        """A heap block that moves, and is shared only afterwards."""
        a, b, i = self.name("a"), self.name("a"), self.name("i")
        lines = [f"double *{a} = malloc(n * sizeof *{a});", self.fill(s, a)]
        inner = s.inner(views=[a] * 4, indices=[i])
        grow = [f"{a} = realloc({a}, ({i} + 1) * n * sizeof *{a});", self.fill(inner, f"({a} + {i} * n)")]
        renew = [f"double *{b} = malloc(n * sizeof *{b});", self.fill(inner, b), f"free({a});", f"{a} = {b};"]
        body, arrays = self.pick([(grow, [a, f"({a} + 2 * n)"]), (renew, [a])])
        lines += [f"for (long {i} = 1; {i} < 3 + ({self.condition(s)}); {i}++) {{", *body, "}"]
        s.arrays += arrays
        s.frees.append(f"free({a});")
        return lines

    def table(self, s):
        t = self.name("table")
        self.top.append(f"static const double {t}[40] = {{{', '.join(self.number() for _ in range(N))}}};")
        s.constants.append(t)
        return []

    def pointers(self, s):
        p, q, writable = self.name("p"), self.name("p"), self.chance.random() < 0.5
        kind, targets = ("double", s.arrays[:]) if writable else ("const double", s.constants + s.views + s.arrays)
        lines = [f"{kind} *{p} = {self.either(s, targets)}, *{q} = {self.either(s, targets)};"]
        if s.depth == 0 and self.chance.random() < 0.4:
            self.top.append(f"static {kind} *{p}, *{q};")
            lines = [f"{name} = {self.either(s, targets)};" for name in (p, q)]
            (self.globals.arrays if writable else self.globals.views).extend([p, q])
        (s.arrays if writable else s.views).extend([p, q])
        s.actions.append(lambda s: f"{{ {kind} *swap = {p}; {p} = {q}; {q} = swap; }}")
        s.actions.append(lambda s: f"{self.pick([p, q])} = {self.either(s, targets)};")
        return lines

    def rows(self, s):
        r, writable = self.name("rows"), self.chance.random() < 0.5
        kind, targets = ("double", s.arrays[:]) if writable else ("const double", s.constants + s.views + s.arrays)
        line = f"{kind} *{r}[3] = {{{', '.join(self.chance.choices(targets, k=3))}}};"
        (s.arrays if writable else s.views).extend([f"{r}[1]", f"{r}[{self.pick(s.indices)} % 3]"])
        s.actions.append(lambda s: f"{r}[{self.index(s)} % 3] = {self.pick([*targets, f'{r}[0]', f'{r}[2]'])};")
        return [line]

    def structs(self, s):
        kind, a, step, i = self.name("Item"), self.name("items"), self.name("step"), self.name("i")
        fields = self.chance.sample(["int at;", "double w;", "double *p;", "double v[3];"], 4)
        own = Scope(views=["s.p"], values=["u", "s.v[0]", "s.v[s.at % 3]"], scalars=["s.w"], indices=["s.at"])
        result = self.pick(["s", f"depth ? {step}({step}(s, s.v[1], n, depth - 1), u, n, 0) : s"])
        self.top += [
            f"typedef struct {{ {' '.join(fields)} }} {kind};",
            f"static {kind} {step}({kind} s, double u, long n, int depth) {{",
            f"s.v[s.at % 3] = {self.value(own)};",
            "s.at = (s.at + 5) % n;",
            f"return {result};",
            "}",
        ]
        inner = s.inner(indices=[i, i])
        parts = f".at = {i}, .w = {self.value(inner)}, .p = {self.either(inner, s.arrays)}, .v = {{{self.atom(inner)}}}"
        lines = [f"{kind} {a}[3];", f"for (long {i} = 0; {i} < 3; {i}++) {a}[{i}] = ({kind}){{{parts}}};"]
        some = f"{a}[{self.pick(s.indices)} % 3]"
        s.scalars += [f"{some}.w", f"{a}[1].v[{self.pick(s.indices)} % 3]", f"{some}.v[0]"]
        s.arrays.append(f"{some}.p")
        s.indices.insert(0, f"{a}[2].at")
        s.actions.append(lambda s: f"{a}[{self.index(s)} % 3] = {a}[{self.index(s)} % 3];")
        s.actions.append(lambda s: f"{some} = {step}({a}[{self.index(s)} % 3], {self.atom(s)}, n, k % 3);")
        return lines

    def pair(self, s):
        """A struct small enough to travel in registers."""
        kind, a, turn = self.name("Pair"), self.name("pair"), self.name("turn")
        other, update = self.pick([("double", "sin(s.w * u)"), ("int", "!s.z"), ("long", "(s.z + 1) % 3")])
        fields, result = self.chance.sample(["double w;", f"{other} z;"], 2), f".w = atan(s.w + s.z * u), .z = {update}"
        self.top.append(f"typedef struct {{ {' '.join(fields)} }} {kind};")
        self.top.append(f"static {kind} {turn}({kind} s, double u) {{ return ({kind}){{{result}}}; }}")
        line = f"{kind} {a} = {{.w = {self.value(s)}, .z = 1}};"
        s.scalars.append(f"{a}.w")
        s.actions.append(lambda s: f"{a} = {turn}({a}, {self.atom(s)});")
        return [line]

    def unions(self, s):
        """Cells that hold a double, and at other times some of: a count, an address, bytes or floats."""
        u, targets = self.name("cells"), s.constants + s.views + s.arrays
        members = {
            "d": ("double d", "{0}.d", lambda s: f"c->d = {self.value(s)}"),
            "l": ("long l", "(double){0}.l / n", lambda s: f"c->l = {self.index(s)}"),
            "i": ("int i", "(double){0}.i / 0x7fffffff", lambda s: f"c->i = {self.index(s)} << 25"),
            "c": ("char c[8]", "{0}.c[5] / 40.0", lambda s: f"c->c[5] = {self.index(s)}"),
            "p": ("const double *p", "{0}.p[3]", lambda s: f"c->p = {self.pick(targets)}"),
            "f": ("float f[2]", "{0}.f[1] * 0.5", lambda s: f"c->f[1] = {self.index(s)} % 4"),
        }
        chosen = [members["d"], *self.chance.sample(list(members.values())[1:], self.chance.randint(1, 3))]
        for cell in (f"{u}[0]", f"{u}[{self.pick(s.indices)} % 3]"):
            reads = [f"{cell}.tag == {tag} ? {read.format(cell)} : " for tag, (_, read, _) in enumerate(chosen)]
            s.values.append(f"({''.join(reads)}0)")

        def write(s, at=None):
            tag = self.chance.randrange(len(chosen)) if at != 0 else 0
            change = f"{chosen[tag][2](s)}, c->tag = {tag}"
            return f"{{ struct {u} *c = {u} + {self.index(s) if at is None else at} % 3; {change}; }}"

        def move(s):
            a, b = (f"{u}[{self.index(s)} % 3]" for _ in range(2))
            word = self.pick(["char", "short", "int", "long"])
            swap = (
                f"{word} w; memcpy(&w, p + j, sizeof w); memmove(p + j, q + j, sizeof w); memcpy(q + j, &w, sizeof w);"
            )
            each = f"for (size_t j = 0; j < sizeof *{u}; j += sizeof({word}))"
            in_words = f"{{ char *p = (char *)&{a}, *q = (char *)&{b}; {each} {{ {swap} }} }}"
            return self.pick(
                [f"{a} = {b};", f"{{ struct {u} held = {a}, *p = &{b}; *{u} = *p, *p = held; }}", in_words]
            )

        self.top.append(f"struct {u} {{ int tag; union {{ {' '.join(f'{member};' for member, _, _ in chosen)} }}; }};")
        before = s.inner()
        del before.values[-2:]
        s.actions += [write, write, move, move]
        return [f"struct {u} {u}[3];", *(write(before, at) for at in range(3))]

    # Statements.

    def assign(self, s):
        target, value = self.pick([self.pick(s.scalars), f"{self.pick(s.arrays)}[{self.index(s)}]"]), self.value(s)
        blend = f"{target} = 0.7 * {target} + 0.3 * {value};"
        others = [f"{target} = {value};", f"{target} *= cos({value});", f"sum += {value} / {s.trips};"]
        return [self.pick([blend, blend, *others, f"k = ({self.index(s)} + k + 1) % n;"])]

    def act(self, s):
        return [self.pick(s.actions)(s)] if s.actions else self.assign(s)

    def sweep(self, s):
        out, i = self.pick(s.arrays), self.name("i")
        a = self.pick([out, self.readable(s)])
        stencil = f"0.25 * ({a}[{i} - 1] + {a}[{i} + 1]) + 0.5 * {self.pick([f'{a}[{i}]', self.atom(s)])}"
        update = f"0.5 * {out}[{i}] + 0.25 * {self.readable(s)}[{i}] * {self.pick(s.scalars)}"
        body = self.pick([stencil, update])
        return [self.pick([f"for (long {i} = 1; {i} < n - 1; {i}++) {out}[{i}] = {body};"] * 3 + [self.fill(s, out)])]

    def reduce(self, s):
        r, i, a = self.name("r"), self.name("i"), self.readable(s)
        each, term = f"for (long {i} = 0; {i} < n; {i}++)", self.value(s.inner(indices=[i, i]))
        # The optimiser may put one side of an equality for the other, which keeps values but not derivatives.
        reaches = "==" if self.equality else ">="
        find = f"{each} if ({a}[{i}] {reaches} {r}) {{ sum += sin({a}[{i}]) / {s.trips}; break; }}"
        start, *body = self.pick(
            [
                ["0", f"{each} {r} += {term} / n;"],
                ["0", f"for (const double *at = {a}; at != {a} + n; at++) {r} += *at * *at / (2 * n);"],
                ["1", f"{each} {r} *= 1 + 0.3 * {term} / n;"],
                ["INFINITY", f"{each} {r} = fmin({r}, {term});"],
                [f"{a}[0]", f"{each} if ({a}[{i}] > {r}) {r} = {a}[{i}];", find],
            ]
        )
        return [f"double {r} = {start};", *body, f"sum += {r} / {s.trips}, {self.pick(s.scalars)} = {r};"]

    def move(self, s):
        a, c = self.pick(s.arrays), self.chance.randrange(1, 5)
        size = f"{self.pick([f'(n - {c})', str(c), f'({self.index(s)} / 2)'])} * sizeof(double)"
        moves = [f"memmove({a} + {c}, {a}", f"memmove({a}, {a} + {c}", f"memmove({a} + {c}, {self.readable(s)}"]
        copies = [f"memcpy({a} + {c}, {source}" for source in s.constants[-2:]]
        return [f"{self.pick([*moves, *copies, f'memset({a} + {c}, 0'])}, {size});"]

    def loop(self, s, jump=None):
        i, j = self.name("i"), self.pick(s.indices[-2:])
        header, trips = self.pick(
            [
                (f"long {i} = 0; {i} < n; {i}++", N),
                (f"int {i} = 0; {i} < 3; {i}++", 3),
                (f"long {i} = n - 1; {i} >= 0; {i}--", N),
                (f"unsigned {i} = n; {i}-- > 0;", N),
                (f"long {i} = {j} % 2; {i} < n; {i} += {self.pick(['2', '3', 'n / 3', '1 + k'])}", 5),
                (f"long {i} = 0; {i} <= {j}; {i}++", 6),
                (f"long {i} = {j} + 1; {i} < n; {i}++", 6),
                (f"long {i} = 1; {i} < n; {i} *= 2", 4),
                (f"long {i} = 0; {i} < n && ({i} < 2 || {self.condition(s.inner(indices=[i, i]))}); {i}++", 6),
                (f"double {i} = 0.2 + fabs({self.atom(s)}) / 2; {i} < 1 + {self.threshold()}; {i} *= 1.4", 4),
            ]
        )
        inner = s.inner(trips, **{"values" if header.startswith("double") else "indices": [i, i]})
        inner.exits |= dict.fromkeys(["break;", "continue;"], len(s.frees))
        jump = jump or (self.leave in self.compound and self.pick([None, "break;", "continue;"]))
        return [f"for ({header}) {{", *(self.leave(inner, jump) if jump else []), *self.block(inner), "}"]

    def branch(self, s):
        otherwise = ["} else {", *self.block(s.inner(), 1)] if self.chance.random() < 0.5 else []
        return [f"if ({self.condition(s)}) {{", *self.block(s.inner()), *otherwise, "}"]

    def switch(self, s):
        lines = [f"switch ({self.index(s)} % 4) {{"]
        for label in self.chance.sample(["case 0", "case 1", "case 2", "default"], 3):
            inner = s.inner()
            inner.exits["break;"] = len(s.frees)
            lines += [f"{label}: {{", *self.block(inner, 1), self.pick(["}", "} break;"])]
        return [*lines, "}"]

    def leave(self, s, jump=None):
        jump = jump or self.pick(list(s.exits))
        rarely = f" && {self.index(s)} == 7" * jump.startswith("return")
        return [f"if ({self.condition(s)}{rarely}) {{ {' '.join([*s.frees[s.exits[jump] :], jump])} }}"]

    def skip(self, s):
        label, inner = self.name("done"), s.inner()
        inner.exits[f"goto {label};"] = len(s.frees)
        return ["{", *self.loop(inner, f"goto {label};"), *self.assign(inner), "}", f"{label}:;"]

    def tangle(self, s):
        """A loop with two entries."""
        c, first, second = self.name("c"), self.name("first"), self.name("second")
        return [
            f"int {c} = 0;",
            f"if ({self.condition(s)}) goto {second};",
            *[f"{first}: {{", *self.block(s.inner(3, indices=[c]), 1), "}"],
            *[f"{second}: {{", *self.block(s.inner(3, indices=[c]), 1), "}"],
            f"if (++{c} < 2 || ({c} < 5 && {self.condition(s)})) goto {first};",
        ]

    def function(self, caller):
        """The name of a function, perhaps recursive, that was sized to be called at least as often as `caller` runs."""
        known = [name for name, trips in self.functions if trips >= caller.trips]
        if known and self.chance.random() < 0.5:
            return self.pick(known)
        name, recursive = self.name("g"), self.chance.random() < 0.6
        s = self.globals.inner(views=["in"], arrays=["out"], values=["u"], scalars=["t"], indices=["depth", "k"])
        s.trips, s.depth, result = caller.trips * (3 if recursive else 1), caller.depth + 1, "return sin(t + sum / 4);"
        s.exits[result] = 0
        lines = ["double sum = 0, t = u;", "long k = depth + 1;", "{", *self.block(s.inner(), 2), "}"]
        if recursive:
            arrays = f"{self.pick(s.arrays)}, {self.readable(s)}"
            lines += [f"if (depth > 0) t = {name}({arrays}, {self.value(s)}, n, depth - 1);"]
            lines += [f"out[{self.index(s)}] = {self.value(s)};"]
        header = f"static double {name}(double *out, const double *in, double u, long n, int depth) {{"
        self.top += [header, *lines, result, "}"]
        self.functions.append((name, caller.trips))
        return name

    def call(self, s):
        lines, callee, r = [], self.function(s), self.name("r")
        if self.chance.random() < 0.3:
            table, both = self.name("choices"), f"{callee}, {self.function(s)}"
            lines = [f"{self.pick(['', 'static '])}__typeof__({callee}) *{table}[] = {{{both}}};"]
            callee = f"{table}[{self.condition(s)}]"
        arguments = f"{self.either(s, s.arrays)}, {self.readable(s)}, {self.value(s)}, n, {self.pick(['2', 'k % 3'])}"
        lines.append(f"double {r} = {callee}({arguments});")
        return [*lines, f"sum += {r} / {s.trips}, {self.pick(s.scalars)} = {r};"]

    def block(self, s, statements=None, declarations=()):
        lines, outer = [], s.inner()
        if s.depth and self.chance.random() < 0.2:
            declarations = [self.pick(self.declarations)]
        for declare in declarations:
            lines += declare(s)
        for _ in range(statements or self.chance.randint(1, 3)):
            nest = s.trips < TRIPS and self.chance.random() < 0.7 - 0.12 * s.depth
            lines += self.pick(self.compound if nest else self.simple)(s)
        if arrays := s.arrays[len(outer.arrays) :] + s.views[len(outer.views) :] + s.constants[len(outer.constants) :]:
            terms = " + ".join(f"{self.number()} * {array}[j]" for array in arrays)
            lines.append(f"for (long j = 0; j < n; j++) sum += ({terms}) * (j + 3) / (n * {s.trips});")
        if scalars := s.scalars[len(outer.scalars) :] + s.values[len(outer.values) :]:
            lines.append(f"sum += ({' + '.join(scalars)}) / {s.trips};")
        return lines + s.frees[len(outer.frees) :]

    def lines(self):
        result = "return sum + t * v;"
        s = Scope(constants=["x"], scalars=["t", "v"], indices=["k"], exits={result: 0})
        body = self.block(s, self.chance.randint(4, 8), self.declarations)
        start = ["double f(const double *x, long n) {", "double sum = 0, t = x[0], v = x[n - 1];", "long k = n / 2;"]
        includes = [f"#include <{name}.h>" for name in ("math", "stdlib", "string")]
        return [*includes, *self.top, *start, *body, result, "}"]


def program(seed, optimised=False):
    """The source for a seed. `optimised` changes nothing but to leave out tests of floats for equality."""
    chance = random.Random(seed)
    longest = 150 if seed % 10 == 0 else 60
    while not 25 <= len(lines := Generator(chance, equality=not optimised).lines()) < longest:
        pass
    return indented([f"// Random program {seed}, for n from 12 to 37.", *lines])


def check(seed, folder, optimised=False, odd=0.5):
    """Returns the number of points at which finite differences could not judge forward mode."""
    subject = Subject(seed, folder, program(seed, optimised), optimised, RIBOZYME_TAG_ALL="1")
    with odd_costs(seed, odd):
        return sum(subject.check(x, np.eye(N)) for x in np.random.default_rng(seed).uniform(0.5, 1.5, (2, N)))


if __name__ == "__main__":
    sys.exit(main(program, check))
