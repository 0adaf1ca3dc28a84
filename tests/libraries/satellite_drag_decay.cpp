// Altitude and eccentricity of a satellite under J2 and drag, with Boost.Odeint's adaptive Fehlberg method and Eigen.
#include <boost/numeric/odeint.hpp>
#include <eigen3/Eigen/Geometry>
#include <array>
#include <cmath>

using State = std::array<double, 6>;
using Eigen::Vector3d;

extern "C" double f(const double *x, long) {
    // Lengths are in Earth radii, and the gravitational parameter is one.
    const double j2 = 1.08e-3 * x[0], ballistic = 4e-3 * x[1], scale_height = 0.1 * x[2];
    const Vector3d spin(0, 0, 0.0588 * x[3]), thrust = 1e-3 * Vector3d(x[4], x[5], x[6]);
    auto dynamics = [&](const State &s, State &ds, double) {
        const Eigen::Map<const Vector3d> r(s.data()), v(s.data() + 3);
        const double d = r.norm(), sine = r.z() / d;
        const Vector3d oblate = (5 * sine * sine - 1) * r / d - 2 * sine * Vector3d::UnitZ();
        const Vector3d wind = v - spin.cross(r);
        Eigen::Map<Vector3d>(ds.data()) = v;
        Eigen::Map<Vector3d>(ds.data() + 3) = -r / (d * d * d) + 1.5 * j2 / std::pow(d, 4) * oblate + thrust -
                                              ballistic * std::exp((1 - d) / scale_height) * wind.norm() * wind;
    };
    const Eigen::Quaterniond plane = Eigen::AngleAxisd(x[7], Vector3d::UnitZ()) *
                                     Eigen::AngleAxisd(x[8], Vector3d::UnitX());
    const double perigee = 1.05 + 0.05 * x[9], e = 0.05 * x[10];
    const Vector3d r0 = plane * Vector3d(perigee, 0, 0), v0 = plane * Vector3d(0, std::sqrt((1 + e) / perigee), 0);
    State s{r0.x(), r0.y(), r0.z(), v0.x(), v0.y(), v0.z()};

    namespace ode = boost::numeric::odeint;
    ode::integrate_adaptive(ode::make_controlled<ode::runge_kutta_fehlberg78<State>>(1e-14, 1e-14), dynamics, s, 0.0,
                            8 + 2 * x[11], 0.05);
    const Vector3d r(s[0], s[1], s[2]), v(s[3], s[4], s[5]);
    return r.norm() - 1 + (v.cross(r.cross(v)) - r.normalized()).norm();
}
