// A star cluster under softened gravity, advanced by the leapfrog method. The result is its last moment of inertia.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace {

struct Vec3 {
    double x = 0, y = 0, z = 0;

    Vec3 &operator+=(const Vec3 &v) {
        x += v.x, y += v.y, z += v.z;
        return *this;
    }
    Vec3 &operator-=(const Vec3 &v) {
        x -= v.x, y -= v.y, z -= v.z;
        return *this;
    }
    double squared_norm() const { return x * x + y * y + z * z; }
};

Vec3 operator-(Vec3 a, const Vec3 &b) { return a -= b; }
Vec3 operator*(double s, const Vec3 &v) { return {s * v.x, s * v.y, s * v.z}; }

struct Body {
    double mass;
    Vec3 position, velocity;
};

void drift(std::vector<Body> &bodies, double dt) {
    for (Body &body : bodies) body.position += dt * body.velocity;
}

void accelerate(const std::vector<Body> &bodies, double softening, std::vector<Vec3> &accelerations) {
    std::fill(accelerations.begin(), accelerations.end(), Vec3{});
    for (std::size_t i = 0; i < bodies.size(); i++) {
        for (std::size_t j = i + 1; j < bodies.size(); j++) {
            Vec3 separation = bodies[j].position - bodies[i].position;
            double r2 = separation.squared_norm() + softening * softening;
            Vec3 pull = 1 / (r2 * std::sqrt(r2)) * separation;
            accelerations[i] += bodies[j].mass * pull;
            accelerations[j] -= bodies[i].mass * pull;
        }
    }
}

} // namespace

// positions and velocities are [n][3].
extern "C" double nbody(int n, int steps, double dt, double softening, const double *masses, const double *positions,
                        const double *velocities) {
    std::vector<Body> bodies(n);
    for (int i = 0; i < n; i++) {
        const double *p = positions + 3 * i, *v = velocities + 3 * i;
        bodies[i] = {masses[i], {p[0], p[1], p[2]}, {v[0], v[1], v[2]}};
    }

    std::vector<Vec3> accelerations(n);
    for (int step = 0; step < steps; step++) {
        drift(bodies, dt / 2);
        accelerate(bodies, softening, accelerations);
        for (int i = 0; i < n; i++) bodies[i].velocity += dt * accelerations[i];
        drift(bodies, dt / 2);
    }
    return std::accumulate(bodies.begin(), bodies.end(), 0.0,
                           [](double sum, const Body &body) { return sum + body.mass * body.position.squared_norm(); });
}
