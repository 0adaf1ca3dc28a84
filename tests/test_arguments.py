"""Each kind of argument and result, in each mode."""

import copy
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import differences

import ribozyme as rz

SOURCE = """
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
typedef struct { float weight; int index; } Small;
typedef struct { double rate, scale; } Pair;
typedef struct { int n; double table[3]; const double *data; Pair inner; } Big;
typedef struct Node { double value; struct Node *next; } Node;
typedef struct { double total; int calls; } Tally;
enum kind { SQUARE, CUBE };

double scalars(float a, double b, unsigned char k, bool flip, enum kind kind) {
  return (flip ? -a : a) * pow(b, 2 + kind) * k;
}
double dot(const double *x, const double *y, int n) {
  double s = 0; for (int i = 0; i < n; i++) s += x[i] * y[i]; return s;
}
float single(const float *x, size_t n) { float s = 0; while (n--) s += x[n] * x[n]; return s; }
double gather(const double *x, const int *at, int n) {
  double s = 0; for (int i = 0; i < n; i++) s += x[at[i]] * i; return s;
}
double rows(double **m, int r, int c) { double p = 1; for (int i = 0; i < r; i++) p *= dot(m[i], m[i], c); return p; }
double trace(int n, double m[n][n], const double (*v)[2]) { return m[0][0] * m[n - 1][n - 1] * v[1][1]; }
double small(Small s, Pair p) { return s.weight * s.index * p.rate / p.scale; }
double big(Big b) { b.table[0] *= 2; return dot(b.table, b.data, b.n) * b.inner.rate; }
double pairs(const Pair *p, int n) { double s = 0; for (int i = 0; i < n; i++) s += p[i].rate * p[i].scale; return s; }
double chain(const Node *node) { return node ? node->value * (1 + chain(node->next)) : 0; }
Pair polar(double x, double y) { return (Pair){hypot(x, y), atan2(y, x)}; }
Small packed(float x) { return (Small){x * x, 7}; }
Big spread(double x) { return (Big){2, {x, x * x, 3}, 0, {sin(x), 1}}; }
double tally(Tally *t, double x) { t->calls++; return t->total = t->total * x + x; }
double named(const char *name, const double *optional, double x) {
  return strlen(name) * x * (optional ? *optional : 1);
}
void smooth(const double *x, double *out, int n) { for (int i = 1; i < n; i++) out[i] = x[i] * x[i - 1]; }
double square_in_place(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= x[i]; return dot(x, x, n); }
double with_scratch(const double *x, void *work, int n) { memcpy(work, x, 8 * n); return square_in_place(work, n); }
double *table(int n) { double *t = malloc(8 * n); for (int i = 0; i < n; i++) t[i] = i; return t; }
"""


@pytest.fixture(scope="module")
def lib():
    return rz.compile(SOURCE)


def test_scalars_by_name_and_position(lib):
    assert lib.scalars(2, kind=1, flip=True, k=200, b=np.float64(3)) == -10800
    assert rz.grad(lib.scalars, ("b", 0))(2, 3, 200, True, 1) == (-10800, -5400)


@pytest.mark.parametrize(
    "convert", [list, tuple, np.int16, np.float32, lambda x: np.repeat(x, 2)[::2], lambda x: x.astype(">f8")]
)
def test_what_is_only_read_is_converted(lib, convert):
    value, gradient = rz.value_and_grad(lib.dot, "y")(convert(np.array([1.0, 2, 3])), [4, 5, 6], 3)
    assert (value, gradient.tolist()) == (32, [1, 2, 3])


def test_a_gradient_has_its_arguments_shape_and_type(lib):
    x = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    gradient = rz.grad(lib.single)(x, 6)
    assert gradient.dtype == np.float32
    assert_array_equal(gradient, 2 * x)
    assert rz.grad(lib.single)(np.empty(0, np.float32), 0).shape == (0,)


def test_integer_arrays(lib):
    assert rz.grad(lib.gather)([1, 2, 3], np.array([2, 0, 2, 2]), 4).tolist() == [1, 0, 5]


def test_one_array_given_twice_has_two_partials(lib):
    x = np.array([1.0, 2.0])
    assert_array_equal(rz.grad(lib.dot, "x")(x, x, 2), x)
    assert_array_equal(rz.grad(lib.dot, ("x", "y"))(x, x, 2), [x, x])


def test_pointers_to_pointers(lib):
    m = np.array([[1.0, 2], [3, 1]])
    wanted = differences(lambda at: np.prod((at * at).sum(1)), m)
    assert_allclose(rz.grad(lib.rows)(m, 2, 2), wanted)
    listed = rz.grad(lib.rows)(list(m), 2, 2)
    assert isinstance(listed, list)
    assert_allclose(listed, wanted)
    assert rz.jvp(lib.rows)(m, 2, 2, tangent=np.ones((2, 2)))[1] == pytest.approx(wanted.sum())


def test_pointers_to_rows(lib):
    dm, dv = rz.grad(lib.trace, ("m", "v"))(2, [[2, 0], [0, 3]], [[0, 0], [0, 5]])
    assert (dm.tolist(), dv.tolist()) == ([[15, 0], [0, 10]], [[0, 0], [0, 6]])


@dataclass(frozen=True)
class Pair:
    rate: float
    scale: float


@pytest.mark.parametrize("kind", [dict, Pair, namedtuple("Pair", "rate scale")])
def test_structs_in_registers(lib, kind):
    ds, dp = rz.grad(lib.small, ("s", "p"))({"weight": 1.5, "index": 4}, kind(rate=2, scale=4))
    assert ds == {"weight": 2, "index": 0}
    assert dp == kind(rate=1.5, scale=-0.75)
    assert (
        rz.jvp(lib.small, "p")({"weight": 1.5, "index": 4}, kind(rate=2, scale=4), tangent=kind(rate=2, scale=0))[1]
        == 3
    )


def test_a_struct_passed_in_memory(lib):
    b = {"n": 2, "table": [1, 2, 3], "data": np.array([4.0, 5]), "inner": {"rate": 2, "scale": 0}}
    gradient = rz.grad(lib.big)(b)
    assert (gradient["table"].tolist(), gradient["data"].tolist()) == ([16, 10, 0], [4, 4])
    assert rz.grad(lib.big, "b.inner.rate")(b) == gradient["inner"]["rate"] == 18
    assert b["table"] == [1, 2, 3]


@pytest.mark.parametrize("fields", [[("rate", "f8"), ("scale", "f8")], [("scale", "f4"), ("rate", "f8")]])
def test_structured_arrays(lib, fields):
    p = np.zeros(2, fields)
    p["rate"], p["scale"] = [1, 2], [3, 4]
    assert_array_equal(rz.grad(lib.pairs)(p, 2)["scale"], [1, 2])
    assert_array_equal(rz.grad(lib.pairs, "p.rate")(p, 2), [3, 4])
    assert rz.jvp(lib.pairs)(p, 2, tangent=p)[1] == 22


def test_a_linked_list(lib):
    gradient = rz.grad(lib.chain)({"value": 2, "next": {"value": 3, "next": None}})
    assert gradient == {"value": 4, "next": {"value": 2, "next": None}}


def test_struct_results(lib):
    assert lib.packed(3) == {"weight": 9, "index": 7}
    assert rz.grad(lib.packed, of="return.weight")(3) == 6
    assert rz.grad(lib.polar, (0, 1), of="return.rate")(3, 4) == pytest.approx((0.6, 0.8))
    assert rz.vjp(lib.polar)(3, 4)[1]({"rate": 0, "scale": 25}) == pytest.approx(-4)
    value, tangent = rz.jvp(lib.spread)(0.0, tangent=2)
    assert (value["n"], tangent["table"].tolist(), tangent["inner"]) == (2, [2, 0, 0], {"rate": 2, "scale": 0})


def test_writes_to_a_struct_are_copied_back_once(lib):
    t = {"total": 3.0, "calls": 0}
    assert rz.grad(lib.tally, ("t.total", "x"))(t, 2) == (2, 4)
    assert t == {"total": 8, "calls": 1}


def test_strings_and_null(lib):
    assert rz.grad(lib.named, "x")("four", None, 1) == 4
    assert rz.grad(lib.named, "x")(b"four", [0.5], 1) == 2


def test_an_argument_changes_as_in_one_plain_call(lib):
    for derivative, extra in [(rz.grad, {}), (rz.vjp, {}), (rz.jvp, {"tangent": np.ones(2)})]:
        x = np.array([2.0, 3.0])
        derivative(lib.square_in_place)(x, 2, **extra)
        assert x.tolist() == [4, 9]
    assert rz.grad(lib.square_in_place)(np.array([2.0, 3.0]), 2).tolist() == [32, 108]


def test_a_work_array_gets_a_shadow_unasked(lib):
    assert rz.grad(lib.with_scratch)([2, 3], np.empty(16, np.uint8), 2).tolist() == [32, 108]


def test_a_handle_to_memory_of_unknown_extent(lib):
    table = lib.table(3)
    assert rz.grad(lib.dot)([1, 1, 1], table, 3).tolist() == [0, 1, 2]
    assert rz.grad(lib.with_scratch)([2, 3], table, 2).tolist() == [32, 108]


@pytest.mark.parametrize("shift", [-2, -1, 0, 1, 2])
def test_overlapping_arrays(lib, shift):
    def run(function, x, **extra):
        memory = np.full(10, 0.5)
        memory[2:8] = x
        return function(memory[2:8], out := memory[2 + shift : 8 + shift], 6, **extra) or out

    x, weights = np.linspace(0.6, 1.3, 6), np.arange(1.0, 7)
    wanted = differences(lambda at: run(lib.smooth, at), x)
    assert_allclose(run(rz.vjp(lib.smooth, of="out"), x)[1](weights), weights @ wanted, atol=1e-7)
    assert_allclose(run(rz.jvp(lib.smooth, of="out"), x, tangent=weights)[1], wanted @ weights, atol=1e-7)


def test_check_leaves_its_arguments_alone(lib):
    arguments = [np.array([2.0, 3.0]), {"total": 3.0, "calls": 0}]
    before = copy.deepcopy(arguments)
    assert rz.check(lib.square_in_place, arguments[0], 2)
    assert rz.check(lib.tally, arguments[1], x=2, wrt=("t", "x"))
    assert (arguments[0].tolist(), arguments[1]) == (before[0].tolist(), before[1])


def test_check_finds_a_flat_short_cut():
    f = rz.compile("double f(const double *x) { return x[0] * x[0] + (x[1] == 0 ? 0 : 1e-3 * x[1]); }").f
    assert rz.check(f, [1, 1e-9])
    report = rz.check(f, [1, 0])
    assert not report
    assert "x[1]" in str(report)
    assert "x[0]" not in str(report)


def test_check_finds_a_step_for_any_scale():
    lib = rz.compile("""#include <math.h>
        double wave(double t) { return sin(t); }
        double stiff(const double *s) { return exp(-s[0] * 1e9) + s[1] * s[1]; }
        double off(double t) { return sin(t) + (t == 1e6 ? 0 : 1e-3 * (t - 1e6)); }""")
    assert rz.check(lib.wave, 1e6)
    assert rz.check(lib.stiff, [0, 1])
    report = rz.check(lib.off, 1e6)
    assert not report
    assert report.comparisons[0].differences == pytest.approx(np.cos(1e6) + 1e-3, abs=1e-4)


def test_none_for_what_is_surely_read(lib):
    with pytest.raises(rz.SignatureError, match="`t` is None"):
        lib.tally(None, 1)
    assert lib.dot(None, None, 0) == 0


def test_old_and_rare_c():
    lib = rz.compile(
        """#include <complex.h>
        struct tail { int n; double d[]; };
        double first(struct tail *t) { return t->d[0]; }
        double old(x, k) float x; char k; { return x * k; }
        double modulus(double x) { return cabs(CMPLX(x, 4)); }""",
        flags=["-std=gnu11"],
    )
    assert rz.value_and_grad(lib.old)(2, 3) == (6, 3)
    assert rz.grad(lib.modulus)(3) == pytest.approx(0.6)
    with pytest.raises(rz.SignatureError, match="cannot be passed"):
        rz.grad(lib.first)


def test_signatures_from_type_trees():
    lib = rz.compile(
        """
        define double @pick(ptr "enzyme_type"="{[-1]:Pointer, [-1,-1]:Float@double}" %x,
                            ptr "enzyme_type"="{[-1]:Pointer, [-1,-1]:Integer}" %at) {
          %second = getelementptr i32, ptr %at, i64 1
          %i = load i32, ptr %second
          %p = getelementptr double, ptr %x, i32 %i
          %v = load double, ptr %p
          %r = fmul double %v, %v
          ret double %r
        }
        define float @scaled(
            ptr "enzyme_type"="{[-1]:Pointer, [-1,0]:Integer, [-1,1]:Integer, [-1,8]:Pointer, [-1,8,0]:Float@float}" %s
        ) {
          %n = load i32, ptr %s
          %at = getelementptr i8, ptr %s, i64 8
          %p = load ptr, ptr %at
          %v = load float, ptr %p
          %k = sitofp i32 %n to float
          %r = fmul float %v, %k
          ret float %r
        }
        define void @unsure(ptr "enzyme_type"="{[-1]:Pointer, [-1,-1]:Integer}" %at) { ret void }""",
        "llvm",
    )
    assert rz.grad(lib.pick)([2, 3, 4], at=[0, 2]).tolist() == [0, 0, 8]
    assert rz.grad(lib.scaled)({"field0": 7, "field8": [2]}) == {"field0": 0, "field8": 7}
    with pytest.raises(rz.SignatureError, match="signature="):
        lib.unsure([1])


def test_cpp_names_and_references():
    lib = rz.compile(
        """namespace geometry { struct Box { double w, h; };
        double area(const Box &b, const double &k) { return b.w * b.h * k; } }
           void twice(double x, double &out) { out = 2 * x; }
           double norm(double x) { return x * x; } float norm(float x) { return x; }""",
        "c++",
    )
    assert rz.grad(lib["geometry::area"], ("b", "k"))({"w": 2, "h": 3}, 5) == ({"w": 15, "h": 10}, 6)
    assert rz.grad(lib.twice, of="out")(1, np.zeros(1)) == 2
    assert rz.grad(lib["_Z4normd"])(3) == rz.grad(lib["norm(double)"])(3) == rz.grad(lib.norm)(3.0) == 6
