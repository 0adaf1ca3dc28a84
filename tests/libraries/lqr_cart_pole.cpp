// Optimal regulator cost of a sampled cart-pole, with Eigen's matrix exponential and LU.
#include <eigen3/Eigen/Dense>
#include <eigen3/unsupported/Eigen/MatrixFunctions>
#include <cmath>

extern "C" double f(const double *x, long) {
    const double cart = 2 * x[0], bob = 0.3 * x[1], length = x[2], drag = 0.2 * x[3], g = 9.81;
    const double dt = 0.1 * x[4];
    Eigen::MatrixXd plant = Eigen::MatrixXd::Zero(5, 5);
    plant(0, 1) = plant(2, 3) = 1;
    plant.row(1) << 0, -drag / cart, -bob * g / cart, 0, 1 / cart;
    plant.row(3) << 0, drag / (cart * length), (cart + bob) * g / (cart * length), 0, -1 / (cart * length);
    const Eigen::MatrixXd sampled = (plant * dt).exp();

    Eigen::Matrix4d A = sampled.topLeftCorner<4, 4>();
    const Eigen::Vector4d B = sampled.topRightCorner<4, 1>();
    Eigen::Matrix4d G = B * B.transpose() / (0.1 * x[9]);
    Eigen::Matrix4d P = Eigen::Map<const Eigen::Vector4d>(x + 5).asDiagonal();

    // Structure-preserving doubling for the discrete Riccati equation.
    for (int it = 0; it < 12; ++it) {
        const Eigen::PartialPivLU<Eigen::Matrix4d> lu(Eigen::Matrix4d::Identity() + G * P);
        const Eigen::Matrix4d WA = lu.solve(A), WG = lu.solve(G);
        P += A.transpose() * P * WA;
        G += A * WG * A.transpose();
        A = A * WA;
    }
    const Eigen::Vector4d start(x[10], 0, 0.2 * x[11], 0);
    return std::log(dt * start.dot(P * start));
}
