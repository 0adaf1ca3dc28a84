"""Bad input gets an error that names the cause, and the process goes on."""

from collections import namedtuple

import numpy as np
import pytest

import ribozyme as rz

SOURCE = """#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
double mystery(double), absent(const double *);
typedef struct { double a; int k; } P;
double sum(const double *x, int n) { double s = 0; while (n--) s += x[n]; return s; }
void scale(double *x, double by) { x[0] *= by; }
double bump(P *p) { return p->a += 1; }
double by_value(double x) { return 2 * mystery(x); }
double by_pointer(const double *x) { return absent(x); }
double checked(double x) { assert(x > 0); if (x>9) exit(3); if (x>5) abort(); if (x>4) __builtin_trap(); return x*x; }
double rarely(double x, int k) { return k ? x * mystery(k) : x; }
double scanned(const double *x, int k) { double v[4] = {x[0], x[1]}; sscanf("1", "%lf", v + k); return v[0] * v[1]; }
double long_loop(double x, long n) { while (n--) x = x * x - 1; return x; }
int whole(double x) { return x; }
"""
X = np.ones(2)
READ_ONLY = np.broadcast_to(1.0, 1)


@pytest.fixture(scope="module")
def lib():
    return rz.compile(SOURCE)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda lib: lib.summ, "no function `summ`. It has sum"),
        (lambda lib: rz.grad(lib.sum, "y"), "cannot name `y`.*Choose from x"),
        (lambda lib: rz.grad(lib.sum, 2), "has 2 parameters"),
        (lambda lib: rz.grad(lib.sum, "n"), "holds no floats"),
        (lambda lib: rz.grad(lib.sum, ("x", 0)), "nothing twice"),
        (lambda lib: rz.grad(lib.bump, "p.b"), "cannot name `p.b`"),
        (lambda lib: rz.grad(lib.scale), 'returns no float.*of="x"'),
        (lambda lib: rz.grad(lib.whole), "returns no float"),
        (lambda lib: rz.grad(lib.scale, of="x")(np.ones(2), 1), "holds 2. Use `vjp`"),
        (lambda lib: rz.grad(np.sum), "not a compiled function"),
        (lambda lib: lib.sum(X), "`n` is missing"),
        (lambda lib: lib.sum(X, 2, 3), "3 arguments were given for 2"),
        (lambda lib: lib.sum(X, 2, n=2), "`n` was given twice"),
        (lambda lib: lib.sum(X, 2, m=2), "no parameter `m`"),
        (lambda lib: lib.sum(X, 2.5), "`n` must hold integers"),
        (lambda lib: lib.sum(X, 2**40), "`n` does not fit"),
        (lambda lib: lib.sum(X, X), "`n` must hold integers"),
        (lambda lib: lib.sum(1.0, 1), "single number"),
        (lambda lib: lib.sum("12", 2), "must hold real numbers"),
        (lambda lib: lib.sum(X * 1j, 2), "must hold real numbers"),
        (lambda lib: lib.sum([[1], [2, 3]], 2), "ragged"),
        (lambda lib: lib.sum(np.ma.array(X, mask=[0, 1]), 2), "masked"),
        (lambda lib: lib.scale(READ_ONLY, 2), "writes to `x`, which is read-only"),
        (lambda lib: lib.scale([1.0], 2), "writes to `x`, which is a list"),
        (lambda lib: lib.scale(np.ones(4)[::2], 2), "writes to `x`, which is not contiguous"),
        (lambda lib: rz.vjp(lib.scale, "by", of="x")(READ_ONLY, 2), "writes to `x`, which is read-only"),
        (
            lambda lib: rz.vjp(lib.scale, "by", of="x")(np.ones(1, "f4"), 2),
            "writes to `x`, which is an array of float32",
        ),
        (lambda lib: lib.bump(namedtuple("P", "a k")(1, 2)), "writes to `p`, which is a P"),
        (lambda lib: lib.bump({"a": 1, "b": 2}), "lacks `k` and has no use for `b`"),
        (lambda lib: rz.grad(lib.sum)(None, 0), "null"),
        (lambda lib: rz.jvp(lib.sum)(X, 2), "needs a direction"),
        (lambda lib: rz.jvp(lib.sum)(X, 2, tangent=[1, 2, 3]), r"tangent of `x` has shape \(3,\)"),
        (lambda lib: rz.vjp(lib.sum)(X, 2)[1](X), "cotangent"),
    ],
)
def test_signature_errors(lib, attempt, message):
    with pytest.raises(rz.SignatureError, match=message):
        attempt(lib)


def test_a_read_only_array_can_be_read(lib):
    assert rz.grad(lib.sum)(READ_ONLY, 1) == lib.sum(READ_ONLY, 1) == 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rz.load("nowhere.c"), "nowhere.c does not exist"),
        (lambda: rz.load(__file__), "language of .* is not supported"),
        (lambda: rz.load(), "at least one file"),
        (lambda: rz.compile("double f(double x) {\n return y; }"), "(?s):2:9: error.*undeclared identifier 'y'"),
        (lambda: rz.compile('#include "absent.h"'), "(?s)absent.h.* not found"),
        (lambda: rz.compile("", flags=["--nonsense"]), "(?s)--nonsense"),
        (lambda: rz.compile("", flags=["-lnonsense"]), "-lnonsense"),
        (lambda: rz.compile("", compiler="no-such-clang"), "no-such-clang"),
        (lambda: rz.compile("", "cobol"), "cobol"),
        (lambda: rz.compile("define double @f( {", "llvm"), "not valid IR"),
        (lambda: rz.compile('target triple = "aarch64-linux-gnu"', "llvm"), "compiled for aarch64"),
        (lambda: rz.compile("extern double g; double f(void) { return g; }").f(), "`g` is not defined"),
    ],
)
def test_compile_errors(attempt, message):
    with pytest.raises(rz.CompileError, match=message):
        attempt()


def test_ir_that_parses_but_is_invalid():
    text = """define double @f(double %x) { %a = fadd double %b, %x  %b = fadd double %x, %x  ret double %a }
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}"""
    with pytest.raises(rz.CompileError, match="does not dominate"):
        rz.compile(text, "llvm")


@pytest.mark.parametrize("content", [b"BC\xc0\xde\x35\x14\x00\x00truncated", b"\xff\xfe\x00\x01"])
def test_broken_bitcode(tmp_path, content):
    (tmp_path / "f.bc").write_bytes(content)
    with pytest.raises(rz.CompileError, match=r"f\.bc is not valid IR"):
        rz.load(tmp_path / "f.bc")


@pytest.mark.parametrize(
    ("name", "args", "line", "message"),
    [
        ("by_value", [1], 9, "`mystery` has no body"),
        ("by_pointer", [X], 10, "`absent` has no body"),
        ("scanned", [X, 0], 13, "sscanf` may overwrite"),
    ],
)
def test_an_active_call_with_no_body(lib, name, args, line, message):
    for call in (lambda: rz.grad(lib[name])(*args), lambda: rz.jvp(lib[name])(*args, tangent=args[0])):
        with pytest.raises(rz.NotDifferentiable, match=message) as error:
            call()
        assert error.value.location.line == line


def test_an_undefined_function_matters_only_when_it_is_called(lib):
    assert rz.grad(lib.rarely)(2, 0) == 1
    with pytest.raises(rz.NativeError, match="`mystery`, which is not defined"):
        lib.rarely(2, 1)


@pytest.mark.parametrize(
    ("x", "message"), [(-1, ":11: the assertion `x > 0` failed"), (10, r"exit\(3\)"), (6, "abort"), (4.5, "abort")]
)
def test_code_that_stops(lib, x, message):
    for function in (lib.checked, rz.grad(lib.checked), rz.vjp(lib.checked)):
        with pytest.raises(rz.NativeError, match=message):
            function(x)
    assert rz.grad(lib.checked)(2) == 4


def test_a_tape_that_cannot_fit(lib, monkeypatch):
    monkeypatch.setenv("RIBOZYME_WITHOUT", "checkpointing")
    with pytest.raises(rz.NativeError, match="MB of memory"):
        rz.grad(lib.long_loop)(0.5, 2**50)
    assert rz.grad(lib.long_loop)(0.5, 1) == 1


def test_exceptions():
    thrower = "double f(double x) { if (x < 0) throw 1; return x * x; }\n"
    with pytest.raises(rz.NativeError, match="threw a `int`"):
        rz.grad(rz.compile(thrower, "c++").f)(-1)


@pytest.mark.parametrize("source", ["", "template <class T> T f(T x) { return x; }"])
def test_a_source_with_no_code(source):
    with pytest.raises(rz.SignatureError, match="no function `f`"):
        rz.compile(source, "c++").f(1)
