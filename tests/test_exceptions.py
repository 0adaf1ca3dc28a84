"""An exception that is caught is a branch like any other."""

import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz
from ribozyme.frontend.clang import Clang

HEAD = """#include <cmath>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
struct Over { long at; double by; };
struct Tally { double &sum; double term; ~Tally() { sum += term * term; } };
static double descend(double v, long depth, double &s) {
  Tally tally{s, v};
  if (depth == 0 && v > 0.7) throw Over{depth, v - 0.7};
  return depth ? descend(std::sin(v) + 0.1, depth - 1, s) * v : v;
}
extern "C" double f(const double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++) {
"""
STEPS = {
    "destructors run, and the exception holds an active value": """
        try { s += descend(x[i], i % 4, s); } catch (const Over &e) { s += e.by * x[0]; }""",
    "caught by value": "try { s += descend(x[i], i % 4, s); } catch (Over e) { s += e.by * e.by; }",
    "the matching clause": """
        try {
          s += x[i] * x[1];
          if (i % 5 == 0) throw std::range_error("range");
          if (i % 5 == 1) throw x[i] * 2;
          if (i % 5 == 2) throw 7;
          if (i % 5 == 3) throw new Over{i, x[i]};
        } catch (const std::logic_error &) { s = 0;
        } catch (const std::exception &e) { s *= e.what()[0] / 100.0;
        } catch (double v) { s += v * v;
        } catch (Over *e) { s += std::exp(e->by); delete e;
        } catch (...) { s += std::cos(x[i]); }""",
    "thrown again": """
        try {
          try { s += descend(x[i], i % 3, s); } catch (int) { s = 0; } catch (...) { s *= 0.5 * x[0]; throw; }
        } catch (Over &e) { s += e.by; }""",
    "thrown by the library": """
        std::vector<double> v(x, x + 5);
        try { auto p = std::make_unique<double>(v.at(i % 7)); s += *p * v.at(i % 6); }
        catch (const std::out_of_range &) { s += v[0] * v[1]; }""",
    "kept for later": """
        std::exception_ptr later;
        try { descend(x[i], 2, s); } catch (...) { later = std::current_exception(); }
        s += x[i];
        try { if (later) std::rethrow_exception(later); } catch (const Over &e) { s += e.by * x[2]; }""",
    "translated on the way": """
        struct Local {
          [[noreturn]] static void fail(double v) { throw std::runtime_error(std::string(40 + v, 'x')); }
          static double inner(double v, long depth, double &s) {
            try { return depth ? inner(v, depth - 1, s) * v : descend(v, 1, s); }
            catch (Over &e) { s += e.by; fail(v); }
          }
        };
        try { s += Local::inner(x[i], i % 3, s); } catch (std::runtime_error &) { s *= 0.9; }""",
    "retried": """
        for (double step = 2 * x[i];; step /= 2)
          try { s += descend(step, 0, s); break; } catch (Over &) {}""",
}


@pytest.mark.parametrize("name", STEPS)
def test_caught(name, tmp_path):
    if Clang(None, []).headers("c++"):
        pytest.skip("needs libstdc++'s headers")
    (path := tmp_path / "f.cpp").write_text(HEAD + STEPS[name] + "\n} return s; }")
    assert_derivatives(rz.load(path).f, native(path), [np.random.default_rng(1).uniform(0.5, 1.5, 12)])


def test_one_that_no_clause_matches_is_an_error():
    f = rz.compile(
        """double f(double x) {
        try { if (x < 0) throw 1; if (x > 5) throw 'c'; return x * x; } catch (int) { return -x; }
    }""",
        "c++",
    ).f
    with pytest.raises(rz.NativeError, match="threw a `char`"):
        rz.grad(f)(6)
    assert (rz.grad(f)(-1), rz.grad(f)(3)) == (-1, 6)
