"""x86's intrinsics and inline assembly: values against the processor's own, and slopes against their differences."""

import numpy as np
import pytest
from oracle import differences

import ribozyme as rz
from ribozyme.llvm import binding

# Each row is a vector of the width and type in its key, made from the vectors a, b and c, the integers k and the
# array p. In a name, `#` stands for the prefix of that width and `@` for the type's letter.
EVERY_WIDTH = [
    "#min_p@(a, b)",
    "#max_p@(a, b)",
    "#fmaddsub_p@(a, b, c)",
    "#fmsubadd_p@(a, b, c)",
    "#permutevar_p@(a, k)",
]
UP_TO_AVX = [
    *("#hadd_p@(a, b)", "#hsub_p@(a, b)", "#addsub_p@(a, b)", "#blendv_p@(a, b, c)", "a * (T)#movemask_p@(c)"),
    *(f"b * #round_p@(a * 3, {mode})" for mode in (0, 1, 2, 3, 4)),
    *("#maskload_p@(p, (I)c)", "(#maskstore_p@(p, (I)c, a), #loadu_p@(p))", "a * (T)(1 + #testz_p@(a, c))"),
    *("#blendv_p@(a, b, #cmp_p@(a, c, _CMP_NGE_UQ))", "(V)#slli_epi64((I)a, 0) + b * (T)#movemask_epi8(k)"),
]
AVX512 = [
    *("#mask_compress_p@(a, m, b)", "#mask_expand_p@(a, m, b)", "#mask_expandloadu_p@(a, m, p)"),
    *("(#mask_compressstoreu_p@(p, m, a), #loadu_p@(p))", "#permutex2var_p@(a, k, b)"),
    *("#mask_scalef_p@(c, m, a, b * 3)", "b * #mask_getexp_p@(c, m, a)", "#mask_getmant_p@(c, m, a * 5, 1, 0)"),
    *("b * #mask_roundscale_p@(c, m, a, 0x21)", "b * #roundscale_p@(a, 2)", "#mask_reduce_p@(c, m, a, 0x11)"),
    *(f"#mask_range_p@(c, m, a, b, {mode})" for mode in (0, 5, 10, 15)),
    *(f"(V)#ternarylogic_epi64((I)a, (I)b, (I)-(V){{0}}, {table})" for table in (0x5A, 0x44, 0xFA)),
]
SCALAR = [
    *("_mm_min_s@(a, b)", "_mm_max_s@(a, b)", "b * _mm_floor_s@(a, b * 3)", "_mm_dp_p@(a, b, 0xB6)"),
    *("_mm_blendv_p@(a, b, _mm_cmplt_s@(a, b))", "a * (T)(_mm_comilt_s@(a, b) + 2 * _mm_ucomineq_s@(a, b))"),
    "({ V on = _mm_cmplt_s@(a, b); _mm_move_s@(c, _mm_or_p@(_mm_and_p@(on, a * b), _mm_andnot_p@(on, c))); })",
    *("a * (T)_mm_cvts@_si32(b * 4)", "a * _mm_cvtepi32_p@(_mm_cvtp@_epi32(b * 4))"),
]
SCALAR_AVX512 = [
    *(f"_mm_mask_{name}_round_s@(c, m, a, b, 11)" for name in ("add", "sub", "mul", "div", "scalef")),
    *("_mm_mask_max_s@(c, m, a, b)", "_mm_mask_sqrt_round_s@(c, m, a, b * b, 10)", "_mm_fmadd_round_s@(a, b, c, 9)"),
    *("_mm_getmant_s@(a, b, 0, 1)", "_mm_range_s@(a, b, 6)", "_mm_cvt_roundi64_s@(a, m, 9)"),
]
WIDE = [
    *(f"#{name}_round_p@(a, b, 9)" for name in ("add", "sub", "mul", "div")),
    *("#sqrt_round_p@(a * a, 10)", "#fmadd_round_p@(a, b, c, 11)", "#fmaddsub_round_p@(a, b, c, 9)"),
    "#permutexvar_p@(k, a)",
]
ROWS = {
    ("avx2", 128, "d"): [*EVERY_WIDTH, *UP_TO_AVX, *SCALAR, "#mask_i32gather_pd(a, p, k & 1, c, 8)"],
    ("avx2", 256, "d"): [*EVERY_WIDTH, *UP_TO_AVX, "#i64gather_pd(p, k & 3, 8)"],
    ("avx2", 128, "s"): [
        *(*EVERY_WIDTH, *UP_TO_AVX, *SCALAR, "_mm_insert_ps(a, b, 0x94)", "#mask_i64gather_ps(a, p, k & 3, c, 4)"),
        *("_mm_cvtpd_ps(_mm_cvtps_pd(a) * 3)", "_mm_cvtsd_ss(a, _mm_cvtps_pd(b) * 3)"),
    ],
    ("avx2", 256, "s"): [
        *(*EVERY_WIDTH, *UP_TO_AVX, "#dp_ps(a, b, 0x7D)", "#permutevar8x32_ps(a, k)"),
        *(f"a * #cvtepi32_ps(#{row})" for row in ("srai_epi32(k, 40)", "srlv_epi32(k, k & 47)", "packs_epi32(k, k)")),
        *(f"a * #cvtepi32_ps(#{row})" for row in ("packus_epi16(k, k)", "shuffle_epi8(k, k)", "madd_epi16(k, k)")),
        "a * #cvtepi32_ps(#sll_epi32(k, _mm_cvtsi32_si128(m & 7)))",
    ],
    ("avx512dq", 128, "d"): [*AVX512, *SCALAR_AVX512],
    ("avx512dq", 256, "s"): [*AVX512, "(#mask_i32scatter_ps(p, m, k & 0x700000007, a, 4), #loadu_ps(p))"],
    ("avx512dq", 512, "d"): [*EVERY_WIDTH, *AVX512, *WIDE, "#mask_i64gather_pd(a, m, k & 7, p, 8)"],
}
ASSEMBLY = [
    '({ V r = c; asm("vfmadd231p@ %[a], %[b], %[c]" : [c] "+x"(r) : [a] "x"(a), [b] "x"(b)); r; })',
    '({ V r = c; asm("vfnmsub132s@ %1, %2, %0" : "+x"(r) : "x"(a), "x"(b)); r; })',
    '({ V r = c; asm("vfmsub213p@ %1, %2, %0" : "+x"(r) : "x"(a), "x"(b)); r; })',
    '({ V r = b; asm("minp@ %1, %0" : "+x"(r) : "x"(a)); r; })',
    '({ V r; asm("vmaxp@ %1, %2, %0" : "=x"(r) : "x"(a), "x"(b)); r; })',
    '({ V r; asm("vdivs@ %1, %2, %0 # one lane" : "=x"(r) : "x"(a), "x"(b)); r; })',
    '({ V r; asm("movap@ %1, %0\\n\\tmulp@ %0, %0; subp@ %2, %0" : "=&x"(r) : "x"(a), "x"(b)); r; })',
    '({ T r; asm("sqrts@ %1, %0" : "=x"(r) : "x"(a[0] * a[0])); b * r; })',
    '({ V r = a, s = b; asm("" : "+x"(r), "+x"(s)); asm("# a comment"); r * s; })',
    '({ V r = a; asm volatile("" : "+x,m"(r) :: "memory"); asm volatile("" :: "r,m"(b), "g,m"(p) : "memory"); r; })',
    '({ T r = a[0]; asm("" : "+r"(r)); asm("" : "+m"(r)); b * r; })',
    '({ T big = sizeof(T) == 8 ? 0x1.8p52 : 0x1.8p23; V r = a * 3 + big; asm("" : "+g,x"(r)); b * (r - big); })',
    '({ int r[4]; asm volatile("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "0"(0)); a * (T)r[0]; })',
]
ROWS |= {("fma", 128, letter): ASSEMBLY for letter in "sd"}


def build(feature, bits, letter, rows):
    """Returns the function and the number of lanes. A plain call runs the instructions as they were written."""
    if f"+{feature}" not in binding.processor()[1].split(","):
        pytest.skip(f"needs a processor with {feature}")
    type, lanes = ("double", bits // 64) if letter == "d" else ("float", bits // 32)
    prefix = "_mm_" if bits == 128 else f"_mm{bits}_"
    spelt = [row.replace("# ", "\0").replace("#", prefix).replace("\0", "# ").replace("@", letter) for row in rows]
    source = f"""
        #include <immintrin.h>
        typedef {type} T;
        typedef __m{bits}{letter.strip("s")} V;
        typedef __m{bits}i I;
        void f(const T *x, const long *integers, int m, T *out) {{
            V a = {prefix}loadu_p{letter}(x), b = {prefix}loadu_p{letter}(x + {lanes});
            V c = {prefix}loadu_p{letter}(x + {2 * lanes});
            I k = {prefix}loadu_si{bits}((const I *)integers);
            T p[{lanes}];
            for (int i = 0; i < {lanes}; i++) p[i] = x[i] * x[{lanes} + i];
            {" ".join(f"{prefix}storeu_p{letter}(out + {i * lanes}, {row});" for i, row in enumerate(spelt))}
        }}"""
    return rz.compile(source, flags=["-march=native"]).f, lanes


@pytest.mark.parametrize("key", ROWS, ids=str)
def test_values_and_slopes(key):
    (f, lanes), rows, random = build(*key, ROWS[key]), ROWS[key], np.random.default_rng(1)
    dtype, step, tolerance = (np.float64, 1e-6, 1e-7) if key[2] == "d" else (np.float32, 2**-9, 2e-3)
    out = np.zeros(len(rows) * lanes, dtype)
    for mask in (0b01101101, 0b10110010):
        # No two are equal in size, and none is near a step of the rows that round.
        sizes = random.choice([n / 4 + d for n in range(1, 11) for d in (0.03, 0.1, 0.14, 0.22)], 3 * lanes, False)
        x, integers = (sizes * random.choice([-1, 1], sizes.size)).astype(dtype), random.integers(-(2**62), 2**62, 8)

        def plain(at, integers=integers, mask=mask):
            f(at.astype(dtype), integers, mask, out)
            return out.astype(float)

        value, wanted = plain(x), differences(plain, x.astype(float), step)
        pairs = [rz.jvp(f, of="out")(x, integers, mask, out, tangent=unit) for unit in np.eye(x.size)]
        forward, cotangent = np.transpose([slope for _, slope in pairs]), random.normal(size=out.size)
        scale = np.maximum(np.abs(wanted).max(axis=1), 1)
        for i, row in enumerate(rows):
            at = slice(i * lanes, (i + 1) * lanes)
            np.testing.assert_array_equal(pairs[0][0][at], value[at], err_msg=row)
            np.testing.assert_allclose(forward[at], wanted[at], atol=tolerance * scale[at].max(), err_msg=row)
        reverse = rz.vjp(f, of="out")(x, integers, mask, out)[1](cotangent / scale)
        np.testing.assert_allclose(reverse, cotangent / scale @ forward, atol=tolerance / 10, equal_nan=False)


def test_extrema_keep_their_order_for_nan_and_ties():
    f, _ = build("avx2", 128, "s", ["#min_ps(a, b)", "#max_ps(a, b)"])
    x = np.array([np.nan, 1, 2, 0, 3, np.nan, 2, -0.0, 0, 0, 0, 0], np.float32)
    integers, out = np.zeros(8, int), np.zeros(8, np.float32)
    f(x, integers, 0, out)
    value, slope = rz.jvp(f, of="out")(x, integers, 0, out.copy(), tangent=np.arange(12))
    assert value.tobytes() == out.tobytes()
    assert slope.tolist() == [4, 5, 6, 7] * 2


@pytest.mark.parametrize(
    ("feature", "row", "slope"),
    [
        ("avx2", "#rcp_ps(a)", lambda x: -(x**-2)),
        ("avx2", "#rsqrt_ps(a)", lambda x: -0.5 * x**-1.5),
        ("avx2", "#rcp_ss(a)", lambda x: [-(x[0] ** -2), 1, 1, 1]),
        ("avx2", "#cvtph_ps(#cvtps_ph(a, 1))", np.ones_like),
        ("avx512dq", "#maskz_rcp14_ps(5, a)", lambda x: -(x**-2) * [1, 0, 1, 0]),
        ("avx512dq", "#rsqrt14_ss(a, a)", lambda x: [-0.5 * x[0] ** -1.5, 1, 1, 1]),
    ],
)
def test_an_approximation_has_the_slope_of_its_function(feature, row, slope):
    f, _ = build(feature, 128, "s", [row])
    x, integers, out = np.linspace(0.7, 3, 12, dtype=np.float32), np.zeros(8, int), np.zeros(4, np.float32)
    f(x, integers, 0, out)
    value, found = rz.jvp(f, of="out")(x, integers, 0, out.copy(), tangent=np.ones(12))
    np.testing.assert_array_equal(value, out)
    np.testing.assert_allclose(found, slope(x[:4]), rtol=1e-6)


@pytest.mark.parametrize("row", ['({ V r = a; asm("unpcklpd %0, %0" : "+x"(r)); r; })', "#fixupimm_pd(a, b, k, 0)"])
def test_what_is_not_known_is_refused(row):
    f, _ = build("avx512dq", 128, "d", [row])
    with pytest.raises(rz.NotDifferentiable, match="no rule"):
        rz.vjp(f, of="out")(np.ones(6), np.zeros(8, int), 0, np.zeros(2))


def test_floats_in_integer_instructions():
    def slopes(row):
        f, identity = build("avx2", 128, "d", [row])[0], np.arange(64, dtype=np.int8).view(int)
        return rz.jvp(f, of="out")(np.full(6, 1.3), identity, 0, np.zeros(2), tangent=np.arange(1, 7))[1].tolist()

    assert slopes("(V)#shuffle_epi8((I)a, k)") == [1, 2]
    with pytest.raises(rz.NotDifferentiable, match="bits"):
        slopes("(V){0, ((V)#sign_epi32((I)(a * b), k))[1]}")
