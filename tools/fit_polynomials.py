"""Regenerates src/ribozyme/maths/coefficients.py. It needs mpmath: `python tools/fit_polynomials.py`.

Each polynomial is the shortest whose weighted error is within its tolerance, by Remez's exchange on a grid. The weight
turns an error of the polynomial into the relative error of the function that uses it.
"""

from collections.abc import Callable
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from mpmath import mp, mpf

mp.prec = 256
TABLE = Path(__file__).parents[1] / "src/ribozyme/maths/coefficients.py"
PRECISIONS = {"F32": 24, "F64": 53}
POINTS = 400
ROOT2, LN2 = mp.sqrt(2), mp.log(2)
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


class Fit(NamedTuple):
    function: Callable[[mpf], mpf]
    weight: Callable[[mpf], mpf]
    low: mpf
    high: mpf
    tolerance: float = 0.25  # in units of 2 ** -precision, which is between half an ulp and one


def exponential(base):
    """base^r = 1 + r P(r)"""
    reach = 1.001 * mp.log(2, base) / 2
    return Fit(lambda r: (base**r - 1) / r, lambda r: abs(r) / base**r, -reach, reach)


def odd(f, reach, tolerance=0.25):
    """f(r) = r + r z P(z), where z = r^2"""
    return Fit(lambda z: (f(z**0.5) / z**0.5 - 1) / z, lambda z: z**1.5 / f(z**0.5), 0, reach**2, tolerance)


def erf(precision):
    """erfc(a) = exp(-a - a P(a)). The weight has a floor, or the fit would run wild where erf is all but 1."""
    floor = mpf(2) ** (6 - precision)
    return Fit(
        lambda a: -mp.log(mp.erfc(a)) / a - 1,
        lambda a: a * (mp.erfc(a) + floor) / mp.erf(a),
        0,
        4 if precision == 24 else 6,
    )


def erfc(precision):
    """erfc(a) = exp(-a^2) (1 + u P(u - 1/2)) / (1 + 7a/4), where u = a / (a + 3)"""

    def scaled(t):
        a = 3 * (0.5 + t) / (0.5 - t)
        return mp.erfc(a) * mp.exp(a * a) * (1 + 1.75 * a)

    reach = 10.5 if precision == 24 else 27.5
    return Fit(lambda t: (scaled(t) - 1) / (0.5 + t), lambda t: (0.5 + t) / scaled(t), -0.5, reach / (reach + 3) - 0.5)


def lgamma():
    """lgamma(x) = (x - 1) (x - 2) P(u), where u = (x - 3/2) / (x + 3/2)"""

    def quotient(u):
        x = 1.5 * (1 + u) / (1 - u)
        return mp.loggamma(x) / ((x - 1) * (x - 2))

    return Fit(quotient, lambda u: 1 / quotient(u), -0.5, mpf(5) / 11)


def stirling():
    """lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(z) / x, where z = 1 / x^2"""

    def series(z):
        x = z**-0.5
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    return Fit(series, lambda z: z**0.5 / mp.loggamma(z**-0.5), 0, mpf(1) / 16)


def digamma():
    """digamma(x) = log(1 + d/4) + P(x / (x + 3) - 1/2) d / x, where d is x less the root"""

    def factor(t):
        x = 3 * (0.5 + t) / (0.5 - t)
        return (mp.digamma(x) - mp.log1p((x - DIGAMMA_ROOT) / 4)) * x / (x - DIGAMMA_ROOT)

    return Fit(factor, lambda t: 1 / factor(t), -0.5, mpf(0.5))


def fits(precision):
    s, quarter, half = 3 - 2 * ROOT2, 1.01 * mp.pi / 4, 1.001 * LN2 / 2
    widest = 104 if precision == 24 else 745  # pow multiplies the error of its logarithm by as much
    return {
        "exp": exponential(mp.e),
        "exp2": exponential(mpf(2)),
        "exp10": exponential(mpf(10)),
        # e^r = 1 + r + r^2 P(r)
        "expm1": Fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r * r / abs(mp.expm1(r)), -half, half),
        # log((1 + s) / (1 - s)) = 2s + s z P(z), where z = s^2
        "log": Fit(lambda z: 2 * (mp.atanh(z**0.5) / z**0.5 - 1) / z, lambda z: z / 2, 0, s * s),
        # log((2 + u) / (2 - u)) = u + u^3 / 12 + u^5 P(z), where z = u^2
        "pow": Fit(
            lambda z: (2 * mp.atanh(z**0.5 / 2) / z**0.5 - 1 - z / 12) / z**2, lambda z: widest * z * z, 0, 4 * s * s
        ),
        "sin": odd(mp.sin, quarter),
        # cos(r) = 1 + z P(z)
        "cos": Fit(lambda z: (mp.cos(z**0.5) - 1) / z, lambda z: z / mp.cos(z**0.5), 0, quarter**2),
        "tan": odd(mp.tan, quarter),
        "tanh": odd(mp.tanh, half / 2),
        "atan": odd(mp.atan, mpf(1)),
        "asin": odd(mp.asin, mpf(0.5)),
        # (1 + f)^(-1/3) = P(f), to a little over half the precision
        "cbrt": Fit(
            lambda f: 1 / mp.cbrt(1 + f), lambda f: mp.cbrt(1 + f), 1 / ROOT2 - 1, ROOT2 - 1, 2 ** (precision / 2 - 3)
        ),
        "erf": erf(precision),
        "erfc": erfc(precision),
        "lgamma": lgamma(),
        "stirling": stirling(),
        "digamma": digamma(),
    }


def constants():
    return {
        "1/12": mpf(1) / 12,
        "ln(2)": LN2,
        "log10(2)": mp.log10(2),
        "log2(e)": 1 / LN2,
        "log10(e)": mp.log10(mp.e),
        "pi/2": mp.pi / 2,
        "digamma's root": DIGAMMA_ROOT,
    }


def errors(coefficients, samples):
    return [w * (mp.fdot(coefficients, powers) - y) for powers, y, w in samples]


def remez(samples, terms):
    """The best polynomial and its error. Each sample has the powers of a point, the value there and its weight."""
    reference = [(2 * i + 1) * len(samples) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(50):
        chosen = [samples[i] for i in reference]
        rows = [[*powers[:terms], (-1) ** i / w] for i, (powers, _, w) in enumerate(chosen)]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in chosen])
        error = errors(coefficients, samples)
        size = [abs(e) for e in error]
        if max(size) < 1.02 * abs(level):
            return coefficients, max(size)
        runs = groupby(enumerate(error), lambda pair: pair[1] > 0)
        reference = [max((i for i, _ in run), key=size.__getitem__) for _, run in runs]
        while len(reference) > terms + 1:
            reference.pop(0 if size[reference[0]] < size[reference[-1]] else -1)
    raise ArithmeticError("the exchange does not converge")


def nearest(number, precision, rounding="n"):
    return mp.fadd(number, 0, prec=precision, rounding=rounding)


def rounded(coefficients, samples, precision):
    """Rounds from the lowest order up. The higher orders make up for each rounding, by least squares."""
    terms = len(coefficients)
    columns = [[w * powers[i] for powers, _, w in samples] for i in range(terms)]
    gram, result = mp.matrix([[mp.fdot(p, q) for p in columns] for q in columns]), list(coefficients)
    for i in range(terms):
        lost, result[i] = result[i] - nearest(result[i], precision), nearest(result[i], precision)
        if i + 1 < terms:
            for j, share in enumerate(mp.lu_solve(gram[i + 1 :, i + 1 :], gram[i + 1 :, i]), i + 1):
                result[j] += lost * share
    return result


def shortest(fit, precision):
    """The rounded coefficients, and their error in the tolerance's units."""
    nodes = [fit.low + (fit.high - fit.low) * mp.sinpi(mpf(i + 0.5) / (2 * POINTS)) ** 2 for i in range(POINTS)]
    samples = [([x**i for i in range(40)], fit.function(x), fit.weight(x) * 2**precision) for x in nodes]
    for terms in count(2):
        coefficients, error = remez(samples, terms)
        if error <= fit.tolerance:
            coefficients = rounded(coefficients, samples, precision)
            return coefficients, max(map(abs, errors(coefficients, samples)))


def pieces(number, precision, rounding):
    result = []
    for _ in range(3):
        result.append(nearest(number - sum(result), precision, rounding))
    return result


def row(name, numbers):
    lines = [" ".join(f"{float(n)!r}," for n in numbers[at : at + 4]) for at in range(0, len(numbers), 4)]
    return [f'        "{name}": (', *(f"            {line}" for line in lines), "        ),"]


def main():
    lines = ['"""Written by tools/fit_polynomials.py, which says what each polynomial stands for."""', ""]
    lines += ["from ..ir import F32, F64, Scalar", "", "# From the lowest order up."]
    lines.append("POLYNOMIALS: dict[Scalar, dict[str, tuple[float, ...]]] = {")
    for type, precision in PRECISIONS.items():
        lines.append(f"    {type}: {{")
        for name, fit in fits(precision).items():
            coefficients, error = shortest(fit, precision)
            print(f"{type} {name}: {len(coefficients)} terms, error {float(error):.2f}")
            lines += row(name, coefficients)
        lines.append("    },")
    lines += ["}  # fmt: skip", "", "# Each is the sum of its pieces. Those of pi/2 are all positive."]
    lines.append("CONSTANTS: dict[Scalar, dict[str, tuple[float, ...]]] = {")
    for type, precision in PRECISIONS.items():
        lines.append(f"    {type}: {{")
        for name, number in constants().items():
            lines.append(
                f'        "{name}": {tuple(map(float, pieces(number, precision, "d" if name == "pi/2" else "n")))},'
            )
        lines.append("    },")
    TABLE.write_text("\n".join([*lines, "}", ""]))


if __name__ == "__main__":
    main()
