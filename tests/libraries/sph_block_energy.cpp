// Compression energy of a deformed block of SPH particles, with nanoflann for the neighbour search.
#include <nanoflann.hpp>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

namespace {
struct Particles {
    std::vector<std::array<double, 2>> position;
    std::size_t kdtree_get_point_count() const { return position.size(); }
    double kdtree_get_pt(std::size_t i, std::size_t axis) const { return position[i][axis]; }
    template <class Box> bool kdtree_get_bbox(Box &) const { return false; }
};

double poly6(double r2, double h) { return 4 / (M_PI * std::pow(h, 8)) * std::pow(h * h - r2, 3); }
}

extern "C" double f(const double *x, long) {
    Particles fluid;
    const int side = 10;
    for (int i = 0; i < side; ++i) {
        for (int j = 0; j < side; ++j) {
            const double u = (i + 0.5) / side, v = (j + 0.5) / side;
            fluid.position.push_back({x[0] * u + 0.2 * x[1] * v + 0.05 * x[2] * std::sin(5 * x[3] * v),
                                      x[4] * v + 0.2 * x[5] * u * u + 0.05 * x[6] * std::cos(4 * x[7] * u)});
        }
    }
    using Metric = nanoflann::L2_Simple_Adaptor<double, Particles>;
    nanoflann::KDTreeSingleIndexAdaptor<Metric, Particles, 2> tree(2, fluid, {8});
    tree.buildIndex();

    const double h = 0.15 + 0.1 * x[8], mass = 0.01 * x[9], gamma = 1 + x[10], gravity = x[11];
    double energy = 0;
    std::vector<std::pair<uint32_t, double>> near;
    for (const auto &p : fluid.position) {
        tree.radiusSearch(p.data(), h * h, near, nanoflann::SearchParams());
        double density = 0;
        for (const auto &hit : near) density += mass * poly6(hit.second, h);
        energy += mass * (std::pow(density, gamma - 1) / (gamma - 1) + gravity * p[1]);
    }
    return energy;
}
