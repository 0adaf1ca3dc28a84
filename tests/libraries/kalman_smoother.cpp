// Roughness of a Rauch-Tung-Striebel smoothed track plus its negative log likelihood, with Eigen.
#include <eigen3/Eigen/Dense>
#include <cmath>
#include <vector>

namespace {
struct Belief {
    Eigen::Vector3d mean;
    Eigen::Matrix3d cov;
};
}

extern "C" double f(const double *x, long n) {
    const double dt = 0.4 * x[0], noise = 0.1 * x[1];
    Eigen::Matrix3d F;
    F << 1, dt, dt * dt / 2, 0, 1, dt, 0, 0, 0.9;
    const Eigen::Vector3d jerk(dt * dt * dt / 6, dt * dt / 2, dt);
    const Eigen::Matrix3d Q = x[2] * jerk * jerk.transpose() + 1e-3 * Eigen::Matrix3d::Identity();
    const Eigen::RowVector3d H(1, 0, 0);

    std::vector<Belief> predicted, filtered;
    Belief b{Eigen::Vector3d::Zero(), Eigen::Matrix3d::Identity()};
    double nll = 0;
    for (long k = 3; k < n; ++k) {
        b = {F * b.mean, F * b.cov * F.transpose() + Q};
        predicted.push_back(b);
        const double innovation = x[k] - H.dot(b.mean);
        const double s = (H * b.cov * H.transpose()).value() + noise;
        const Eigen::Vector3d gain = b.cov * H.transpose() / s;
        b.mean += gain * innovation;
        b.cov = (Eigen::Matrix3d::Identity() - gain * H) * b.cov;
        filtered.push_back(b);
        nll += 0.5 * (std::log(2 * M_PI * s) + innovation * innovation / s);
    }
    double roughness = 0;
    for (int k = static_cast<int>(filtered.size()) - 2; k >= 0; --k) {
        const Eigen::Matrix3d G = predicted[k + 1].cov.ldlt().solve(F * filtered[k].cov).transpose();
        b.mean = filtered[k].mean + G * (b.mean - predicted[k + 1].mean);
        b.cov = filtered[k].cov + G * (b.cov - predicted[k + 1].cov) * G.transpose();
        roughness += b.mean.tail<2>().squaredNorm() + b.cov.trace();
    }
    return nll + roughness;
}
