"""Strings, and the bundled libc++ on a machine without system headers."""

import re
import subprocess

import pytest

import ribozyme as rz
from ribozyme import host

STRINGS = """#include <string>
#include <vector>
double f(double x, int n) {
    std::vector<std::string> names;
    std::vector<double> weights(n, x);
    for (int i = 0; i < n; i++) names.push_back("a name too long to be kept inline " + std::string(i, '+'));
    double sum = 0;
    for (int i = 0; i < n; i++) {
        names[i].insert(0, "!").append(names[i].substr(2, 3));
        sum += i * weights[i] * x * (names[i].size() - names[i].find('n'));
    }
    return sum;
}"""
SLOPE = 2 * sum(i * (35 + i) for i in range(5))
CONTAINERS = """#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>
double f(double x) {
    std::vector<double> v{3 * x, x, x * x};
    std::sort(v.begin(), v.end());
    return v.at(0) + 10 * v.at(1) + 100 * v.at(2);
}
double g(double x) {
    std::unordered_map<std::string, std::shared_ptr<double>> table;
    for (int i = 0; i < 40; i++) table[std::to_string(i)] = std::make_shared<double>(i * x);
    std::map<int, std::function<double()>> later{{1, [&] { return *table.at("7"); }}};
    try { table.at("absent"); } catch (const std::out_of_range &) { return later[1]() + std::stod("0.5"); }
    throw std::runtime_error("unreachable");
}
void fail(int k) { throw std::invalid_argument("bad " + std::to_string(k)); }
"""
STREAMS = """#include <iomanip>
#include <iostream>
#include <sstream>
double f(double x) {
    std::ostringstream text;
    text << std::fixed << std::setprecision(1) << x;
    std::cout << "x is " << text.str() << std::endl;
    std::istringstream(text.str()) >> x;
    return x;
}"""


@pytest.fixture
def bare(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "SYSTEM_INCLUDE", tmp_path)
    return lambda source: rz.compile(source, "c++", flags=["-nostdlibinc"])


def assert_strings_are_in_sight(library):
    assert rz.grad(library.f)(1, 5) == SLOPE
    assert not re.search(r"(?m)^declare .*@_ZNK?St\w+12basic_stringIc", library.f.unit.text)


def test_strings():
    assert_strings_are_in_sight(rz.compile(STRINGS, "c++"))


def test_strings_in_ir_from_elsewhere(tmp_path, system_clang):
    command = [system_clang, "-xc++", "-O2", "-g", "-c", "-emit-llvm", "-o", tmp_path / "f.bc", "-"]
    subprocess.run(command, input=STRINGS, text=True, check=True)
    assert_strings_are_in_sight(rz.load(tmp_path / "f.bc"))


def test_libcxx_strings(bare):
    assert_strings_are_in_sight(bare(STRINGS))


def test_libcxx_containers_and_exceptions(bare):
    library = bare(CONTAINERS)
    assert library.g(2) == 14.5
    with pytest.raises(rz.NativeError, match=":21: the code threw a `std::invalid_argument`: bad 3"):
        library.fail(3)
    assert rz.grad(library.f)(2) == 1 + 40 + 300


def test_libcxx_streams(bare, capfd):
    assert bare(STREAMS).f(2.54) == 2.5
    assert capfd.readouterr().out == "x is 2.5\n"
