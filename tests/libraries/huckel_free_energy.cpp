// Electronic free energy and bond order of a Huckel ring, with Eigen's symmetric eigensolver.
#include <eigen3/Eigen/Dense>
#include <cmath>
#include <stdexcept>

extern "C" double f(const double *x, long n) {
    const long sites = n / 2;
    Eigen::MatrixXd H = Eigen::MatrixXd::Zero(sites, sites);
    H.diagonal() = Eigen::Map<const Eigen::VectorXd>(x, sites).array() - 1;
    for (long i = 0; i < sites; ++i) {
        const long j = (i + 1) % sites;
        H(i, j) = H(j, i) = -std::exp(1 - x[sites + i]);
    }
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(H);
    if (solver.info() != Eigen::Success) throw std::runtime_error("diagonalisation failed");

    const double kT = 0.6;
    const Eigen::ArrayXd levels = solver.eigenvalues();
    double mu = levels.mean();
    Eigen::ArrayXd occupation;
    for (int it = 0; it < 15; ++it) {
        occupation = (1 + ((levels - mu) / kT).exp()).inverse();
        mu -= (occupation.sum() - 0.5 * sites) * kT / (occupation * (1 - occupation)).sum();
    }
    const Eigen::MatrixXd &C = solver.eigenvectors();
    const Eigen::MatrixXd density = 2 * C * occupation.matrix().asDiagonal() * C.transpose();
    const double free_energy = -2 * kT * ((mu - levels) / kT).exp().log1p().sum() + mu * sites;
    return free_energy + density.diagonal(1).squaredNorm();
}
