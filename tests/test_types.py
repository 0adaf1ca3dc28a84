"""What the analysis finds, and the allocators and annotations that tell it more."""

import numpy as np
import pytest
from oracle import shared_library

import ribozyme as rz
from ribozyme.cli import main

SOURCE = """#include <stdlib.h>
struct body { double mass; long id; float *track; };
union word { double d; double *p; };
double plain(const struct body *b, const double *x, int n) { return b->mass * b->track[b->id] * x[n]; }
double mixed(double x, int k, int j) {
  static volatile union word w[2]; static volatile long moved;
  w[k].d = x * x, w[1 - k].p = &x, moved = *(volatile long *)&w[j];
  long bits = moved;
  return j == k ? *(double *)&bits : *(double *)bits;
}
"""


def types(capsys, path, *words):
    assert main(["types", str(path), *words]) == 0
    return capsys.readouterr().out


def test_trees_in_enzymes_notation(tmp_path, capsys):
    (path := tmp_path / "f.c").write_text(SOURCE)
    shown = types(capsys, path, "plain", "--wrt", "x")
    assert shown.startswith(
        "b: {[-1]:Pointer, [-1,0]:Float@double, [-1,8]:Integer, [-1,16]:Pointer, [-1,16,-1]:Float@float}\n"
        "x: {[-1]:Pointer, [-1,-1]:Float@double}\nn: {[-1]:Integer}\nreturn: {[-1]:Float@double}\n"
    )
    assert "typed (x)" in shown and "inactive (b)" in shown and "tagged" not in shown
    assert "Anything" in (shown := types(capsys, path, "mixed")) and " tagged " in shown


# Doubles and pointers alternate, at a stride that the analysis cannot see.
ANNOTATED = """
define double @f(double %x, i64 %at) {
  %from = alloca [8 x i64]
  %to = alloca [8 x i64]
  %other = alloca double
  store volatile double %x, ptr %other
  %offset = shl i64 %at, 3
  %float = getelementptr i8, ptr %from, i64 %offset
  %address = getelementptr i8, ptr %float, i64 32
  %square = fmul double %x, %x
  store volatile double %square, ptr %float
  store volatile ptr %other, ptr %address
  %size = add i64 %offset, 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %from, i64 %size, i1 false) ANNOTATION
  %copy = getelementptr i8, ptr %to, i64 %offset
  %a = load volatile double, ptr %copy
  %p = load volatile ptr, ptr %address
  %b = load volatile double, ptr %p
  %product = fmul double %a, %b
  ret double %product
}
"""


@pytest.mark.parametrize("annotation", ["", '"enzyme_type"="{[-1]:Pointer, [-1,-1]:Float@double}"'])
def test_an_annotation_spares_the_tags(annotation, tmp_path, capsys):
    (path := tmp_path / "f.ll").write_text(ANNOTATED.replace("ANNOTATION", annotation))
    assert rz.grad(rz.load(path).f)(2, 1) == 12
    assert ("tagged" in types(capsys, path, "f").replace(str(tmp_path), "")) == (not annotation)


SERIES = """
void *get(unsigned long{more}) __asm__("{name}");
void release(void *{more}) __asm__("{free}");
double f(double x, int n) {{
  double sum = 0;
  for (int k = 2; k < n; k++) {{
    double *v = get(k * sizeof *v{given});
    for (int i = 0; i < k; i++) v[i] = i ? v[i - 1] * x : x;
    sum += v[k - 1] * v[k / 2 - 1];
    release(v{given});
  }}
  return sum;
}}
"""
DEFINED = """#include <stdlib.h>
void *get(size_t n) __asm__("{name}"); void *get(size_t n) {{ return malloc(n); }}
void release(void *p) __asm__("{free}"); void release(void *p) {{ free(p); }}
"""


@pytest.mark.parametrize(
    ("name", "free", "alignment"),
    [
        ("swift_slowAlloc", "swift_slowDealloc", True),
        ("_mlir_memref_to_llvm_alloc", "_mlir_memref_to_llvm_free", False),
        ("pool_take", "pool_give", False),
    ],
)
def test_allocators_in_a_shared_library(name, free, alignment, tmp_path):
    (path := tmp_path / "pool.c").write_text(DEFINED.format(name=name, free=free))
    shared_library(path, tmp_path / "libpool.so")
    more, given = (", unsigned long", ", 16") if alignment else ("", "")
    source = SERIES.format(name=name, free=free, more=more, given=given)
    own = [rz.Allocator(name, free)] if name == "pool_take" else []
    f = rz.compile(source, flags=[f"-L{tmp_path}", "-lpool"], allocators=own).f
    slope = sum((k + k // 2) * 0.5 ** (k + k // 2 - 1) for k in range(2, 7))
    np.testing.assert_allclose([rz.grad(f)(0.5, 7), rz.jvp(f)(0.5, 7, tangent=1)[1]], slope)


@pytest.mark.parametrize(
    ("name", "free", "more", "given"),
    [
        ("??2@YAPEAX_K@Z", "??3@YAXPEAX@Z", "", ""),
        ("??_U@YAPEAX_KW4align_val_t@std@@@Z", "??_V@YAXPEAXW4align_val_t@std@@@Z", ", unsigned long", ", 16"),
        ("unknown_get", "unknown_put", "", ""),
    ],
)
def test_allocators_that_cannot_be_linked_here(name, free, more, given, tmp_path, capsys):
    (path := tmp_path / "f.c").write_text(SERIES.format(name=name, free=free, more=more, given=given))
    assert ("keyed" in types(capsys, path, "f")) == name.startswith("unknown")


def test_an_allocator_that_is_described_wrongly():
    source = SERIES.format(name="take", free="give", more="", given="")
    with pytest.raises(rz.SignatureError, match="`take` does not take the arguments"):
        rz.grad(rz.compile(source, allocators=[rz.Allocator("take", "give", size=1)]).f)(0.5, 7)


@pytest.mark.parametrize(
    "trip",
    [
        "FILE *t = tmpfile(); double v = x * x; fwrite(&v, 8, 1, t); rewind(t); fread(&y, 8, 1, t); fclose(t);",
        'char text[64]; snprintf(text, 64, "%.17g", x * x); y = strtod(text, 0);',
    ],
)
def test_a_value_that_is_printed_and_read_back_is_refused(trip):
    source = "#include <stdio.h>\n#include <stdlib.h>\ndouble f(double x, int k) { double y; TRIP return y + x; }"
    with pytest.raises(rz.NotDifferentiable, match="reads back"):
        rz.grad(rz.compile(source.replace("TRIP", trip)).f)(3, 2)
    assert rz.grad(rz.compile(source.replace("TRIP", trip.replace("x * x", "k * 2.0"))).f)(3, 2) == 1


ALIGNED = """#include <stdlib.h>
#include <string.h>
static double *get(long n) {
  void *raw = malloc(8 * n + 64), **aligned = (void **)(((size_t)raw & -64) + 64);
  aligned[-1] = raw;
  return (double *)aligned;
}
double f(const double *x, long n) {
  double *a = get(n), *b = get(n), sum = 0;
  for (long i = 0; i < n; i++) a[i] = x[i] * x[i];
  memcpy(b, a, 8 * n);
  char *raw = ((char **)b)[-1];
  for (long i = 0; i < n; i++) sum += READ * x[i];
  free(((void **)a)[-1]), free(raw);
  return sum;
}
"""


@pytest.mark.parametrize("read", ["b[i]", "*(double *)(raw + 64 - (size_t)raw % 64 + 8 * i)"])
def test_blocks_that_are_aligned_by_hand(read, tmp_path, capsys):
    (path := tmp_path / "f.c").write_text(ALIGNED.replace("READ", read))
    f, x = rz.load(path).f, np.arange(9.0)
    np.testing.assert_allclose(rz.grad(f)(x, 9), 3 * x**2)
    np.testing.assert_allclose(rz.jvp(f)(x, 9, tangent=x)[1], 3 * (x**3).sum())
    assert read != "b[i]" or " tagged " not in types(capsys, path, "f")
