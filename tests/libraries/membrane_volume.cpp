// Volume under a pressurised minimal-surface membrane, by Picard iteration and Eigen's sparse conjugate gradients.
#include <eigen3/Eigen/Dense>
#include <eigen3/Eigen/Sparse>
#include <array>
#include <cmath>
#include <vector>

extern "C" double f(const double *x, long n) {
    const int rings = 3, sectors = n, inner = 1 + (rings - 1) * sectors;
    std::vector<Eigen::Vector2d> nodes{Eigen::Vector2d::Zero()};
    std::vector<std::array<int, 3>> triangles;
    auto id = [&](int r, int s) { return r == 0 ? 0 : 1 + (r - 1) * sectors + s % sectors; };
    for (int r = 1; r <= rings; ++r) {
        for (int s = 0; s < sectors; ++s) {
            const double angle = 2 * M_PI * s / sectors;
            nodes.push_back((0.7 + 0.3 * x[s]) * r / rings * Eigen::Vector2d(std::cos(angle), std::sin(angle)));
            triangles.push_back({id(r - 1, s), id(r, s), id(r, s + 1)});
            if (r > 1) triangles.push_back({id(r - 1, s), id(r, s + 1), id(r - 1, s + 1)});
        }
    }
    Eigen::VectorXd height = Eigen::VectorXd::Zero(nodes.size()), load(inner);
    for (int pass = 0; pass < 20; ++pass) {
        Eigen::SparseMatrix<double> K(inner, inner);
        K.reserve(Eigen::VectorXi::Constant(inner, sectors + 1));
        load.setZero();
        for (const auto &t : triangles) {
            Eigen::Matrix3d corners;
            for (int a = 0; a < 3; ++a) corners.row(a) << 1, nodes[t[a]].transpose();
            const double area = 0.5 * std::abs(corners.determinant());
            const Eigen::Matrix<double, 2, 3> grad = corners.inverse().bottomRows<2>();
            const Eigen::Vector3d local = height(t);
            const double tension = area / std::sqrt(1 + (grad * local).squaredNorm());
            for (int a = 0; a < 3; ++a) {
                if (t[a] >= inner) continue;
                load[t[a]] += area / 3;
                for (int b = 0; b < 3; ++b)
                    if (t[b] < inner) K.coeffRef(t[a], t[b]) += tension * grad.col(a).dot(grad.col(b));
            }
        }
        K.makeCompressed();
        Eigen::ConjugateGradient<Eigen::SparseMatrix<double>, Eigen::Lower | Eigen::Upper> cg(K);
        height.head(inner) = cg.setTolerance(1e-15).setMaxIterations(200).solve(load);
    }
    return load.dot(height.head(inner));
}
