"""Floats that travel as bytes or integers: in pieces, in unions, and through arithmetic on their bits."""

import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz

HEAD = """#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
static uint64_t bits(double v) { uint64_t u; memcpy(&u, &v, 8); return u; }
static double real(uint64_t u) { double v; memcpy(&v, &u, 8); return v; }
"""
SUM = "double f(const double *x, long n) {{ double s = 0; for (long i = 1; i < n; i++) {{ {} }} return s; }}"
STEPS = {
    "halved exponent": "double r = real(0x5fe6e80000000000 - bits(x[i]) / 2); s += r * x[i - 1];",
    "added exponent": "s += real(bits(x[i] * x[0]) + ((uint64_t)(i % 3) << 52));",
    "fraction alone": "s += real(bits(7 * x[i]) & 0xfffffffffffff | 0x3ff0000000000000) * x[0];",
    "exponent alone": "s += (double)(bits(7 * x[i]) >> 52) * x[0] / 1000;",
    "linear logarithm": "s += (double)(int64_t)(bits(x[i]) - bits(1)) * 0x1p-52 * x[0];",
    "linear logarithm of memory": "int64_t u; memcpy(&u, x + i, 8); s += (double)(u - 0x3ff0000000000000) * 0x1p-52;",
    "high word replaced": """uint64_t u = bits(5 * x[i]); uint32_t high = (u >> 32 & 0xfffff) + 0x3fe00000;
        s += real((uint64_t)high << 32 | (uint32_t)u) * x[0];""",
    "high word through a branch": """static volatile int odd; double v = 5 * x[i]; uint32_t high = bits(v) >> 32;
        if (i % 2) odd++, v *= 64 * x[0], high = bits(v) >> 32; else odd--;
        s += real((uint64_t)((high & 0xfffff) + 0x3fe00000) << 32 | (uint32_t)bits(v)) * x[1];""",
    "sign byte in memory": """static volatile double v[2]; v[i % 2] = x[i] * x[0];
        ((volatile char *)&v[i % 2])[7] ^= 0x80; s += exp(v[i % 2]);""",
    "sign of a word in doubt": """static volatile union { double d; double *p; uint64_t k; } u[2]; double v = x[i];
        u[i % 2].d = v * x[0], u[1 - i % 2].p = &v; u[i % 2].k ^= 1ull << 63;
        s += exp(u[i % 2].d) * *u[1 - i % 2].p;""",
    "lowest bits set": "s += real(bits(x[i]) & ~255ul) * real(bits(x[0]) | 1) * real(bits(x[1]) & ~7ul | i % 2);",
    "rounded into bits": "s += real((int64_t)(6497320848556798.0 * x[i]) + 4606985713057410445) * x[0];",
    "split in high and low": "double high = real(bits(x[i]) & -1ull << 40), low = x[i] - high; s += sin(high + low);",
    "sign of another": "s += real(bits(x[i]) ^ bits(1 - x[i - 1]) & 1ull << 63) * x[0];",
    "chosen by a mask": """static volatile uint64_t masks[2] = {0, -1}; uint64_t m = masks[i % 2];
        s += sin(real(bits(x[i]) & m | bits(x[0] * x[1]) & ~m));""",
    "byte order and back": """static volatile uint64_t wire[2]; wire[i % 2] = __builtin_bswap64(bits(x[i] * x[0]));
        s += sin(real(__builtin_bswap64(wire[i % 2])));""",
    "byte order of an argument": """static volatile uint64_t wire; uint64_t u; memcpy(&u, x + i, 8);
        wire = __builtin_bswap64(u), s += sin(real(__builtin_bswap64(wire)));""",
    "halves apart": """static volatile uint32_t low, high; uint64_t u = bits(x[i] * x[0]); low = u, high = u >> 32;
        s += sin(real((uint64_t)high << 32 | low));""",
    "unaligned": """char *wire = malloc(99); memcpy(wire + i, x + i - 1, 16); memmove(wire + 1, wire + i, i + 15);
        double v[2]; memcpy(v, wire + 1, 16); s += v[0] * sin(v[1]); free(wire);""",
    "in chunks": """double v[40]; for (long at = 0; at < 8 * n; at += i + 2)
            memcpy((char *)v + at, (const char *)x + at, at + i + 2 < 8 * n ? i + 2 : 8 * n - at);
        s += v[i] * v[i - 1];""",
    "address in bytes": """double v = x[i] * x[0], *from = &v, *to; volatile char *p = (char *)&from, *q = (char *)&to;
        for (int k = 0; k < 8; k++) q[k] = p[k];
        s += sin(*to);""",
    "address with flags": """double *v = malloc(8); *v = x[i] * x[0]; volatile uintptr_t word = (uintptr_t)v | i % 4;
        s += sin(*(double *)(word & ~3ul)) * (word & 3); free(v);""",
    "address rounded by division": """char *raw = malloc(200); double *v = (double *)(((size_t)raw + 47) / 48 * 48);
        v[i % 3] = x[i] * x[0]; v[3] = 2; s += sin(v[i % 3 * (n > 0)]) * v[n / 99 + 3]; free(raw);""",
    "address, float or count in one word": """static volatile union { double d; double *p; long k; } u[3];
        static volatile long moved[3]; double v = x[i] * x[0];
        u[i % 3].d = sin(v), u[(i + 1) % 3].p = &v, u[(i + 2) % 3].k = i << 57;
        for (int k = 0; k < 3; k++) moved[k] = u[(i + k) % 3].k;
        s += real(moved[0]) * *(double *)moved[1] * (double)(moved[2] + 1) * 0x1p-57;""",
}
WITHOUT_SLOPE = {
    "product of bits": "s += real(bits(x[i]) * bits(x[0]) >> 2 | 1ull << 61);",
    "mixed": "s += real(bits(x[i]) ^ bits(x[0]) >> 3 & 0xffffffff);",
    "bytes computed with": """static volatile unsigned char v[8]; memcpy((void *)v, x + i, 8);
        for (int k = 0; k < 8; k++) v[k] = (v[k] + v[k] + 1) / 2;
        s += *(volatile double *)v;""",
    "tampered piece": """static volatile uint32_t low, high; uint64_t u = bits(x[i]); low = u, high = u >> 32;
        low = low * 3 + 1 << 30; static volatile uint32_t both[2]; both[0] = low, both[1] = high;
        s += *(volatile double *)both;""",
}


@pytest.mark.parametrize("name", STEPS)
def test_right(name, tmp_path):
    (path := tmp_path / "f.c").write_text(HEAD + SUM.format(STEPS[name]))
    assert_derivatives(rz.load(path).f, native(path), [np.random.default_rng(1).uniform(0.5, 1.5, 12)])


@pytest.mark.parametrize("name", WITHOUT_SLOPE)
def test_refused_with_the_line(name):
    f, x = rz.compile(HEAD + SUM.format(WITHOUT_SLOPE[name])).f, np.random.default_rng(1).uniform(0.5, 1.5, 12)
    for call in (lambda: rz.grad(f)(x, 12), lambda: rz.jvp(f)(x, 12, tangent=x), lambda: rz.vjp(f)(x, 12)[1](1.0)):
        with pytest.raises(rz.NotDifferentiable, match="bits of an active float") as refusal:
            call()
        assert refusal.value.location.line > 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.longdouble])
def test_arguments_moved_byte_by_byte(dtype):
    name = {4: "float", 8: "double", 16: "long double"}[np.dtype(dtype).itemsize]
    f = rz.compile(f"""void f({name} *x) {{
        volatile char *p = (char *)x;
        for (int k = 0; k < sizeof *x; k++) {{ char c = p[k]; p[k] = p[k + sizeof *x]; p[k + sizeof *x] = c; }}
        x[2] *= x[0];
    }}""").f
    _, pullback = rz.vjp(f, of="x")(np.array([2, 3, 5], dtype))
    for _ in range(2):
        np.testing.assert_array_equal(pullback([1, 10, 100]), [10, 501, 300])
    np.testing.assert_array_equal(rz.jvp(f, of="x")(np.array([2, 3, 5], dtype), tangent=[1, 10, 100])[1], [10, 1, 350])


def test_a_result_that_is_made_from_an_integer():
    f = rz.compile(HEAD + "double f(double x) { return real((int64_t)(0x1p52 * x) + 0x3ff0000000000000); }").f
    assert rz.value_and_grad(f)(1.25) == (2.5, 2)
