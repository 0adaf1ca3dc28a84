"""The partials of the gamma function's family: polygamma and zeta, and the incomplete gamma and beta functions."""

from math import factorial, inf, log, pi, sqrt

from ..ir.terms import Term
from .numerics import EPSILON, Dual, fraction, iterate, repeat
from .table import Partials, Result

_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510]  # B2, B4, ...


def sin_pi(x: Term) -> Term:
    whole = x("roundeven")
    return ((x - whole) * pi)("sin") * (1 - abs(whole("frem", 2)) * 2)


def cos_pi(x: Term) -> Term:
    return sin_pi(0.5 - abs(x("remainder", 2)))


def digamma_gap(x: Term, step: Term) -> Term:
    """`digamma(x + step) - digamma(x)`, without the cancellation at large arguments."""
    y = x + step
    asymptotic = (step / x)("log1p") + step / x / y * (0.5 + (1 / x + 1 / y) / 12)
    return ((x > 2000) & (y > 2000)).pick(asymptotic, y("digamma") - x("digamma"))


def hurwitz(s: Term, x: Term) -> Dual:
    """The sum of (x + k)^-s over k >= 0, with its slope by `s`, by the Euler-Maclaurin formula."""

    def power(z: Term) -> Dual:
        value = z("pow", -s)
        return Dual(value, -value * z("log"))

    def add_term(k: Term, value: Term, slope: Term) -> list[Term]:
        total = Dual(value, slope) + power(x + k)
        return [total.value, total.slope]

    count, exponent = (s("fmin", 200) + 12 - x)("ceil")("fmax", 0), Dual(s, s.like(1))
    z = x + count
    total = Dual(*repeat(count, add_term, s.like(0), s.like(0))) + power(z) * ((exponent - 1).inverse() * z + 0.5)
    term = power(z) * exponent / z
    for j, bernoulli in enumerate(_BERNOULLI, 1):
        total += term * (bernoulli / factorial(2 * j))
        term = term * (exponent + (2 * j - 1)) * (exponent + 2 * j) / (z * z)
    return total


def polygamma_slope(n: Term, x: Term) -> Term:
    return cos_pi(n) * (n + 2)("tgamma") * hurwitz(n + 2, x).value


def zeta(y: Term, s: Term) -> Partials:
    reflected = s < -0.5
    t = reflected.pick(1 - s, s)
    z, sine, cosine = hurwitz(t, s.like(1)), sin_pi(s / 2), cos_pi(s / 2)
    size = (t("lgamma") + s * log(2 * pi))("exp") / pi
    mirrored = size * (z.value * (sine * (log(2 * pi) - t("digamma")) + cosine * (pi / 2)) - sine * z.slope)
    return [reflected.pick(mirrored, z.slope)]


def beta(y: Term, a: Term, b: Term) -> Partials:
    return [-y * digamma_gap(a, b), -y * digamma_gap(b, a)]


def factorial_power(x: Term, n: Term, step: int) -> Term:
    """The product x (x + step) (x + 2 step) ... of n factors, continued to negative n."""
    (product,) = repeat(abs(n), lambda k, p: [p * (x + (n < 0).pick(-1 - k, k) * step)], x.like(1))
    return (n < 0).pick(1 / product, product)


def _gamma_prefix(a: Term, x: Term) -> Term:
    """x^a exp(-x) / gamma(a). For a large shape, Stirling's series keeps the exponent from cancelling."""
    excess, correction = (x - a) / a, a.like(0)
    for j, bernoulli in reversed(list(enumerate(_BERNOULLI[:5], 1))):
        correction = correction / (a * a) + bernoulli / (2 * j * (2 * j - 1))
    logarithm = (excess > -0.5).pick(excess("log1p"), (x / a)("log"))
    large = a * (logarithm - excess) - correction / a + (a / (2 * pi))("log") * 0.5
    return (a > 15).pick(large, a * x("log") - x - a("lgamma"))("exp").unless(x.test("oeq", inf))


def gamma_density(a: Term, x: Term, lowered: int = 1) -> Term:
    """x^(a - lowered) exp(-x) / gamma(a)."""
    inside = _gamma_prefix(a, x)
    for _ in range(lowered):
        inside /= x
    return x.test("oeq", 0).pick(x("pow", a - lowered) / a("tgamma"), inside)


def half_step_ratio(a: Term) -> Term:
    """gamma(a + 1/2) / gamma(a)."""
    return _gamma_prefix(a, a) / _gamma_prefix(a + 0.5, a) * a("sqrt")


def _times(factor: Term, other: Term) -> Term:
    """A product in which zero outweighs infinity."""
    return (factor * other).unless(factor.test("oeq", 0))


def gamma_density_partials(a: Term, x: Term) -> list[Term]:
    density = gamma_density(a, x)
    return [_times(density, x("log") - a("digamma")), _times(a - 1, gamma_density(a, x, 2)) - density]


def incomplete_gamma(a: Term, x: Term, regular: Term | float, upper: Term | float) -> list[Term]:
    """The partials of the integral of t^(a - 1) exp(-t) below `x`, or above it, perhaps divided by gamma(a)."""
    shape, regular, upper = Dual(a, a.like(1)), _flag(a, regular), _flag(a, upper)
    prefix = regular.pick(_gamma_prefix(a, x), (a * x("log") - x)("exp").unless(x.test("oeq", inf)))

    def add_term(n: Term, term: Term, harmonic: Term, value: Term, slope: Term) -> list[Term]:
        term, harmonic = term * x / (a + n), harmonic + 1 / (a + n)
        return [term * harmonic > -slope * EPSILON, term, harmonic, value + term, slope - term * harmonic]

    def below() -> list[Term]:
        return iterate(add_term, 1 / a, 1 / a, 1 / a, -1 / (a * a))[2:]

    def above() -> list[Term]:
        part = fraction(-shape + x + 1, lambda n: ((shape - n) * n, -shape + x + (n * 2 + 1))).inverse()
        return [part.value, part.slope]

    # The smaller of the two parts is `prefix` times this.
    value, slope = (far := x > a + 1).branch(above, below)
    part = _times(prefix, slope + value * (x("log") - regular.pick(a("digamma"), 0)))
    whole = (a("tgamma") * a("digamma")).unless(regular)
    density = regular.pick(gamma_density(a, x), x.test("oeq", 0).pick(x("pow", a - 1), prefix / x))
    return [far("xor", upper).pick(whole - part, part), upper.pick(-density, density)]


def _flag(like: Term, flag: Term | float) -> Term:
    return (flag if isinstance(flag, Term) else like.like(flag)) > 0


def _beta(a: Term, b: Term) -> Term:
    return (a("lgamma") + b("lgamma") - (a + b)("lgamma"))("exp")


def _beta_density(a: Term, b: Term, x: Term, y: Term, left: int = 1, right: int = 1) -> Term:
    """x^(a - left) y^(b - right) / beta(a, b), where y is 1 - x."""
    c = a + b
    inside = _gamma_prefix(a, c * x) * _gamma_prefix(b, c * y) / _gamma_prefix(c, c)
    for divisor in [x] * left + [y] * right:
        inside /= divisor
    edge = _times(x("pow", a - left) * y("pow", b - right), 1 / _beta(a, b))
    return (x.test("oeq", 0) | y.test("oeq", 0)).pick(edge, inside)


def beta_density(a: Term, b: Term, x: Term) -> Term:
    return _beta_density(a, b, x, 1 - x)


def beta_density_partials(a: Term, b: Term, x: Term) -> list[Term]:
    density, y = beta_density(a, b, x), 1 - x
    return [
        _times(density, x("log") + digamma_gap(a, b)),
        _times(density, (-x)("log1p") + digamma_gap(b, a)),
        _times(a - 1, _beta_density(a, b, x, y, 2, 1)) - _times(b - 1, _beta_density(a, b, x, y, 1, 2)),
    ]


def _beta_below(a: Dual, b: Dual, x: Term, y: Term) -> Dual:
    """The regularised integral up to `x`, divided by x^a y^b / beta(a, b). It converges fast below the mean."""
    drift = a * y - b * x + 1

    def terms(m: Term) -> tuple[Dual, Dual]:
        ratio = (b - m) * (m * x) / (a + (m * 2 - 1))
        numerator = (a + (m - 1)) * (a + b + (m - 1)) * ratio * x / (a + (m * 2 - 1))
        return numerator, ratio + m + (a + m) * (drift + m * (y + 1)) / (a + (m * 2 + 1))

    return fraction(a * drift / (a + 1), terms).inverse()


def incomplete_beta(
    a: Term, b: Term, x: Term, regular: Term | float = 1, upper: Term | float = 0, y: Term | None = None
) -> list[Term]:
    """The partials of the integral of t^(a - 1) (1 - t)^(b - 1) below `x`, or above it, perhaps divided by beta(a, b).

    `y` is 1 - x, for callers who know it better.
    """
    regular, upper, y = _flag(a, regular), _flag(a, upper), y or 1 - x
    far = x > (a + 1) / (a + b + 2)
    logs = (x > 0.5).pick((-y)("log1p"), x("log")), (y > 0.5).pick((-x)("log1p"), y("log"))
    prefix = regular.pick(_beta_density(a, b, x, y, 0, 0), (a * logs[0] + b * logs[1])("exp"))

    def by_shape(of_a: int, gap: Term) -> Term:
        varies_first = far.pick(1 - of_a, a.like(of_a))
        shapes = Dual(far.pick(b, a), varies_first), Dual(far.pick(a, b), 1 - varies_first)
        below = _beta_below(*shapes, far.pick(y, x), far.pick(x, y))
        part = _times(prefix, below.slope + below.value * (logs[1 - of_a] + regular.pick(gap, 0)))
        return far("xor", upper).pick((-_beta(a, b) * gap).unless(regular) - part, part)

    density = regular.pick(_beta_density(a, b, x, y), x("pow", a - 1) * y("pow", b - 1))
    return [by_shape(1, digamma_gap(a, b)), by_shape(0, digamma_gap(b, a)), upper.pick(-density, density)]


def solved(partials: list[Term], unknown: int) -> Partials:
    """The partials of one argument by the others and then by the value, from those of the function."""
    pivot = partials[unknown]
    return [*(-partial / pivot for at, partial in enumerate(partials) if at != unknown), 1 / pivot]


def erf_inverse_slope(y: Term) -> Term:
    return (y * y)("exp") * (sqrt(pi) / 2)


def exponential_integral(y: Result, n: Term, x: Term) -> Partials:
    (lower,) = (n > 0).branch(lambda: y.again(n - 1, x), lambda: [y + y / x])
    return [None, -lower]
