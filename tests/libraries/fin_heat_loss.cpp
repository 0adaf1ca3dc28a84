// Heat lost by a cooling plate with piecewise conductivity, by finite volumes and Eigen's sparse Cholesky.
#include <eigen3/Eigen/Sparse>
#include <stdexcept>
#include <utility>
#include <vector>

extern "C" double f(const double *x, long n) {
    const int side = 12;
    const double film = 0.02 * x[9], base = 60 * x[10], air = 20 * x[n - 1];
    auto id = [&](int i, int j) { return i * side + j; };
    auto conductivity = [&](int i, int j) { return x[3 * (i / 4) + j / 4]; };

    std::vector<Eigen::Triplet<double>> entries;
    Eigen::VectorXd rhs = Eigen::VectorXd::Constant(side * side, film * air);
    for (int i = 0; i < side; ++i) {
        for (int j = 0; j < side; ++j) {
            const int p = id(i, j);
            entries.emplace_back(p, p, film);
            for (auto [a, b] : {std::pair{i + 1, j}, std::pair{i, j + 1}}) {
                if (a == side || b == side) continue;
                const double g = 2 / (1 / conductivity(i, j) + 1 / conductivity(a, b));
                const int q = id(a, b);
                entries.emplace_back(p, p, g);
                entries.emplace_back(q, q, g);
                entries.emplace_back(p, q, -g);
                entries.emplace_back(q, p, -g);
            }
            if (i == 0) {
                entries.emplace_back(p, p, 2 * conductivity(i, j));
                rhs[p] += 2 * conductivity(i, j) * base;
            }
        }
    }
    Eigen::SparseMatrix<double> K(side * side, side * side);
    K.setFromTriplets(entries.begin(), entries.end());
    Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver(K);
    if (solver.info() != Eigen::Success) throw std::runtime_error("conduction matrix is singular");
    const Eigen::VectorXd temperature = solver.solve(rhs);
    return film * (temperature.array() - air).sum();
}
