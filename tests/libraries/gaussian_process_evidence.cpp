// Log evidence and leave-one-out error of a Gaussian process with a composite kernel, with Eigen.
#include <eigen3/Eigen/Dense>
#include <cmath>
#include <memory>
#include <vector>

namespace {
struct Kernel {
    virtual ~Kernel() = default;
    virtual double operator()(double lag) const = 0;
};

struct Matern : Kernel {
    double variance, length;
    Matern(double v, double l) : variance(v), length(l) {}
    double operator()(double lag) const override {
        const double r = std::sqrt(5.0) * std::abs(lag) / length;
        return variance * (1 + r + r * r / 3) * std::exp(-r);
    }
};

struct Seasonal : Kernel {
    double variance, length, period;
    Seasonal(double v, double l, double p) : variance(v), length(l), period(p) {}
    double operator()(double lag) const override {
        return variance * std::exp(-2 * std::pow(std::sin(M_PI * lag / period) / length, 2));
    }
};
}

extern "C" double f(const double *x, long) {
    std::vector<std::unique_ptr<Kernel>> kernels;
    kernels.push_back(std::make_unique<Matern>(x[0], 3 * x[1]));
    kernels.push_back(std::make_unique<Matern>(0.2 * x[2], 0.5 * x[3]));
    kernels.push_back(std::make_unique<Seasonal>(x[4], 1 + x[5], 3 + x[6]));

    const int m = 40;
    const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(m, 0, 8);
    const Eigen::VectorXd y = (1.6 * t).sin() + 0.2 * t + 0.1 * (t * t).cos() - x[7] - 0.2 * x[8] * t;
    Eigen::MatrixXd K = Eigen::MatrixXd::NullaryExpr(m, m, [&](Eigen::Index i, Eigen::Index j) {
        double sum = 0;
        for (const auto &k : kernels) sum += (*k)(t[i] - t[j]);
        return sum;
    });
    K.diagonal().array() += 0.05 * x[9] + 0.01 * x[10] * t.pow(x[11]);
    const Eigen::LLT<Eigen::MatrixXd> chol(K);
    const Eigen::VectorXd alpha = chol.solve(y);
    const Eigen::MatrixXd precision = chol.solve(Eigen::MatrixXd::Identity(m, m));
    const double evidence = -0.5 * y.dot(alpha) - chol.matrixLLT().diagonal().array().log().sum();
    return evidence - alpha.cwiseQuotient(precision.diagonal()).squaredNorm();
}
