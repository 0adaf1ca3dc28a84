"""Arguments that share memory, pointers that a call moves, and layouts with padding or strict alignment."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ribozyme as rz

SOURCE = """
typedef struct { double x, y; } V;
typedef struct { int n; V v; } Outer;
typedef struct { double *u, *w; } Buffers;
typedef struct { double *at[2]; } Ring;
typedef struct Node { double value; struct Node *next; } Node;
typedef struct { _Alignas(16) double x; } Padded;
typedef struct __attribute__((aligned(128))) { double a[16]; } Wide;
typedef double Lanes __attribute__((vector_size(32)));

double quarter(const V *v) { return .25 * v->x + __builtin_sqrt(v->y); }
double padded(Padded p, V v) { return p.x * v.x + v.y; }
void step(Buffers *s) { s->w[0] = s->u[0] * s->u[0]; double *t = s->u; s->u = s->w; s->w = t; }
void turn(Ring *r) { r->at[1][0] = 5 * r->at[0][0]; double *t = r->at[0]; r->at[0] = r->at[1]; r->at[1] = t; }
double advance(Buffers *s, double *other) { s->w = other; return *s->u++; }
void renew(Buffers *s) { static double own; own = 2 * s->u[0]; s->u = &own; }
void drop(Node *n) { n->next = n->next->next; }
double product(double *a, double *b, int clear) { if (clear) b[0] = 0; return a[0] * b[0]; }
double doubled(V *a, V *b) { a->x *= 2; return b->x * b->x; }
double nested(V *v, Outer *o) { v->x *= 2; return o->v.x; }
double relinked(Node *a, Node *b) { a->value *= 2; return b->value; }
Wide wide(Wide s, Wide *t) { for (int i = 0; i < 16; i++) t->a[i] = s.a[i] *= t->a[i]; return s; }
double lanes(Lanes *v) { *v *= *v; return (*v)[3] + ((unsigned long)v & 31); }
"""


@pytest.fixture(scope="module")
def lib():
    return rz.compile(SOURCE)


def test_the_gradient_of_an_integer_structured_array_is_not_truncated(lib):
    v = np.array([(4, 1)], [("y", "i8"), ("x", "i1")])
    assert rz.grad(lib.quarter)(v).tolist() == [(0.25, 0.25)]
    assert rz.grad(lib.quarter)(v[0]).tolist() == (0.25, 0.25)


def test_padding_takes_no_register(lib):
    assert rz.value_and_grad(lib.padded)({"x": 2}, {"x": 5, "y": 7}) == (17, {"x": 5})


def buffers():
    return {"u": np.array([3.0]), "w": np.array([0.0])}


def test_swapped_pointers_are_copied_back(lib):
    u, w = (s := buffers()).values()
    lib.step(s)
    assert s["u"] is w
    assert s["w"] is u
    lib.step(s)
    assert (s["u"], s["w"]) == (81, 9)


def test_an_output_is_what_its_pointer_ends_up_at(lib):
    assert rz.jvp(lib.step, "s.u", of="s.u")(buffers(), tangent=[1]) == (9, 6)
    assert rz.value_and_grad(lib.step, "s.u", of="s.u")(s := buffers()) == (9, 6)
    assert s["u"] == 9
    assert rz.vjp(lib.step, of="s")(buffers())[1]({"u": [1], "w": [10]}) == {"u": 16, "w": 0}
    assert rz.check(lib.step, buffers(), of="s")
    r = {"at": list(buffers().values())}
    assert rz.grad(lib.turn, "r.at[0]", of="r.at[0]")(r) == 5
    assert r["at"] == [15, 3]


def test_an_output_that_ends_up_in_unknown_memory_is_refused(lib):
    with pytest.raises(rz.SignatureError, match="unknown extent"):
        rz.vjp(lib.renew, "s.u", of="s")(buffers())


def test_pointers_that_advance_or_are_relinked(lib):
    s, other = {"u": np.array([1.0, 2, 3]), "w": None}, np.zeros(2)
    assert [lib.advance(s, other) for _ in range(3)] == [1, 2, 3]
    assert s["w"] is other
    last = {"value": 3, "next": None}
    lib.drop(first := {"value": 1, "next": {"value": 2, "next": last}})
    assert first["next"] is last


def test_pointers_in_a_vector_and_shadowed_members():
    lib = rz.compile(
        """#include <vector>
        struct B { double a; }; struct D : B { double a; };
        double both(D *d) { return d->a * d->B::a; }
        void pivot(std::vector<double *> &rows) { std::swap(rows[0], rows[1]); }
        void append(std::vector<double> &to, const std::vector<double> &from) { to.push_back(from[0]); }""",
        "c++",
    )
    assert rz.grad(lib.both)({"a": 2, "B::a": 3}) == {"a": 3, "B::a": 2}
    lib.pivot(rows := list(buffers().values()))
    assert rows == [0, 3]
    with pytest.raises(rz.SignatureError, match="more than once"):
        lib.append(v := [1.0], v)


def test_partials_of_one_array_add_up_even_if_it_may_be_written(lib):
    x = np.array([3.0])
    assert rz.grad(lib.product, ("a", "b"))(x, x, 0) == (3, 3)
    assert rz.jvp(lib.product, ("a", "b"))(x, x, 0, tangent=([1], [1])) == (9, 6)
    assert rz.check(lib.product, x, x, 0, wrt=("a", "b"))
    with pytest.raises(rz.SignatureError, match="no derivative by `a` alone"):
        rz.grad(lib.product, "a")(x, x, 0)


def test_one_dict_given_twice_is_one_struct(lib):
    v = {"x": 1.0, "y": 0}
    assert (lib.doubled(v, v), v["x"]) == (4, 2)
    assert sum(rz.grad(lib.doubled, ("a.x", "b.x"))(v, v)) == 16
    assert (lib.nested(v, {"n": 0, "v": v}), v["x"]) == (8, 8)
    node = {"value": 1, "next": None}
    with pytest.raises(rz.SignatureError, match="more than once, for `a` and `b`"):
        lib.relinked(node, node)


def test_variables_that_lead_into_an_object():
    lib = rz.compile(
        """double *watched; thread_local double *mine;
        struct Model {
            double k = 3;
            void watch() { watched = mine = &k; }
            double read(double x) const { return k * *watched * x; }
            double local(double x) const { return k * *mine * x; }
            double write(double x) { *watched *= x; return k; }
            double named(double x) const;
        } only;
        double Model::named(double x) const { return k * only.k * x; }
        Model &instance() { only.k = 4; return only; }""",
        "c++",
    )
    (m := lib.Model()).watch()
    assert rz.grad(m.read, "self")(2) == rz.grad(m.local, "self")(2) == {"k": 12}
    assert rz.jvp(m.write, "x")(2, tangent=1) == (6, 3)
    with pytest.raises(rz.NotDifferentiable, match="variable `only`"):
        rz.grad(lib.instance().named, "self")(1)
    assert rz.grad(m.named, "self")(1) == {"k": 4}


@pytest.mark.parametrize("shift", range(4))
def test_over_aligned_types(lib, shift):
    a = np.arange(16.0)
    t = np.full(20, 2.0)[shift:][:16].view([("a", "f8", 16)])
    assert_array_equal(lib.wide({"a": a}, t)["a"], 2 * a)
    assert_array_equal(t["a"][0], 2 * a)
    assert_array_equal(rz.vjp(lib.wide, "t")({"a": a}, t)[1]({"a": np.ones(16)})["a"][0], a)
    v = np.full(8, 3.0)[shift:][:4]
    assert rz.value_and_grad(lib.lanes)(v)[0] == v[3] == 9
    assert rz.check(lib.wide, {"a": a}, {"a": a}, wrt=("s", "t"))
