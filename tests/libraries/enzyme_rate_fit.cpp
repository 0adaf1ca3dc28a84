// Lower bound on the specificity constant from a Gauss-Newton fit of enzyme kinetics, with Eigen's QR.
#include <eigen3/Eigen/Dense>
#include <cmath>
#include <functional>
#include <utility>

namespace {
using Linearisation = std::pair<Eigen::VectorXd, Eigen::MatrixXd>;

Eigen::VectorXd gauss_newton(const std::function<Linearisation(const Eigen::VectorXd &)> &model, Eigen::VectorXd p) {
    for (int it = 0; it < 60; ++it) {
        const auto [residual, jacobian] = model(p);
        const Eigen::VectorXd step = jacobian.colPivHouseholderQr().solve(-residual);
        p += step;
        if (step.lpNorm<Eigen::Infinity>() < 1e-14) break;
    }
    return p;
}
}

extern "C" double f(const double *x, long n) {
    const Eigen::ArrayXd substrate = Eigen::ArrayXd::LinSpaced(n, -2, 2.5).exp();
    const Eigen::ArrayXd assay = 0.8 + 0.2 * Eigen::Map<const Eigen::ArrayXd>(x, n);
    const Eigen::ArrayXd rate = assay * 2 * substrate / (0.8 + substrate);

    auto michaelis_menten = [&](const Eigen::VectorXd &p) -> Linearisation {
        const Eigen::ArrayXd saturation = substrate / (p[1] + substrate);
        Eigen::MatrixXd J(n, 2);
        J.col(0) = saturation;
        J.col(1) = -p[0] * saturation / (p[1] + substrate);
        return {p[0] * saturation - rate, J};
    };
    const Eigen::VectorXd p = gauss_newton(michaelis_menten, Eigen::Vector2d(rate.maxCoeff(), 1));
    const auto [residual, J] = michaelis_menten(p);
    const Eigen::Matrix2d information = J.transpose() * J;
    const Eigen::Matrix2d covariance = information.inverse() * residual.squaredNorm() / (n - 2);
    const Eigen::Vector2d sensitivity(1 / p[1], -p[0] / (p[1] * p[1]));
    return p[0] / p[1] - 2 * std::sqrt(sensitivity.dot(covariance * sensitivity));
}
