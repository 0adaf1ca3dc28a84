"""Plain Rust functions, called by Rust's own conventions."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_jacobian

import ribozyme as rz
from ribozyme.cli import main

SOURCE = """
#[derive(Clone, Copy)] pub struct Body { pub kind: u8, pub mass: f64, pub charge: f32 }
pub struct Metres(pub f64);
pub struct Marker;
pub struct Three<'a> { pub x: &'a f64, pub i: u32, pub j: u32 }
pub struct Model { weights: Vec<f64>, pub rate: f64, name: String }
pub trait Energy { fn energy(&self, x: f64) -> f64; }
impl Model {
    pub fn new(n: usize) -> Self { Model { weights: vec![2.0; n], rate: 0.5, name: "model".into() } }
    pub fn grow(&mut self, w: f64) { self.weights.push(w * self.rate) }
    pub fn weights(&self) -> &[f64] { &self.weights }
    pub fn finish(self) -> f64 { self.weights.into_iter().product() }
}
impl Energy for Model { fn energy(&self, x: f64) -> f64 { loss(&self.weights) * self.rate * x } }
pub mod geometry { pub fn area(w: f64, h: f64) -> f64 { w * h } }

pub fn loss(x: &[f64]) -> f64 { x.iter().map(|v| v * v).sum() }
pub fn borrowed(x: &Vec<f64>) -> f64 { loss(x) }
pub fn consumed(mut x: Vec<f64>) -> f64 { x.push(x[0] * x[1]); loss(&x) }
pub fn products(x: &[f64]) -> Vec<f64> { x.windows(2).map(|w| w[0] * w[1]).collect() }
pub fn sines(x: Vec<f64>) -> Box<[f64]> { x.into_iter().map(f64::sin).collect() }
pub fn square(x: &[f64], out: &mut [f64]) { for (o, v) in out.iter_mut().zip(x) { *o = v * v } }
pub fn append(x: f64, out: &mut Vec<f64>) { out.push(x * out[0]) }
pub fn rows(m: &[Vec<f64>], s: &[&[f64]]) -> f64 { m.iter().zip(s).map(|(a, b)| loss(a) * b[0]).sum() }
pub fn named(name: &str, owned: String, x: f64) -> (String, f64) { (owned + name, x * name.len() as f64) }
pub fn arrays(a: [f64; 1], b: [f32; 2], c: [f64; 2], d: &[f64; 3], e: [u8; 3]) -> [f64; 2] {
    [a[0] * b[1] as f64, c[1] * d[2] * e[2] as f64]
}
pub fn tuples(a: (u8, f32), _: Marker, (p, q): (f64, f64), m: Metres, flag: (bool, f64)) -> (f32, f32) {
    (a.0 as f32 * a.1, (p * q * m.0 * if flag.0 { flag.1 } else { 0.0 }) as f32)
}
pub fn three(t: Three) -> f64 { t.x * (t.i + t.j) as f64 }
pub fn one(b: Body) -> Body { Body { mass: b.mass * b.charge as f64, ..b } }
pub fn push(bodies: &mut [Body], by: f64) -> f64 {
    bodies.iter_mut().map(|b| { b.mass *= by; b.mass * b.kind as f64 }).sum()
}
pub struct Settings { pub floor: Option<f64>, pub cache: Option<Vec<f64>> }
pub fn root(x: f64, scale: Option<f64>, more: Option<&[f64]>) -> Option<f64> {
    (x > 0.0).then(|| x.sqrt() * scale.unwrap_or(1.0) * more.map_or(1.0, loss))
}
pub fn first(x: &[f64]) -> Result<f64, String> { x.first().map(|v| v * v).ok_or(format!("{} items", x.len())) }
pub fn both(x: &[f64]) -> Result<Vec<f64>, String> { Ok(vec![first(x)?, loss(x)]) }
pub fn take(s: &mut Settings) -> f64 { s.floor = Some(1.0); s.cache.take().map_or(0.0, |v| loss(&v)) }
pub fn parsed(text: &str) -> Result<f64, Box<dyn std::error::Error>> { Ok(text.parse::<f64>()?) }
pub fn table() -> Option<std::collections::BTreeMap<u8, f64>> { None }
#[track_caller] pub fn tracked(x: &[f64], i: usize) -> f64 { assert!(i < 2); x[i] * x[i] }

"""
X = np.array([0.5, 1.5, -2.0])


@pytest.fixture(scope="module", params=["-Copt-level=0", "-Copt-level=3"])
def lib(request):
    if not shutil.which("rustc") and not Path("~/.cargo/bin/rustc").expanduser().exists():
        pytest.skip("needs rustc")
    return rz.compile(SOURCE, "rust", flags=request.param)


def test_only_the_users_own_names_are_listed(lib):
    assert {"loss", "geometry", "Model"} <= set(dir(lib)) <= set(SOURCE.replace("(", " ").split())
    assert lib["geometry::area"](2, 3) == lib.geometry.area(2, h=3) == 6
    assert str(lib.square.signature) == "void square(&[f64] x, &mut [f64] out)"


def test_slices_and_vectors(lib):
    assert_jacobian(lib.loss, lambda x: x @ x, X)
    assert_jacobian(lib.consumed, lambda x: x @ x + (x[0] * x[1]) ** 2, X)
    assert_jacobian(lib.products, lambda x: x[1:] * x[:-1], X)
    assert_jacobian(lib.sines, np.sin, X)
    assert lib.borrowed([3, 4]) == 25
    assert lib.loss([]) == lib.sines([]).size == rz.vjp(lib.products)([1])[0].size == 0
    gradient = rz.grad(lib.rows, ("m", "s"))([[1, 2], [3]], [[2], [5, 6]])
    assert [[row.tolist() for row in rows] for rows in gradient] == [[[4, 8], [30]], [[5], [9, 0]]]


def test_what_is_written(lib):
    out, listed = np.zeros(3), [3]
    assert rz.vjp(lib.square, of="out")(X, out)[1]([1, 1, 0]).tolist() == [1, 3, 0]
    assert rz.jvp(lib.append, of="out")(2, listed, tangent=1)[1].tolist() == [0, 3]
    assert (out.tolist(), listed) == ((X * X).tolist(), [3, 6])


def test_values_in_registers(lib):
    assert lib.arrays([2], [0, 3], [0, 5], [0, 0, 7], [0, 0, 2]).tolist() == [6, 70]
    arguments = ((3, 2), (), (2, 5), (7,), (True, 0.5))
    assert lib.tuples(*arguments) == (6, 35)
    assert rz.grad(lib.tuples, (2, "m"), of="return[1]")(*arguments) == ((17.5, 7), (5,))
    assert rz.grad(lib.three)({"x": 2, "i": 3, "j": 4})["x"] == 7
    assert rz.grad(lib.tracked)(X, 1).tolist() == [0, 3, 0]
    assert rz.jvp(lib.named)("four", "é", 2, tangent=1) == (("éfour", 8), (None, 4))
    with pytest.raises(rz.NativeError, match="i < 2"):
        lib.tracked(X, 2)


def test_structs_whose_fields_are_reordered(lib):
    gradient = rz.grad(lib.one, of="return.mass")({"kind": 1, "mass": 2, "charge": 3})
    assert gradient == {"kind": 0, "mass": 3, "charge": 2}
    bodies = np.array([(1, 2, 0), (3, 4, 0)], [("kind", "u1"), ("mass", "f8"), ("charge", "f4")])
    assert rz.grad(lib.push, "bodies.mass")(bodies, 2).tolist() == [2, 6]
    assert bodies["mass"].tolist() == [4, 8]


def test_options_and_results(lib):
    assert [lib.root(4, None, None), lib.root(4, 3, [1, 2]), lib.root(-1, 3, None)] == [2, 30, None]
    assert rz.grad(lib.root, ("x", "scale"))(4, 3, None) == (0.75, 2)
    assert_jacobian(lib.first, lambda x: x[0] ** 2, X)
    assert_jacobian(lib.both, lambda x: np.array([x[0] ** 2, x @ x]), X)
    for function in (lib.both, rz.grad(lib.first)):
        with pytest.raises(rz.NativeError, match="returned an error: 0 items"):
            function([])
    assert lib.parsed("2.5") == 2.5
    with pytest.raises(rz.NativeError, match="returned an error"):
        lib.parsed("x")
    with pytest.raises(rz.SignatureError, match=r"BTreeMap.*cannot be passed"):
        lib.table()
    settings = {"floor": None, "cache": [1, 2]}
    assert rz.grad(lib.take)(settings)["cache"].tolist() == [2, 4]
    assert settings == {"floor": 1, "cache": None}


def test_methods(lib):
    m = lib.Model.new(1)
    m.grow(6)
    assert (m.weights.tolist(), lib.Model.weights(m).tolist(), m.name) == ([2, 3], [2, 3], "model")
    assert rz.grad(m.energy, "self.weights")(2).tolist() == [4, 6]
    assert rz.grad(m.finish)()["weights"].tolist() == [3, 2]
    assert rz.check(m.grow, 2, wrt=("self", "w"), of="self")


def test_the_command_line(lib, tmp_path, capsys):
    (source := tmp_path / "f.rs").write_text("pub fn f(x: Vec<f64>, y: &mut [f64]) -> f64 { y[0] *= x[0]; y[0] }")
    assert main(["grad", str(source), "f", "x=2", "y=3,4", "--wrt=x,y"]) == 0
    assert capsys.readouterr().out == "f = 6\nd/dx = [3]\nd/dy = [2, 0]\n"
