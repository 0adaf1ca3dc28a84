"""Rust files, text, IR and cargo projects."""

import shutil
import subprocess
import threading

import numpy as np
import pytest

import ribozyme as rz

pytestmark = pytest.mark.skipif(not shutil.which("cargo"), reason="needs rustc and cargo")

LEVELS = ["-Copt-level=0", "-Copt-level=3"]
CUBE = '#[no_mangle] pub extern "C" fn cube(x: f64) -> f64 { x.powi(2) * x }\n'
COLLECTIONS = """
use std::collections::HashMap;
thread_local!(static CALLS: std::cell::Cell<u32> = std::cell::Cell::new(0));
#[no_mangle] pub extern "C" fn tally(n: usize) -> f64 {
    let mut sums: HashMap<String, Vec<f64>> = HashMap::new();
    for i in 0..n { sums.entry(format!("key {}", i % 3)).or_default().push(i as f64); }
    CALLS.set(CALLS.get() + 1);
    sums["key 1"].iter().sum::<f64>() + 1000.0 * CALLS.get() as f64
}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def package(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{rest}'


@pytest.mark.parametrize("level", LEVELS)
def test_a_file_with_modules(tmp_path, level):
    files = {"my mod\u00e8le.v2.RS": "\ufeffmod inner;\r\npub fn f(x: f64) -> f64 { inner::g(x) * x }\r\n"}
    write(tmp_path, files | {"inner.rs": "#[inline] pub fn g(x: f64) -> f64 { x.sin() }"})
    (path,) = (tmp_path / name for name in files)
    assert rz.grad(rz.load(path, flags=[level]).f)(2) == pytest.approx(2 * np.cos(2) + np.sin(2))
    write(tmp_path, {"inner.rs": "#[inline] pub fn g(x: f64) -> f64 { x }"})
    library = rz.load(path, flags=[level])
    assert (rz.grad(library.f)(2), library["inner::g"](3)) == (4, 3)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("flags", "checked"),
    [("", 0), ("-O", 0), ("-C opt-level=0", 1), ("-Copt-level=0 -Cdebug-assertions=off", 0), ("-Cdebug-assertions", 1)],
)
def test_assertions_follow_the_level(flags, checked):
    source = '#[no_mangle] pub extern "C" fn f() -> i32 { cfg!(debug_assertions) as i32 }'
    assert rz.compile(source, "rust", flags=flags).f() == checked


def test_an_equality_keeps_its_derivative():
    source = "#[no_mangle] pub fn f(x: f64, w: f64) -> f64 { if w == 1.0 { w * x } else { w * x + (w - 1.0).powi(2) } }"
    assert rz.grad(rz.compile(source, "rust").f, "w")(3, 1) == 3


def test_editions():
    chain = "#[no_mangle] pub fn f(x: f64) -> f64 { if let Some(y) = Some(x) && y > 0.0 { y * y } else { 0.0 } }"
    assert rz.grad(rz.compile(chain.replace("no_mangle", "unsafe(no_mangle)"), "rust").f)(3) == 6
    with pytest.raises(rz.CompileError, match="2024"):
        rz.compile(chain, "rust", flags=["--edition", "2021"])


@pytest.mark.parametrize("level", LEVELS)
def test_std_and_thread_locals(level):
    tally, found = rz.compile(COLLECTIONS, "rust", flags=[level]).tally, []
    thread = threading.Thread(target=lambda: found.append(tally(8)))
    assert (tally(8), tally(8)) == (1012, 2012)
    thread.start()
    thread.join()
    assert found == [1012]


def test_a_global_allocator_gives_way():
    allocator = """
        struct Offset;
        unsafe impl std::alloc::GlobalAlloc for Offset {
            unsafe fn alloc(&self, l: std::alloc::Layout) -> *mut u8 {
                std::alloc::System.alloc(std::alloc::Layout::from_size_align_unchecked(l.size() + 64, 64)).add(64)
            }
            unsafe fn dealloc(&self, p: *mut u8, l: std::alloc::Layout) { std::alloc::System.dealloc(p.sub(64), l) }
        }
        #[global_allocator] static ALLOCATOR: Offset = Offset;"""
    assert rz.compile(COLLECTIONS + allocator, "rust").tally(8) == 1012


@pytest.mark.parametrize(("form", "suffix", "level"), [("ir", ".ll", "0"), ("bc", ".bc", "3")])
def test_ir_from_rustc(tmp_path, form, suffix, level):
    write(tmp_path, {"f.rs": COLLECTIONS + CUBE})
    command = ["rustc", "--edition=2021", "--crate-type=lib", "-g", f"-Copt-level={level}", f"--emit=llvm-{form}"]
    subprocess.run([*command, "f.rs"], cwd=tmp_path, check=True)
    library = rz.load(tmp_path / f"f{suffix}")
    assert (library.tally(8), rz.grad(library.cube)(2)) == (1012, 12)


def test_with_c(tmp_path):
    write(tmp_path, {"a.rs": CUBE, "b.c": "double cube(double); double f(double x) { return SCALE * cube(x); }"})
    assert rz.grad(rz.load(tmp_path / "a.rs", tmp_path / "b.c", flags="-DSCALE=2 -C opt-level=0").f)(2) == 24


def test_errors(tmp_path, monkeypatch):
    with pytest.raises(rz.CompileError, match=r"(?s)cannot find value `y`.*:2:"):
        rz.compile("pub fn f() -> f64 {\n y }", "rust")
    write(tmp_path, {"Cargo.toml": package("broken"), "src/lib.rs": "pub fn f() -> f64 { y }"})
    with pytest.raises(rz.CompileError, match=r"(?s)cannot find value `y`.*src/lib.rs:1:"):
        rz.load(tmp_path)
    with pytest.raises(rz.CompileError, match=r"(?s)feature.*absent"):
        rz.load(tmp_path, features="absent")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    with pytest.raises(rz.CompileError, match=r"needs `rustc`.*rustup\.rs"):
        rz.compile(CUBE, "rust")


WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["model", "maths", "macros"]\nresolver = "2"\n'
    '[profile.release]\nlto = "fat"\npanic = "abort"\nstrip = true\n',
    ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "configured"]\n',
    "macros/Cargo.toml": package("macros", "[lib]\nproc-macro = true"),
    "macros/src/lib.rs": "use proc_macro::TokenStream;\n"
    '#[proc_macro] pub fn three(_: TokenStream) -> TokenStream { "3.0".parse().unwrap() }',
    "maths/Cargo.toml": package("some-maths", "[features]\ndoubled = []"),
    "maths/src/lib.rs": """#[inline(never)]
        pub fn square(x: f64) -> f64 { x * x * if cfg!(feature = "doubled") { 2.0 } else { 1.0 } }""",
    "model/Cargo.toml": package(
        "model",
        '[lib]\ncrate-type = ["cdylib"]\n[features]\ndoubled = ["some-maths/doubled"]\n'
        '[dependencies]\nsome-maths = { path = "../maths" }\nmacros = { path = "../macros" }',
    ),
    "model/build.rs": """fn main() {
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/five.rs", "const FIVE: f64 = 5.0;").unwrap(); }""",
    "model/src/lib.rs": """include!(concat!(env!("OUT_DIR"), "/five.rs"));
        #[cfg(configured)] pub fn f(x: f64) -> f64 { FIVE * macros::three!() * some_maths::square(x) }
        pub fn checked() -> bool { cfg!(debug_assertions) }""",
}


def test_a_workspace(tmp_path):
    project = write(tmp_path / "my project", WORKSPACE)
    manifest = project / "model/Cargo.toml"
    library = rz.load(manifest)
    assert (rz.grad(library.f)(1), library.checked()) == (30, False)
    assert rz.grad(rz.load(manifest, features=["doubled"]).f)(1) == 60
    write(project, {"maths/src/lib.rs": "pub fn square(x: f64) -> f64 { x }"})
    assert rz.grad(rz.load(manifest).f)(1) == 15
    assert rz.load(manifest, flags=["--profile=dev"]).checked()
    assert rz.load(project).square(7) == 7
    files = {str(path.relative_to(project)) for path in project.rglob("*") if path.is_file()}
    assert files == {*WORKSPACE, "Cargo.lock"}


def test_a_program_and_a_cache_that_cannot_be_made(tmp_path, monkeypatch):
    main = 'fn energy(x: f64) -> f64 { x * x }\nfn main() { println!("{}", energy(1.0)); }'
    write(tmp_path, {"Cargo.toml": package("tool"), "src/main.rs": main})
    monkeypatch.setenv("RIBOZYME_CACHE", str(tmp_path / "Cargo.toml/cache"))
    assert rz.grad(rz.load(tmp_path / "Cargo.toml").energy)(3) == 6


def test_machine_code_from_a_build_script(tmp_path):
    script = """fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let command = format!("cc -fPIC -c table.c -o {out}/t.o && ar rcs {out}/libtable.a {out}/t.o");
        assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
        println!("cargo:rustc-link-search=native={out}\\ncargo:rustc-link-lib=static=table"); }"""
    library = """extern "C" { fn looked_up() -> i32; fn pthread_atfork(a: usize, b: usize, c: usize) -> i32; }
        static mut SCALE: i32 = 0;
        #[used] #[link_section = ".init_array"] static INIT: unsafe extern "C" fn() = init;
        unsafe extern "C" fn init() { SCALE = 10 + pthread_atfork(0, 0, 0) }
        #[no_mangle] pub unsafe fn f(x: f64) -> f64 { x * (SCALE * looked_up()) as f64 }"""
    write(tmp_path, {"Cargo.toml": package("mixed"), "build.rs": script, "src/lib.rs": library})
    for value in (3, 4):
        write(tmp_path, {"table.c": f"int looked_up(void) {{ return {value}; }}"})
        assert rz.grad(rz.load(tmp_path).f)(1) == 10 * value


def test_printing_is_harmless_and_happens_once(capfd):
    library = rz.compile(
        """use std::io::Write;
        pub fn shown(x: f64, name: &str) -> f64 {
            let v = vec![x, x * name.chars().count() as f64];
            println!("{name} {v:?}");
            writeln!(std::io::stdout(), "{x:.1}").unwrap();
            v[0] * v[1]
        }
        pub fn parsed(x: f64) -> f64 { format!("{x}").parse().unwrap() }
        pub fn thrown(x: f64) -> f64 {
            std::panic::catch_unwind(|| -> f64 { std::panic::panic_any(x) }).unwrap_or_else(|e| *e.downcast().unwrap())
        }""",
        "rust",
    )
    assert rz.grad(library.shown)(3, "ab") == 12
    assert capfd.readouterr().out == "ab [3.0, 6.0]\n3.0\n"
    with pytest.raises(rz.NotDifferentiable, match="reads back"):
        rz.grad(library.parsed)(3)
    with pytest.raises(rz.NotDifferentiable, match="std::panicking"):
        rz.grad(library.thrown)(3)


def test_an_enum_holds_only_its_variants():
    f = rz.compile("pub enum K { A, B = 7 } pub fn f(x: f64, k: K) -> f64 { x * k as u8 as f64 }", "rust").f
    assert (f(2, "B"), f(2, 7), rz.grad(f)(2, "A")) == (14, 14, 0)
    with pytest.raises(rz.SignatureError, match="'A' or 0, 'B' or 7"):
        f(2, 1)
