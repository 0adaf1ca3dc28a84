"""Inline functions, members and templates can be called though nothing in the source uses them."""

import pytest

import ribozyme as rz

SOURCE = """#include <immintrin.h>
#include <vector>
inline double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }
template <class T> T norm(const T *x, int n) { T s = 0; while (n--) s += x[n] * x[n]; return s; }
template <class T> T twice(T x) { return 2 * x; }
template <class T> T twice(T x, T y) { return 2 * x * y; }
template <class T> struct Spring { T k; Spring(T k) : k(k) {} T energy(T x) const { return k * x * x; } };
namespace physics {
int alive = 0;
struct Counted { Counted() { alive++; } ~Counted() { alive--; } };
class Model { Counted counted; std::vector<double> w{2, 3}; public: double energy(double x) { return w[1] * x * x; } };
int count() { return alive; }
}
"""


def test_inline_functions_and_implicit_members():
    library = rz.compile(SOURCE, "c++")
    assert (rz.grad(library.square)(3), rz.grad(library.cube)(2)) == (6, 12)
    model = library["physics::Model"]()
    assert (rz.grad(model.energy, "x")(2), library["physics::count"]()) == (12, 1)
    del model
    assert library["physics::count"]() == 0
    assert not [name for name in dir(library) if name.startswith("_")]


def test_templates():
    library = rz.compile(SOURCE, "c++", instantiate=["norm<double>", "Spring<float>", "twice<double>(double, double)"])
    assert rz.grad(library["norm<double>"])([1, 2], 2).tolist() == [2, 4]
    assert rz.grad(library["twice<double>"])(1, 5) == 10
    assert rz.grad(library["Spring<float>"](4).energy, "x")(3) == 24


@pytest.mark.parametrize(
    ("name", "message"), [("nrom<double>", "no C.. file declares.*nrom"), ("twice<void>", "(?s)instantiate:.*error")]
)
def test_a_template_that_cannot_be_instantiated(name, message):
    with pytest.raises(rz.CompileError, match=message):
        rz.compile(SOURCE.replace("#include <immintrin.h>", ""), "c++", instantiate=name)


def test_in_a_later_file(tmp_path):
    (tmp_path / "a.c").write_text("static double half(double x) { return x / 2; }")
    (tmp_path / "b.cpp").write_text(
        "inline double g(double x) { return 3 * x; } template <int N> int size() { return N; }"
    )
    library = rz.load(tmp_path / "a.c", tmp_path / "b.cpp", instantiate="size<7>")
    assert (library.half(1), library.g(1), library["size<7>"]()) == (0.5, 3, 7)


@pytest.mark.parametrize(
    "unused",
    [
        "struct Base { virtual ~Base(); }; struct Derived : Base { Derived() {} };",
        "#include <memory>\nstruct Hidden; struct Owner { std::unique_ptr<Hidden> p; };",
        "extern double missing; struct Reader { virtual double get() { return missing; } };",
    ],
)
def test_unused_code_that_cannot_be_built_does_no_harm(unused):
    assert rz.compile(unused + "int calls; inline int f() { return ++calls; }", "c++").f() == 1
