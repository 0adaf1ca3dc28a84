// Power of Welch tests at several sites and a Bayesian response bound, with Boost.Math's t and beta distributions.
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <list>
#include <optional>

namespace {
struct Arm {
    double patients, sd;
    double variance() const { return sd * sd / patients; }
};

struct Site {
    Arm control, treated;
};

std::optional<double> power(const Site &site, double effect, double alpha) {
    if (site.control.patients <= 2 || site.treated.patients <= 2) return std::nullopt;
    const double a = site.control.variance(), b = site.treated.variance();
    const double dof = (a + b) * (a + b) / (a * a / (site.control.patients - 1) + b * b / (site.treated.patients - 1));
    const boost::math::students_t t(dof);
    const double critical = quantile(complement(t, alpha / 2)), shift = effect / std::sqrt(a + b);
    return cdf(t, shift - critical) + cdf(t, -shift - critical);
}
}

extern "C" double f(const double *x, long) {
    std::list<Site> sites;
    for (int k = 0; k < 8; k += 4) sites.push_back({{14 * x[k], x[k + 1]}, {18 * x[k + 2], 1.2 * x[k + 3]}});
    double miss = 1, treated = 0;
    for (const Site &site : sites) {
        miss *= 1 - power(site, 0.6 * x[8], 0.05 * x[9]).value_or(0);
        treated += site.treated.patients;
    }
    const double response = 0.4 * x[10];
    const boost::math::beta_distribution<> posterior(x[11] + response * treated, x[11] + (1 - response) * treated);
    return 1 - miss + quantile(posterior, 0.1);
}
