"""Whatever would end a program is an error with its message and line, in every mode, and the next call works."""

import ctypes
import shutil
import subprocess
import sys

import pytest

import ribozyme as rz
from ribozyme import host

needs_rust = pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")

CXX = """#include <cassert>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <vector>
struct Tag { long padding[3]; virtual ~Tag() {} };
struct Custom : Tag, std::exception { const char *what() const noexcept override { return "of my own"; } };
static void quiet(int k) noexcept { if (k == 8) throw std::logic_error("not allowed"); }
[[noreturn]] static void die() { std::exit(4); }
double f(double x, int k) {
    static const std::vector<int> table(3);
    if (k == 1) throw std::domain_error("negative mass");
    if (k == 2) throw std::domain_error("second throw");
    if (k == 3) throw Custom();
    if (k == 4) throw "a plain string";
    if (k == 5) std::abort();
    if (k == 6) std::abort();
    if (k == 7) x *= table.at(k);
    quiet(k);
    assert(k != 9);
    if (k == 10) die();
    if (k == 11) std::terminate();
    return x * x;
}
double handling(double x) { try { throw std::runtime_error("handled"); } catch (...) { std::abort(); } }
bool clean() { return !std::current_exception() && !std::uncaught_exceptions(); }
"""
CXX_FAILURES = [
    (1, 12, "threw a `std::domain_error`: negative mass"),
    (2, 13, "second throw"),
    (3, 14, "threw a `Custom`: of my own"),
    (4, 15, "a plain string"),
    (5, 16, "abort"),
    (6, 17, "abort"),
    (7, 18, "threw a `std::out_of_range`: vector"),
    (8, 8, "not allowed"),
    (9, 20, "the assertion `k != 9` failed"),
    (10, 9, r"exit\(4\)"),
    (11, 22, "std::terminate"),
]
RUST = """use std::hint::black_box;
#[no_mangle] pub ABI fn f(x: f64, k: usize) -> f64 {
    let table = [1.0, 2.0];
    match k {
        1 => panic!("negative mass"),
        2 => assert_eq!(k, 0, "wanted none"),
        3 => return x * table[k],
        4 => return x * table.get(k).unwrap(),
        5 => std::process::abort(),
        6 => std::process::exit(3),
        7 => std::alloc::handle_alloc_error(std::alloc::Layout::new::<f64>()),
        8 => drop(black_box(Vec::<u64>::with_capacity(k << 58))),
        9 => std::panic::panic_any(k),
        10 => return x * table.chunks(k - 10).count() as f64,
        11 => return x * unsafe { table.get_unchecked(k) },
        12 => return x * (k - 13) as f64,
        _ => (),
    }
    x * x
}
#[no_mangle] pub fn clean() -> i32 { !std::thread::panicking() as i32 }
#[no_mangle] pub fn recovers() -> i32 { std::panic::catch_unwind(|| panic!("handled")).is_err() as i32 }
#[no_mangle] pub fn spawns() -> i32 { std::thread::spawn(|| panic!("elsewhere")).join().is_err() as i32 }
"""
RUST_FAILURES = [
    (1, 5, "panicked: negative mass"),
    (2, 6, "wanted none\n  left: 2"),
    (3, 7, "the len is 2 but the index is 3"),
    (4, 8, "on a `None` value"),
    (5, 9, "abort"),
    (6, 10, r"exit\(3\)"),
    (7, 11, "8 bytes cannot be allocated"),
    (8, 12, "capacity overflow"),
    (9, 13, "not a string"),
    (10, 14, "chunk size must be non-zero"),
]
DEBUG_FAILURES = [(11, 15, "unsafe precondition"), (12, 16, "subtract with overflow")]


def assert_fails(library, failures):
    f, tangent = library.f, rz.jvp(library.f)
    for mode in (f, rz.grad(f), rz.vjp(f), lambda *args: tangent(*args, tangent=1)):
        for k, line, message in failures:
            with pytest.raises(rz.NativeError, match=message) as error:
                mode(1.5, k)
            assert (k, error.value.location.line) == (k, line)
            assert library.clean()
        assert (f(3, 0), rz.grad(f)(3, 0)) == (9, 6)


def heap_growth(call):
    class Usage(ctypes.Structure):
        _fields_ = [("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t), ("after", ctypes.c_size_t * 2)]

    usage, readings = ctypes.CFUNCTYPE(Usage)(("mallinfo2", host.process())), []
    for _ in range(2):
        for _ in range(2000):
            with pytest.raises(rz.NativeError):
                call()
        readings.append(usage().used)
    return (readings[1] - readings[0]) / 2000


def test_cxx(capfd):
    library = rz.compile(CXX, "c++")
    assert_fails(library, CXX_FAILURES)
    for call in (lambda: library.f(1, 1), lambda: library.f(1, 8), lambda: library.handling(1)):
        assert heap_growth(call) < 16
    assert library.clean()
    assert capfd.readouterr() == ("", "")


@needs_rust
@pytest.mark.parametrize(("abi", "level"), [("", 3), ('extern "C"', 0)])
def test_rust(capfd, abi, level):
    library = rz.compile(RUST.replace("ABI", abi), "rust", flags=[f"-Copt-level={level}"])
    assert_fails(library, RUST_FAILURES + DEBUG_FAILURES * (level == 0))
    assert heap_growth(lambda: library.f(1, 2)) < 16
    assert library.recovers()
    assert capfd.readouterr() == ("", "")
    assert library.spawns()
    assert capfd.readouterr().err.count("elsewhere\n") == 1


def test_a_failure_in_a_constructor_and_a_virtual_function():
    source = """struct Base { virtual double g(double) = 0; };
        struct Derived : Base { double g(double) override { throw 2; } } derived;
        Base *base = &derived;
        double f(double x) { return base->g(x); }"""
    with pytest.raises(rz.NativeError, match=":2: the code threw a `int`"):
        rz.compile(source, "c++").f(1)
    with pytest.raises(rz.NativeError, match=":2: the code threw a `int`"):
        rz.compile(source + "double early = f(1);", "c++").f(1)


@needs_rust
def test_what_runs_at_exit(tmp_path):
    (tmp_path / "a.rs").write_text('#[no_mangle] pub fn f() { print!("no newline") }')
    (tmp_path / "b.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        'static void bye(void) { fputs("bye", stderr); } void g(void) { atexit(bye); }'
    )
    script = "import ribozyme as rz; lib = rz.load('a.rs', 'b.c'); lib.f(); lib.g()"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "no newline", "bye")


def test_an_initialiser_that_failed_is_tried_again():
    source = """#include <cstdlib>
        static double checked(double x) { if (x < 0) std::abort(); return x; }
        static double inner(double x) { static double first = checked(x); return first; }
        double f(double x) { static double first = inner(x); return first; }"""
    f = rz.compile(source, "c++").f
    with pytest.raises(rz.NativeError, match="abort"):
        f(-1)
    assert (f(2), f(3)) == (2, 2)
