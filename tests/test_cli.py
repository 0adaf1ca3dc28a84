import json

import numpy as np
import pytest

from ribozyme.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.c").write_text("""
        #include <math.h>
        struct p { double rate; int power; };
        double loss(const double *x, double w, int n) { double s = 0; while (n--) s += w * x[n] * x[n]; return s; }
        double law(const struct p *p, double *out) { return *out = pow(p->rate, p->power); }
        double named(double x, const char *s) { return x * __builtin_strlen(s); }
        double flat(double x) { return x == 0 ? 0 : x; }
        double pole(double x) { return log(x); }""")
    np.save("x.npy", np.array([1, 2]))
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.parametrize("x", ["1,2", "[1,2]", "x.npy", "1.0,+2e0,"])
def test_grad(run, x):
    assert run(f"grad m.c loss --wrt x x={x} w=3 n=2") == (0, "loss = 15\nd/dx = [6, 12]\n", "")


@pytest.mark.parametrize(("text", "length"), [("12", 2), ("run1", 4), ('"a,b"', 3), ("[65]", 1), ("", 0), ("x.npy", 5)])
def test_strings(run, text, length):
    assert run(f"grad m.c named x=1 s={text}")[1].endswith(f"d/dx = {length}\n")


def test_json(run):
    assert json.loads(run("grad m.c loss x=2 n=1 w=3 --wrt w,x --json")[1]) == {
        "value": 12,
        "gradient": {"w": 4, "x": [12]},
    }
    assert json.loads(run("grad m.c pole x=0 --json")[1]) == {"value": "-inf", "gradient": {"x": "inf"}}


@pytest.mark.parametrize("p", ["p.rate=2 p.power=3", 'p={"rate":2,"power":3}'])
def test_structs_and_outputs(run, p):
    assert run(f"grad m.c law {p} out=0 --of out")[1].endswith("d/dp = {rate: 12, power: 0}\n")


def test_check(run):
    assert run("check m.c loss x=1,2 w=3 n=2")[:2] == (
        0,
        "loss: both modes agree with finite differences in 5 directions\n",
    )
    status, out, _ = run("check m.c flat x=0 --json")
    assert (status, json.loads(out)["agrees"]) == (1, False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grad absent.c loss x=1", "absent.c does not exist"),
        ("grad m.c loss x=1 w=1", "`n` is missing"),
        ("grad m.c loss x=1;2 w=1 n=1", "value of `x` cannot be read"),
        ("grad m.c loss x=absent.npy w=1 n=1", "absent.npy"),
        ("check m.c loss x=1 x=2 w=1 n=1", "given twice"),
        ("grad m.c loss x=1 w=1 n=1 --wrt y", "cannot name `y`"),
    ],
)
def test_errors(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert err.startswith("error: ")
    assert message in err
