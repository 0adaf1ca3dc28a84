// Mean effective index and core power fraction of step-index fibres, with Boost.Math Bessel functions and roots.
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/tools/roots.hpp>
#include <algorithm>
#include <cmath>
#include <vector>

namespace {
struct Fibre {
    double radius_um, aperture, wavelength_um;
    double v_number() const { return 2 * M_PI * radius_um * aperture / wavelength_um; }
};

double mode_merit(const Fibre &fibre) {
    using boost::math::cyl_bessel_j;
    using boost::math::cyl_bessel_k;
    const double v = fibre.v_number();
    auto mismatch = [v](double u) {
        const double w = std::sqrt(v * v - u * u);
        return u * cyl_bessel_j(1, u) * cyl_bessel_k(0, w) - w * cyl_bessel_k(1, w) * cyl_bessel_j(0, u);
    };
    boost::uintmax_t budget = 100;
    const auto bracket = boost::math::tools::toms748_solve(mismatch, 0.1, std::min(0.9999 * v, 2.404),
                                                           boost::math::tools::eps_tolerance<double>(50), budget);
    const double u = 0.5 * (bracket.first + bracket.second), w = std::sqrt(v * v - u * u);
    const double cladding = 1.444, b = w * w / (v * v);
    const double index = std::sqrt(cladding * cladding + b * fibre.aperture * fibre.aperture);
    const double ratio = cyl_bessel_k(0, w) / cyl_bessel_k(1, w);
    return 100 * (index - cladding) + 1 - (1 - b) * (1 - ratio * ratio);
}
}

extern "C" double f(const double *x, long n) {
    std::vector<Fibre> link;
    for (long i = 0; i + 2 < n; i += 3) link.push_back({3 + x[i], 0.1 + 0.04 * x[i + 1], 1.1 + 0.3 * x[i + 2]});
    double sum = 0;
    for (const Fibre &fibre : link) sum += mode_merit(fibre);
    return sum / link.size();
}
