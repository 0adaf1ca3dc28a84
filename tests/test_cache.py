import subprocess
import sys

import pytest

import ribozyme as rz
from ribozyme.driver import cache, pipeline
from ribozyme.llvm import binding


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RIBOZYME_CACHE", str(tmp_path / "cache"))
    (tmp_path / "second").mkdir()
    (tmp_path / "second/scale.h").write_text("#define SCALE 2\n")
    (tmp_path / "model.c").write_text("#include <scale.h>\ndouble f(double x) { return SCALE * x; }")
    return tmp_path


@pytest.fixture
def compiles(monkeypatch):
    """Grows by one for each derivative that is compiled."""
    seen, original = [], pipeline.Pipeline.compile
    monkeypatch.setattr(pipeline.Pipeline, "compile", lambda *args: (seen.append(None), original(*args))[1])
    return seen


def slope(folder, *flags, **options):
    return rz.grad(rz.load(folder / "model.c", flags=[f"-I{folder}/first", f"-I{folder}/second", *flags], **options).f)(
        1
    )


def test_the_same_input_is_compiled_once(folder, compiles):
    assert (slope(folder), slope(folder), len(compiles)) == (2, 2, 1)


def test_a_changed_or_newly_found_header(folder):
    assert slope(folder) == 2
    (folder / "second/scale.h").write_text("#define SCALE 3\n")
    assert slope(folder) == 3
    (folder / "first").mkdir()
    (folder / "first/scale.h").write_text("#define SCALE 4\n")
    assert slope(folder) == 4


def test_a_flag_that_preprocessing_does_not_show(folder):
    (folder / "second/scale.h").write_text("#define SCALE ((char)255)\n")
    assert (slope(folder, "-fsigned-char"), slope(folder, "-funsigned-char")) == (-1, 255)


def test_another_compiler(folder, compiles, system_clang):
    assert (slope(folder), slope(folder, compiler=system_clang), len(compiles)) == (2, 2, 2)


def test_another_processor_or_version(folder, compiles, monkeypatch):
    slope(folder)
    features = binding.processor()[1]
    monkeypatch.setattr(binding, "processor", lambda: ("another", features))
    slope(folder)
    monkeypatch.setattr(cache, "_own_source", lambda: "another")
    assert (slope(folder), len(compiles)) == (2, 3)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-99] + bytes(99)])
def test_a_damaged_entry_is_rebuilt(folder, compiles, damage):
    slope(folder)
    for entry in (folder / "cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert (slope(folder), slope(folder), len(compiles)) == (2, 2, 2)


def test_a_folder_that_cannot_be_made(folder, monkeypatch):
    monkeypatch.setenv("RIBOZYME_CACHE", str(folder / "model.c/cache"))
    assert slope(folder) == 2


def test_processes_share_it(folder):
    command = [sys.executable, "-m", "ribozyme", "grad", folder / "model.c", "f", "x=1", f"-I{folder}/second"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert {process.communicate()[0] for process in processes} == {"f = 2\nd/dx = 2\n"}
    written = {entry: entry.stat().st_mtime_ns for entry in (folder / "cache").iterdir()}
    subprocess.run(command, check=True, capture_output=True)
    assert written == {entry: entry.stat().st_mtime_ns for entry in (folder / "cache").iterdir()}


EVERY_KIND_OF_ENTRY = """
import sys, numpy, ribozyme as rz
f, x = rz.load(sys.argv[1]).f, numpy.array([3.0])
assert (f(x), rz.grad(f)(x)[0], rz.jvp(f)(x, tangent=x)[1]) == (18, 12, 36)
print(*(name.removeprefix("ribozyme.") for name in sys.modules if name.startswith("ribozyme.")))
"""
STAGES = """analyse differentiate loops maths read rules structure tune widen driver.pipeline emit.native emit.lower
frontend.translation frontend.debuginfo prepare.library prepare.optimise""".split()


def test_a_run_that_finds_everything_imports_no_stage(folder):
    source = (
        "double scale = 2; void missing(void); double f(double *x) { if (*x < 0) missing(); return scale * *x * *x; }"
    )
    (folder / "model.c").write_text(source)
    command = [sys.executable, "-c", EVERY_KIND_OF_ENTRY, folder / "model.c"]
    first, second = (set(subprocess.check_output(command, text=True).split()) for _ in range(2))
    assert first >= set(STAGES)
    assert not second & set(STAGES)
