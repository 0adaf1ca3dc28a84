// Pumping cost of a well field by Theis superposition, with Boost.Math's exponential integral and Boost.Units.
#include <boost/container/flat_map.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/units/cmath.hpp>
#include <boost/units/systems/si.hpp>
#include <string>

namespace si = boost::units::si;
using boost::units::quantity;

namespace {
using Discharge = decltype(1.0 * si::cubic_meter / si::second);

struct Well {
    quantity<si::length> east, north;
    Discharge rate;
};
}

extern "C" double f(const double *x, long) {
    boost::container::flat_map<std::string, Well> field;
    for (int k = 0; k < 3; ++k) {
        const double *p = x + 3 * k;
        field.emplace("BH" + std::to_string(k + 1), Well{(150.0 * k + 100 * p[0]) * si::meter, 200 * p[1] * si::meter,
                                                         0.02 * p[2] * si::cubic_meter / si::second});
    }
    const auto transmissivity = 5e-3 * x[9] * si::square_meter / si::second;
    const double storativity = 2e-3 * x[10];
    const quantity<si::time> elapsed = 86400 * x[11] * si::second;
    const quantity<si::length> casing = 0.15 * si::meter;
    const auto unit_weight = 9810.0 * si::newton / si::cubic_meter;

    quantity<si::power> power = 0.0 * si::watt;
    for (const auto &[name, well] : field) {
        quantity<si::length> drawdown = 0.0 * si::meter;
        for (const auto &[other_name, other] : field) {
            const quantity<si::length> r =
                name == other_name ? casing : hypot(well.east - other.east, well.north - other.north);
            const double u = r * r * storativity / (4.0 * transmissivity * elapsed);
            drawdown += other.rate / (4 * M_PI * transmissivity) * boost::math::expint(1, u);
        }
        power += unit_weight * well.rate * drawdown;
    }
    return power.value() / 1000;
}
