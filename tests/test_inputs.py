"""Files, flags, headers and compilers."""

import subprocess

import pytest
from oracle import run_clang

import ribozyme as rz
from ribozyme import host
from ribozyme.frontend import clang

MODEL = (
    "#include <math.h>\n// d\u00e9riv\u00e9e\ndouble f(const double *x, long n) {\n  return exp(x[0]) * x[n - 1];\n}\n"
)


def gradient(library):
    return rz.grad(library.f, "x")([0, 3], 2).tolist()


@pytest.mark.parametrize("name", ["model.c", "my mod\u00e8le.C", "MODEL.CPP", "-model.cc"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_files_as_people_save_them(tmp_path, monkeypatch, name, encoding):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(MODEL, encoding, newline="\r\n")
    assert gradient(rz.load(name)) == [3, 1]


def test_several_files_and_languages(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/shared.h").write_text("#define POWER(x) (x * x * SCALE)\n")
    (tmp_path / "a.c").write_text(
        '#include "shared.h"\nstatic double g(double x) { return POWER(x); } double a(double x) { return g(x); }'
    )
    (tmp_path / "b.cpp").write_text(
        'extern "C" double a(double); static double g(double x) { return a(x); } double f(double x) { return g(x); }'
    )
    library = rz.load(
        tmp_path / "a.c", tmp_path / "b.cpp", flags=[f"-I{tmp_path}/include", "-DSCALE=5", "-std=c++20", "-O0"]
    )
    assert rz.grad(library.f)(3) == 30


@pytest.mark.parametrize(("suffix", "form"), [(".ll", "-S"), (".bc", "-c")])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_ir_with_and_without_debug_info(tmp_path, suffix, form, level):
    (source := tmp_path / "model.c").write_text(MODEL)
    run_clang(source, level, "-g", form, "-emit-llvm", "-o", ir := source.with_suffix(suffix))
    assert gradient(rz.load(ir)) == [3, 1]
    run_clang(source, level, form, "-emit-llvm", "-o", ir)
    with pytest.raises(rz.SignatureError, match="no debug info"):
        gradient(rz.load(ir))
    with pytest.raises(rz.SignatureError, match="does not take the arguments"):
        gradient(rz.load(ir, signature="double f(const double *x, int n)"))
    assert gradient(rz.load(ir, signature="double f(const double *x, long n)")) == [3, 1]


def test_another_clang(system_clang):
    assert gradient(rz.compile(MODEL, compiler=system_clang)) == [3, 1]


def test_fast_math_does_not_erase_rounding():
    f = rz.compile("double f(double x) { return x * ((x + 0x1.8p52) - 0x1.8p52); }", flags=["-O3", "-ffast-math"]).f
    assert rz.value_and_grad(f)(2.25) == (4.5, 2)


def test_a_shared_library_of_inactive_code(tmp_path):
    (tmp_path / "tables.c").write_text("double looked_up(int k) { return 10 * k; }")
    run_clang(tmp_path / "tables.c", "-c", "-o", tmp_path / "tables.o")
    linker = [clang.Clang(None, []).command[0], "ld.lld", "-shared"]
    subprocess.run([*linker, tmp_path / "tables.o", "-o", tmp_path / "libtables.so"], check=True)
    source = "double looked_up(int); double f(double x, int k) { return x * looked_up(k); }"
    assert rz.grad(rz.compile(source, flags=[f"-L{tmp_path}", "-ltables"]).f)(1, 4) == 40

    (tmp_path / "tables.c").write_text("double looked_up(int k) { return 20 * k; }")
    run_clang(tmp_path / "tables.c", "-c", "-o", tmp_path / "tables.o")
    subprocess.run([*linker, tmp_path / "tables.o", "-o", tmp_path / "liblater.so"], check=True)
    assert rz.compile(source, flags=[f"-L{tmp_path}", "-llater"]).f(1, 4) == 80


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("c", "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n" + MODEL),
        (
            "c++",
            """#include <cmath>
            #include <vector>
            double f(const double *x, long n) { std::vector<double> v(x, x + n); return std::exp(v[0]) * v.back(); }""",
        ),
    ],
)
def test_without_system_headers(tmp_path, monkeypatch, language, source):
    monkeypatch.setattr(host, "SYSTEM_INCLUDE", tmp_path)
    assert gradient(rz.compile(source, language, flags=["-nostdlibinc"])) == [3, 1]
