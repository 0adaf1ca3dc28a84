"""C++ classes, overloads and templates, used from Python."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ribozyme as rz
from ribozyme.frontend.clang import Clang

needs_strings = pytest.mark.skipif(bool(Clang(None, []).headers("c++")), reason="needs libstdc++'s std::string")

SOURCE = """
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <vector>
using std::vector;
static int count;
int alive() { return count; }

class Model {
  vector<double> history;
 public:
  std::string name = "m";
  vector<double> weights;
  double rate;
  explicit Model(int n) : weights(n, 2), rate(0.5) { count++; }
  Model(vector<double> weights, double rate) : weights(std::move(weights)), rate(rate) { count++; }
  Model(const Model &other) : name(other.name), weights(other.weights), rate(other.rate) { count++; }
  ~Model() { count--; }
  double energy(double x) const { double s = 0; for (double w : weights) s += w * w; return s * rate * x; }
  double energy(const vector<double> &x) const { return energy(x[0] * x[1]); }
  double operator()(double x) const { return rate * x * x; }
  double step(double x) { history.push_back(x * rate); rate *= x; return history.back() * history[0]; }
  const vector<double> &past() const { return history; }
  vector<double> scaled() const { auto v = weights; for (auto &w : v) w *= rate; return v; }
  Model &doubled() { rate *= 2; return *this; }
  static double unit(double x) { return x * x * x; }
};
double distance(const Model &a, Model b) { b.weights.push_back(1); return a.rate * b.weights[0]; }
Model stiff(double k) { return Model({k, k * k}, 1); }

struct Tagged { int tag = 7; double offset = 1; double shifted(double x) const { return x * offset; } };
struct Shape {
  double scale;
  Shape(double scale) : scale(scale) {}
  virtual ~Shape() = default;
  virtual double area() const = 0;
  double cost(double price) const { return price * scale * area(); }
};
struct Disc : Shape { double r; Disc(double r) : Shape(1), r(r) {} double area() const override { return 3 * r * r; } };
struct Box : Tagged, Shape {
  vector<double> sides;
  Box(double w, double h) : Shape(2), sides{w, h} {}
  double area() const override { return sides[0] * sides[1]; }
};
double squared_area(const Shape &shape) { return shape.area() * shape.area(); }
const Shape &larger(const Shape &a, const Shape &b) { return a.area() > b.area() ? a : b; }
std::unique_ptr<Shape> disc(double r) { return std::make_unique<Disc>(r); }

double first_area(const vector<Shape *> &shapes, double x) { return shapes[0]->cost(x); }

struct Aliased {
  vector<double> values; double *second; std::map<int, double> table;
  Aliased() : values{1, 2}, second(&values[1]), table{{1, 5.0}} {}
  double f(double x) const { return *second * values[1] * x * table.at(1); }
};
struct Buffer {
  double *data, k = 3;
  Buffer() : data(new double[2]{4, 5}) {}
  ~Buffer() { delete[] data; }
  double f(double x) { data[0] = k * x; return data[0] * data[1]; }
};
double by_value(Buffer b) { return b.k; }
struct Pair { double a, b; double product() const { return a * b; } };
struct Outer { Pair inner; double f() const { return inner.product(); } };
double greeting(const std::string &who, std::string what, double x) { what += who; return what.size() * x; }
std::string label(int n) { return std::string(n, 'x'); }

namespace maths {
double energy(double x) { return x * x; }
double energy(int n) { return n; }
double energy(float x) { return -x; }
double energy(const vector<double> &x, size_t n) { return x[n]; }
double either(long a, double b) { return 1; }
double either(double a, long b) { return 2; }
template <class T> T norm(const vector<T> &x) { T s = 0; for (T v : x) s += v * v; return s; }
template double norm<double>(const vector<double> &);
template float norm<float>(const vector<float> &);
}
"""


@pytest.fixture(scope="module")
def lib():
    return rz.compile(SOURCE, "c++")


def plain(gradient):
    return {name: np.asarray(value).tolist() for name, value in gradient.items()}


def test_objects_are_constructed_and_destroyed(lib):
    gc.collect()
    before = lib.alive()
    models = [lib.Model(3), lib.Model([1, 2], rate=4), lib.stiff(3)]
    models.append(lib.Model(models[1]))
    assert [m.energy(2.0) for m in models] == [12, 40, 180, 40]
    assert isinstance(models[0], lib.Model)
    assert lib.alive() == before + 4
    del models
    assert lib.alive() == before


@needs_strings
def test_gradients_by_self(lib):
    m = lib.Model([1, 2], 4)
    gradient = plain(rz.grad(m.energy, wrt="self")(2.0))
    assert gradient == {"history": [], "name": None, "weights": [16, 32], "rate": 10}
    assert rz.grad(m.energy, wrt=("self.rate", 0))(2.0) == (10, 20)
    assert rz.grad(m.energy)([2, 3]).tolist() == [60, 40]
    assert rz.jvp(m.energy, "self")(2.0, tangent={"history": [], "weights": [1, 0], "rate": 1})[1] == 26
    assert rz.grad(m)(3) == m(3) * 2 / 3
    assert rz.grad(lib.Model.unit)(2) == rz.grad(m.unit)(2) == 12
    assert rz.grad(lib["Model::energy(double)"], "self.rate")(m, 2) == rz.grad(m.energy["double"], "self.rate")(2)
    assert rz.check(m.energy, 2.0, wrt=("self", "x"))
    assert rz.check(m.scaled)


@needs_strings
def test_members_are_read_and_set(lib):
    m = lib.Model(2)
    m.rate, m.name = 3, "a name that is too long to be kept inside"
    m.weights = [1, 2, 3]
    m.weights -= 1
    assert (m.energy(1.0), m.name[-6:], m["rate"], dict(m)["weights"].tolist()) == (15, "inside", 3, [0, 1, 2])
    with pytest.raises(ValueError, match="read-only"):
        m.weights[0] = 1
    with pytest.raises(rz.SignatureError, match=r"no member `rat`.*rate"):
        m.rat = 1
    outer = lib.Outer({"a": 2, "b": 3})
    outer.inner.a = 5
    assert outer.f() == lib.Pair(5, b=3).product() == 15


@needs_strings
def test_a_method_that_changes_its_object(lib):
    m = lib.Model(1)
    assert rz.check(m.step, 2, wrt=("self", "x"))
    assert rz.value_and_grad(m.step)(2) == (1, 1)
    assert rz.jvp(m.step, "self.history", of="self.history")(3, tangent=[7])[1].tolist() == [7, 0]
    value, pullback = rz.vjp(m.step, ("self.history", "self.rate"))(4)
    assert (value, m.past().tolist(), m.doubled().rate) == (12, [1, 3, 12], 24)
    del m
    assert [np.asarray(d).tolist() for d in pullback(1)] == [[12, 0], 4]


def test_a_pullback_outlives_changes_to_its_object(lib):
    m = lib.Model([1, 2], 4)
    _, pullback = rz.vjp(m.energy, "self.weights")(2.0)
    m.weights, m.rate = np.zeros(100), 0
    assert pullback(1).tolist() == [16, 32]


@needs_strings
def test_objects_as_arguments_and_results(lib):
    a, b = lib.Model([5], 2), lib.Model([3], 1)
    da, db = rz.grad(lib.distance, ("a", "b"))(a, b)
    assert (da["rate"], db["weights"].tolist(), b.weights.tolist()) == (3, [2], [3])
    value, tangent = rz.jvp(lib.stiff)(3, tangent=1)
    assert (value.energy(1.0), tangent["weights"].tolist()) == (90, [1, 6])
    with pytest.raises(rz.SignatureError, match="`a` is a `Model`, but was given a `Disc`"):
        lib.distance(lib.Disc(1), b)
    with pytest.raises(rz.SignatureError, match="Pass it by reference"):
        lib.by_value(lib.Buffer())


def test_inheritance(lib):
    disc, box = lib.Disc(2), lib.Box(3, 5)
    assert rz.grad(disc.cost, "self")(10) == {"scale": 120, "r": 120}
    assert plain(rz.grad(box.cost, "self")(10)) == {"tag": 0, "offset": 0, "scale": 150, "sides": [100, 60]}
    assert rz.grad(box.shifted, "self.offset")(4) == 4
    slope = rz.grad(lib.squared_area)
    assert (slope(disc)["r"], slope(box)["sides"].tolist()) == (288, [150, 90])
    assert rz.check(lib.squared_area, box)
    assert rz.grad(lib.first_area, "x")([box], 1) == 30
    assert rz.check(lib.first_area, [box], 1, wrt="x")
    assert lib.larger(disc, box).sides.tolist() == [3, 5]
    assert rz.grad(lib.disc(2).area)()["r"] == 12
    with pytest.raises(rz.SignatureError, match="abstract"):
        lib.Shape(1)


def test_members_of_unknown_extent(lib):
    aliased, buffer = lib.Aliased(), lib.Buffer()
    assert plain(rz.grad(aliased.f, "self")(3)) == {"values": [0, 60], "second": None}
    assert rz.check(aliased.f, 3, wrt=("self.values", "x"))
    assert rz.grad(buffer.f, ("self.k", "x"))(2) == (10, 15)
    with pytest.raises(rz.SignatureError, match="bare address"):
        rz.grad(buffer.f, "self.data")(2)


@needs_strings
def test_strings(lib):
    assert rz.grad(lib.greeting)("x" * 40, "", 1) == 40
    assert [lib.label(n) for n in (0, 3, 30)] == ["", "xxx", "x" * 30]


def test_overloads(lib):
    energy = lib.maths.energy
    assert [energy(3.0), energy(3), energy(np.float32(3)), energy([4, 5], 1)] == [9, 3, -3, 5]
    assert lib["maths::energy(double)"](3) == lib["maths::energy( double x )"](3) == 9
    for types in (
        "const std::vector<double> &, size_t",
        "vector<double>, unsigned long",
        "vector<double> const& x,size_t n",
    ):
        assert rz.grad(lib[f"maths::energy({types})"])([4, 5], 1).tolist() == [0, 1]
    with pytest.raises(rz.SignatureError, match=r"several overloads.*either\(long, double\)"):
        lib.maths.either(1, 1)
    with pytest.raises(rz.SignatureError, match="fit no overload"):
        energy("text")
    with pytest.raises(rz.SignatureError, match=r"It has double maths::energy\(double x\)"):
        lib["maths::energy(char)"]


def test_template_instances(lib):
    assert_allclose(rz.grad(lib["maths::norm<double>"])([1, 2]), [2, 4])
    assert rz.grad(lib.maths.norm)(np.ones(2, np.float32)).dtype == np.float32
