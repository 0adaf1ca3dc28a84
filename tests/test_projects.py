"""Compilation databases."""

import json
import shutil
import subprocess

import pytest

import ribozyme as rz

FILES = {
    "include/my scale.h": "#define SCALE (FACTOR * sizeof LABEL)\n",
    "src/model.c": '#include "my scale.h"\ndouble f(double x) { return SCALE * x * x * helper(); }',
    "src/helper.cpp": 'static_assert(__cplusplus == 201402L, ""); extern "C" int helper() { return 2; }',
    "one.c": "double f(double); double run(double x) { return f(x); } double a(double x) { return run(x); }\n"
    "int main(void) { return 0; }",
    "two.c": "double run(double x) { return -x; } double b(double x) { return run(x); } int main(void) { return 1; }",
}
SLOPE = 2 * 3 * len("a b\0") * 2


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "build").mkdir()
    return folder


def database(project, *entries):
    path = project / "build/compile_commands.json"
    path.write_text(json.dumps([{"directory": str(path.parent), **entry} for entry in entries]), "utf-8-sig")
    return path


def entries():
    gcc = "-fno-var-tracking-assignments -fconserve-stack -mindirect-branch=thunk --param max-inline-insns-auto=9"
    model = rf"""-I ../include -DFACTOR=3 -DLABEL="\"a b\"" {gcc} -Wlogical-op -Werror -fsanitize=address -flto"""
    return [
        {
            "file": "../src/model.c",
            "command": f"ccache /usr/bin/cc {model} -MD -MQ m.o -MF m.d -o m.o -c ../src/model.c",
        },
        {"file": "../src/model.c", "command": "cc -DFACTOR=9 -c ../src/model.c"},
        {"file": "../src/helper.cpp", "arguments": ["g++-12", "@options", "-Wp,-MMD,h.d", "-c", "../src/helper.cpp"]},
        {"file": "../start.S", "command": "cc -c ../start.S"},
        *({"file": f"../{name}.c", "command": f"gcc -c ../{name}.c -o{name}.o"} for name in ("one", "two")),
    ]


def test_commands_written_for_gcc(project):
    (project / "build/options").write_text("-std=gnu++14\n--coverage -Xclang -fno-pch-timestamp")
    path = database(project, *entries())
    library = rz.load(path)
    assert [rz.grad(library[name])(1) for name in "fab"] == [SLOPE, SLOPE, -1]
    assert "run" not in library
    assert {file.name for file in path.parent.iterdir()} == {"options", path.name}
    (project / "include/my scale.h").write_text("#define SCALE EXTRA")
    assert rz.grad(rz.load(project, flags="-DEXTRA=5").f)(1) == 20
    chosen = rz.load(path, project / "two.c")
    assert (chosen.run(2), "f" in chosen) == (-2, False)


@pytest.mark.skipif(not all(map(shutil.which, ["cmake", "make", "g++"])), reason="needs cmake, make and g++")
def test_cmake(project):
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.16)
        project(model C CXX)
        set(CMAKE_CXX_STANDARD 14)
        include_directories(include)
        add_compile_definitions(FACTOR=3 "LABEL=\\"a b\\"")
        add_library(model SHARED src/model.c src/helper.cpp)
        add_library(again STATIC src/model.c)
        target_precompile_headers(model PRIVATE <math.h>)
        add_executable(one one.c)
        target_link_libraries(one model)
        add_executable(two two.c)""")
    subprocess.run(["cmake", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-Bbuild"], cwd=project, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=project, check=True)
    assert rz.grad(rz.load(project / "build").a)(1) == SLOPE


def test_errors(project):
    def fails(message, *paths):
        with pytest.raises(rz.CompileError, match=message):
            rz.load(*paths)

    fails("holds no Cargo.toml or compile_commands.json", project)
    fails("lists no C or C", database(project))
    fails("is not a list of commands", database(project, {"file": "one.c"}))
    fails("gone.c does not exist", database(project, {"file": "gone.c", "command": "cc gone.c"}))
    fails("no command for .*one.c", database(project, entries()[0]), project / "one.c")
    fails("(?s)model.c does not compile.*my scale.h", database(project, entries()[1]))
    (project / "copy.c").write_text("double f(double x) { return x; }")
    twice = database(project, entries()[0], {"file": "../copy.c", "command": "cc ../copy.c"})
    fails("(?s)copy.c cannot be linked.*'f'.*Name the files", twice)
