// Biomass harvested from a two-species chemostat with pulsed feed, with Boost.Odeint.
#include <boost/numeric/odeint.hpp>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace {
using State = std::vector<double>;

struct Species {
    double max_growth, half_saturation, yield;
    double growth(double s) const { return max_growth * s / (half_saturation + s + 0.1 * s * s); }
};

struct Chemostat {
    std::vector<Species> species;
    std::function<double(double)> feed;
    double dilution;

    void operator()(const State &y, State &dy, double t) const {
        dy[0] = dilution * (feed(t) - y[0]);
        for (std::size_t i = 0; i < species.size(); ++i) {
            const double mu = species[i].growth(y[0]);
            dy[i + 1] = (mu - dilution) * y[i + 1];
            dy[0] -= mu * y[i + 1] / species[i].yield;
        }
    }
};
}

extern "C" double f(const double *x, long) {
    namespace ode = boost::numeric::odeint;
    Chemostat tank{{{x[0], x[1], 0.5 * x[2]}, {x[3], x[4], 0.6 * x[5]}},
                   [x](double t) { return 3 * x[6] * (1 + 0.5 * std::sin(x[7] * t)); },
                   0.3 * x[8]};
    State y{x[9], 0.2 * x[10], 0.2 * x[11]};
    const double dt = 0.05;
    double harvest = 0;
    ode::integrate_const(ode::runge_kutta4<State>(), tank, y, 0.0, 12.0, dt, [&](const State &s, double) {
        harvest += dt * tank.dilution * std::accumulate(s.begin() + 1, s.end(), 0.0);
    });
    return harvest;
}
