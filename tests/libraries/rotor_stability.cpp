// Modal damping and forced response of a gyroscopic rotor, with Eigen's general eigensolver and complex LU.
#include <eigen3/Eigen/Dense>
#include <algorithm>
#include <complex>
#include <vector>

extern "C" double f(const double *x, long) {
    using Eigen::Matrix4d;
    using Complex = std::complex<double>;
    const Eigen::Vector4d mass(1 + x[0], 1 + x[0], 0.3 * x[1], 0.3 * x[1]);
    const double speed = 2 * x[2], coupling = 0.4 * x[3], cross = 0.1 * x[4];
    Matrix4d K;
    K << 2 * x[5], cross, coupling, 0,
         -cross, 5 + x[6], 0, coupling,
         coupling, 0, 6 + x[7], 0,
         0, coupling, 0, 9 + x[8];
    Matrix4d C = 0.2 * x[9] * Matrix4d::Identity();
    C(2, 3) = 0.2 * speed * x[10];
    C(3, 2) = -C(2, 3);

    Eigen::MatrixXd A(8, 8);
    A << Matrix4d::Zero(), Matrix4d::Identity(), mass.cwiseInverse().asDiagonal() * -K,
        mass.cwiseInverse().asDiagonal() * -C;
    const Eigen::VectorXcd spectrum = Eigen::EigenSolver<Eigen::MatrixXd>(A, false).eigenvalues();
    std::vector<Complex> modes;
    std::copy_if(spectrum.begin(), spectrum.end(), std::back_inserter(modes), [](Complex s) { return s.imag() > 0; });
    std::sort(modes.begin(), modes.end(), [](Complex a, Complex b) { return a.imag() < b.imag(); });
    double damping = 0;
    for (std::size_t k = 0; k < modes.size(); ++k) damping -= modes[k].real() / std::abs(modes[k]) / (k + 1);

    Eigen::Matrix4cd impedance = K.cast<Complex>() + Complex(0, speed) * C;
    impedance.diagonal() -= speed * speed * mass;
    const Eigen::Vector4cd unbalance(Complex(1, 0), Complex(0, -1), std::polar(0.2, x[11]), Complex(0));
    return 10 * damping - std::log(impedance.partialPivLu().solve(unbalance).norm());
}
