// Risk-loaded premium of a reinsurance layer over three claim types, with Boost.Math distributions and quadrature.
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <map>
#include <string>
#include <variant>

namespace bm = boost::math;
using Severity = std::variant<bm::gamma_distribution<>, bm::lognormal, bm::weibull>;

struct Peril {
    double frequency;
    Severity severity;
};

extern "C" double f(const double *x, long) {
    const std::map<std::string, Peril> book{
        {"fire", {x[0], bm::gamma_distribution<>(2 * x[1], x[2])}},
        {"flood", {0.3 * x[3], bm::lognormal(x[4], 0.7 * x[5])}},
        {"wind", {0.6 * x[6], bm::weibull(1.3 * x[7], 2 * x[8])}},
    };
    const double retention = x[9], top = retention + 4 * x[10];
    double mean = 0, variance = 0;
    for (const auto &entry : book) {
        const Peril &peril = entry.second;
        auto survival = [&](double loss) {
            return std::visit([loss](const auto &d) { return cdf(complement(d, loss)); }, peril.severity);
        };
        using Rule = bm::quadrature::gauss<double, 15>;
        mean += peril.frequency * Rule::integrate(survival, retention, top);
        variance += peril.frequency *
                    Rule::integrate([&](double l) { return 2 * (l - retention) * survival(l); }, retention, top);
    }
    return mean + 0.2 * x[11] * std::sqrt(variance);
}
