"""Standard containers and Eigen's matrices as arguments and results."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_jacobian

import ribozyme as rz
from ribozyme import host

STANDARD = """
#include <array>
#include <cmath>
#include <complex>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>
using std::vector;
struct Point { float weight; int kind; double at[2]; };
struct Layer { vector<double> weights; double bias; };
struct Tree { double value; vector<Tree> children; };
struct Nothing {};

double sum(const vector<double> &x) { double s = 0; for (double v : x) s += v * v; return s; }
double grown(vector<double> x) { x.push_back(x[0] * x[1]); x[0] = 0; return sum(x); }
vector<double> products(const vector<double> &x) {
  vector<double> y; for (size_t i = 1; i < x.size(); i++) y.push_back(x[i] * x[i - 1]); return y;
}
vector<double> moved(vector<double> x) { for (auto &v : x) v = std::sin(v); return x; }
void fill(std::span<const double> x, vector<double> &out) {
  out.assign(x.size() + 1, 1); for (size_t i = 0; i < x.size(); i++) out[i + 1] = out[i] * x[i];
}
void scale(std::span<double> x, double k) { for (auto &v : x) v *= k; }
vector<vector<double>> triangle(const vector<vector<double>> &m) {
  vector<vector<double>> t;
  for (size_t i = 0; i < m.size(); i++) {
    t.emplace_back(); for (size_t j = 0; j <= i; j++) t[i].push_back(m[i][j] * m[j][0]);
  }
  return t;
}
double moment(const vector<Point> &points) {
  double s = 0; for (auto &p : points) s += p.weight * p.kind * p.at[0] * p.at[1]; return s;
}
void shift(vector<Point> &points, double by) { for (auto &p : points) p.at[0] += by; }
vector<Point> line(double x, int n) {
  vector<Point> ps; for (int i = 0; i < n; i++) ps.push_back({float(x), i, {x * i, x * x}}); return ps;
}
double apply(const Layer &layer, double x) { return sum(layer.weights) * x + layer.bias; }
Layer made(double x) { return {{x, x * x}, 3 * x}; }
void widen(Layer &layer) { layer.weights.push_back(layer.bias); layer.bias = 0; }
double total(const Tree &tree) {
  double s = 1; for (auto &child : tree.children) s += total(child); return s * tree.value;
}
std::array<double, 3> cross(const std::array<double, 3> &a, std::array<float, 3> b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
double area(const vector<std::array<double, 2>> &corners) {
  double s = 0; for (auto &c : corners) s += c[0] * c[1]; return s;
}
std::pair<double, int> paired(Nothing, std::pair<int, double> p) { return {p.first * p.second * p.second, p.first}; }
std::tuple<float, vector<double>, int> several(std::tuple<double, int> t) {
  auto [x, n] = t; return {x * x, vector<double>(n, x * 3), n};
}
std::complex<double> squared(std::complex<double> z) {
  return {z.real() * z.real() - z.imag() * z.imag(), 2 * z.real() * z.imag()};
}
double power(const vector<std::complex<float>> &z) {
  double s = 0; for (auto v : z) s += v.real() * v.real() + 3 * v.imag(); return s;
}
double by_name(std::string_view name, double x) { return name.size() * (name[0] == 'e' ? std::exp(x) : x); }
_Float16 half(_Float16 x) { return x * x; }
"""

EIGEN = """
#include <eigen3/Eigen/Core>
using namespace Eigen;
using Rows = Matrix<double, Dynamic, Dynamic, RowMajor>;
VectorXd times(const MatrixXd &a, const VectorXd &x) { return a.lazyProduct(x); }
Rows outer(VectorXd x, const Vector3d &y) { x[0] *= x[1]; return x.lazyProduct(y.transpose()); }
MatrixXd squares(const Rows &a) { return a.array().square(); }
Matrix<double, 2, 3> fixed(Matrix<double, 2, 3> a) { a(0, 2) *= a(1, 0); return a; }
double corner(const Ref<const MatrixXd> &a, Map<const ArrayXf> v) { return a(0, a.cols() - 1) * v[1]; }
void twice(Ref<MatrixXd> a) { a.row(0) *= 2; }
void resized(const VectorXd &x, MatrixXd &out) {
  out.resize(2, x.size()); out.row(0) = x; out.row(1) = x.cwiseProduct(x);
}
"""
X = np.array([0.5, 1.5, -2.0])
M = np.arange(1.0, 7).reshape(2, 3)


@pytest.fixture(scope="module")
def lib():
    return rz.compile(STANDARD, "c++", flags="-std=c++20")


@cache
def with_eigen(flags=""):
    if not Path("/usr/include/eigen3").exists():
        pytest.skip("needs Eigen")
    return rz.compile(EIGEN, "c++", flags=flags)


def test_vectors(lib):
    assert_jacobian(lib.sum, lambda x: x @ x, X)
    assert_jacobian(lib.grown, lambda x: x[1:] @ x[1:] + (x[0] * x[1]) ** 2, X)
    assert_jacobian(lib.products, lambda x: x[1:] * x[:-1], X)
    assert_jacobian(lib.moved, np.sin, X)
    assert lib.sum([]) == lib.moved([]).size == rz.grad(lib.sum)([]).size == 0
    assert rz.grad(lib.products, of="return[1]")(X).tolist() == [0, -2, 1.5]
    assert rz.grad(lib.sum, "x[2]")([1, 2, 3]) == 6


def test_a_vector_that_is_resized(lib):
    out, same = [], np.zeros(4)
    value, pullback = rz.vjp(lib.fill, of="out")(X, out)
    assert out == value.tolist() == [1, 0.5, 0.75, -1.5]
    assert pullback([0, 0, 1, 0]).tolist() == [1.5, 0.5, 0]
    assert rz.jvp(lib.fill, of="out")(X, same, tangent=[1, 0, 0])[1].tolist() == [0, 1, 1.5, -3]
    assert same.tolist() == out
    assert rz.check(lib.fill, X, [1.0], of="out")
    with pytest.raises(rz.SignatureError, match=r"changed `out` to an array of shape \(4,\)"):
        lib.fill(X, np.zeros(2))


def test_a_span_is_written_in_place(lib):
    x = X.copy()
    assert rz.jvp(lib.scale, "k", of="x")(x, 2, tangent=1)[1].tolist() == X.tolist()
    assert_array_equal(x, 2 * X)
    with pytest.raises(rz.SignatureError, match="writes to `x`, which is a list"):
        lib.scale([1.0], 2)


def test_nested_vectors(lib):
    value, pullback = rz.vjp(lib.triangle)([[2], [3, 5]])
    assert [row.tolist() for row in value] == [[4], [6, 15]]
    assert [row.tolist() for row in pullback([[1], [0, 1]])] == [[4], [5, 3]]
    assert rz.vjp(lib.triangle)(M)[1]([[1], [0, 1]]).tolist() == [[2, 0, 0], [5, 4, 0]]
    assert rz.check(lib.triangle, M)
    assert_jacobian(lib.area, lambda c: c[:, 0] @ c[:, 1], M.T)


def test_vectors_of_structs(lib):
    points = lib.line(2, 3)
    assert points["at"].tolist() == [[0, 4], [2, 4], [4, 4]]
    assert rz.grad(lib.moment)(points)["weight"].tolist() == [0, 8, 32]
    assert rz.jvp(lib.line, of="return.at")(2, 3, tangent=1)[1].tolist() == [[0, 4], [1, 4], [2, 4]]
    assert rz.check(lib.line, 2, 3)
    listed = [{"weight": 2, "kind": 1, "at": [3, 4]}]
    assert rz.grad(lib.moment)(listed)[0]["at"].tolist() == [8, 6]
    lib.shift(listed, 1)
    lib.shift(points, 1)
    assert (listed[0]["at"][0], points["at"][2, 0]) == (4, 5)


def test_containers_in_structs(lib):
    layer = {"weights": [1, 2], "bias": 5}
    gradient = rz.grad(lib.apply)(layer, 3)
    assert (gradient["weights"].tolist(), gradient["bias"]) == ([6, 12], 1)
    assert rz.vjp(lib.made)(2)[1]({"weights": [1, 10], "bias": 100}) == 341
    assert rz.grad(lib.made, of="return.bias")(2) == 3
    lib.widen(layer)
    assert layer == {"weights": [1, 2, 5], "bias": 0}
    tree = {"value": 2, "children": [{"value": 3, "children": []}]}
    assert rz.grad(lib.total)(tree) == {"value": 4, "children": [{"value": 2, "children": []}]}


def test_arrays_pairs_and_tuples(lib):
    assert_jacobian(lib.cross, lambda a: np.cross(a, [1, 2, 4]), X, [1, 2, 4])
    assert lib.paired({}, (3, 2)) == (12, 3)
    assert rz.grad(lib.paired, of="return[0]")({}, (3, 2)) == (0, 12)
    value, tangent = rz.jvp(lib.several)((2, 2), tangent=(1, 0))
    assert (value[0], value[1].tolist(), value[2], tangent[0], tangent[1].tolist()) == (4, [6, 6], 2, 4, [3, 3])


def test_complex_half_and_text(lib):
    assert rz.jvp(lib.squared)(1 + 2j, tangent=1j) == (-3 + 4j, -4 + 2j)
    assert rz.grad(lib.power)([1 + 2j, 4]).tolist() == [2 + 3j, 8 + 3j]
    assert rz.value_and_grad(lib.half)(np.float16(1.5)) == (2.25, 3)
    assert rz.grad(lib.by_name)("exp", 0) == 3


@pytest.mark.parametrize("value", [1.0, "text", M, [[1], [2, 3]], [1j], None])
def test_what_is_not_a_vector_is_refused(lib, value):
    with pytest.raises(rz.SignatureError, match="`x"):
        lib.sum(value)


def test_nothing_leaks(lib):
    class Usage(ctypes.Structure):
        _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]

    usage, x = ctypes.CFUNCTYPE(Usage)(("mallinfo2", ctypes.CDLL(None))), np.ones(1000)

    def allocated(calls):
        for _ in range(calls):
            (
                lib.grown(x),
                rz.jvp(lib.moved)(x, tangent=x),
                rz.vjp(lib.products)(x),
                rz.jvp(lib.fill, of="out")(x, [1], tangent=x),
            )
        return usage().field7

    assert -allocated(20) + allocated(100) < 20 * x.nbytes


@pytest.mark.parametrize("order", "CF")
def test_eigen_indices_are_numpys(order):
    eigen, m = with_eigen(), np.array(M, order=order)
    assert_jacobian(eigen.times, lambda a: a @ X, m, X)
    assert_jacobian(eigen.squares, np.square, m)
    assert_jacobian(eigen.corner, lambda a: 4 * a[0, -1], m, [3, 4])
    assert_jacobian(eigen.fixed, lambda a: a * [[1, 1, a[1, 0]], [1, 1, 1]], m)
    eigen.twice(m)
    assert_array_equal(m, M * [[2], [1]])


@pytest.mark.parametrize("flags", ["", "-mavx"])  # with wide vectors, Eigen aligns its blocks by hand
def test_eigen_matrices_that_the_code_owns(flags):
    eigen = with_eigen(flags)
    assert_jacobian(eigen.outer, lambda x: np.outer(x * [x[1], 1, 1], X), X, X)
    out = np.zeros((2, 3))
    assert_allclose(rz.jvp(eigen.resized, of="out")(X, out, tangent=np.ones(3))[1], [np.ones(3), 2 * X])
    assert_array_equal(out, [X, X * X])
    assert rz.vjp(eigen.resized, of="out")(X, [[0]])[1](M).tolist() == (M[0] + 2 * X * M[1]).tolist()
    with pytest.raises(rz.SignatureError, match=r"shape \(3, 2\)"):
        eigen.fixed(M.T)


def test_the_layouts_of_the_bundled_library(monkeypatch, tmp_path):
    monkeypatch.setattr(host, "SYSTEM_INCLUDE", tmp_path)
    lib = rz.compile(STANDARD, "c++", flags="-std=c++20")
    assert_jacobian(lib.products, lambda x: x[1:] * x[:-1], X)
    lib.fill(X, out := [])
    assert (out, lib.by_name("linear", 2), lib.several((2, 1))[1].tolist()) == ([1, 0.5, 0.75, -1.5], 12, [6])
