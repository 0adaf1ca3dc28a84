// Contrast of a Brusselator reaction-diffusion pattern from seeded noise, with Boost.MultiArray and Boost.Random.
#include <boost/multi_array.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <numeric>

using Field = boost::multi_array<double, 3>;

template <class Plane> static double laplacian(const Plane &u, int i, int j) {
    const int m = u.shape()[0];
    return u[(i + 1) % m][j] + u[(i + m - 1) % m][j] + u[i][(j + 1) % m] + u[i][(j + m - 1) % m] - 4 * u[i][j];
}

extern "C" double f(const double *x, long) {
    const int m = 10;
    const double a = 1 + 0.5 * x[0], b = 2 + x[1], du = 0.3 * x[2], dv = 2 * x[3], dt = 0.03 * x[4];
    boost::random::mt19937 engine(31);
    boost::random::normal_distribution<double> noise(0, 0.1 * x[5]);
    Field now(boost::extents[2][m][m]), next(boost::extents[2][m][m]);
    for (int i = 0; i < m; ++i) {
        for (int j = 0; j < m; ++j) {
            const double r2 = std::pow(i - 4 * x[6], 2) + std::pow(j - 4 * x[7], 2);
            now[0][i][j] = a + noise(engine) + 0.5 * x[8] * std::exp(-r2 / (3 * x[9]));
            now[1][i][j] = b / a + noise(engine);
        }
    }
    for (int step = 0; step < 50; ++step) {
        for (int i = 0; i < m; ++i) {
            const double supply = a * (1 + 0.1 * x[10] * std::sin(2 * M_PI * i / m + x[11]));
            for (int j = 0; j < m; ++j) {
                const double u = now[0][i][j], v = now[1][i][j], reaction = u * u * v - b * u;
                next[0][i][j] = u + dt * (du * laplacian(now[0], i, j) + supply - u + reaction);
                next[1][i][j] = v + dt * (dv * laplacian(now[1], i, j) - reaction);
            }
        }
        now = next;
    }
    const double *u = now.data();
    const double mean = std::accumulate(u, u + m * m, 0.0) / (m * m);
    return std::sqrt(std::inner_product(u, u + m * m, u, 0.0) / (m * m) - mean * mean) / mean;
}
