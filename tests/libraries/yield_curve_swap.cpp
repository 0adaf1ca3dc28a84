// Value of a swap and a caplet strip on a splined yield curve, with Boost.Math interpolators and distributions.
#include <boost/math/distributions/normal.hpp>
#include <boost/math/interpolators/cardinal_cubic_b_spline.hpp>
#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

extern "C" double f(const double *x, long n) {
    std::vector<double> zero_rates;
    std::transform(x, x + n - 3, std::back_inserter(zero_rates), [](double q) { return 0.03 + 0.002 * q; });
    const boost::math::interpolators::cardinal_cubic_b_spline<double> curve(zero_rates.begin(), zero_rates.end(),
                                                                            0.0, 1.0);
    auto discount = [&](double t) { return std::exp(-curve(t) * t); };
    const double coupon = 0.03 + 0.004 * x[n - 3], strike = 0.028 + 0.004 * x[n - 2];
    const boost::math::normal gauss;

    double swap = 0, cap = 0;
    for (int quarter = 1; quarter < 31; ++quarter) {
        const double start = 0.25 * quarter, end = start + 0.25;
        const double forward = (discount(start) / discount(end) - 1) / 0.25;
        const double annuity = 0.25 * discount(end) * (100 - 2.5 * quarter);
        swap += annuity * (forward - coupon);

        const double instantaneous = curve(start) + start * curve.prime(start);
        const double sigma = 0.25 * x[n - 1] * std::hypot(instantaneous, 0.01) * std::sqrt(start);
        const double d = (forward - strike) / sigma;
        cap += annuity * sigma * (d * cdf(gauss, d) + pdf(gauss, d));
    }
    return swap + cap;
}
