// The induced drag of a swept wing, over the least that its span and lift allow, by the vortex lattice method.
#include <cmath>
#include <vector>

namespace {

struct Vec3 {
    double x, y, z;
};

Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
Vec3 operator*(double s, Vec3 v) { return {s * v.x, s * v.y, s * v.z}; }
Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
double norm(Vec3 v) { return std::sqrt(dot(v, v)); }
Vec3 mirrored(Vec3 v) { return {v.x, -v.y, v.z}; }

struct Panel {
    Vec3 inboard, outboard, control, normal;
};

// The velocity at p of a unit vortex that comes from far downstream to `left`, crosses to `right` and goes back.
Vec3 horseshoe(Vec3 p, Vec3 left, Vec3 right) {
    const Vec3 a = p - left, b = p - right, downstream{1, 0, 0};
    const double ra = norm(a), rb = norm(b);
    Vec3 bound = (ra + rb) / (ra * rb * (ra * rb + dot(a, b))) * cross(a, b);
    Vec3 legs = 1 / (rb * (rb - b.x)) * cross(downstream, b) - 1 / (ra * (ra - a.x)) * cross(downstream, a);
    return 1 / (4 * M_PI) * (bound + legs);
}

// Gaussian elimination, with no pivoting since each panel acts most on itself. The solution replaces x.
void solve(std::vector<double> &a, std::vector<double> &x) {
    const int n = x.size();
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            double factor = a[i * n + k] / a[k * n + k];
            for (int j = k + 1; j < n; j++) a[i * n + j] -= factor * a[k * n + j];
            x[i] -= factor * x[k];
        }
    for (int i = n - 1; i >= 0; i--) {
        for (int j = i + 1; j < n; j++) x[i] -= a[i * n + j] * x[j];
        x[i] /= a[i * n + i];
    }
}

} // namespace

// The arrays describe the strips + 1 sections of the right half, from root to tip. x is aft and z is up.
extern "C" double wing(int strips, int rows, const double *chords, const double *twists, const double *stations,
                       double sweep, double attack) {
    auto on_section = [&](int s, double fraction) {
        Vec3 quarter_chord{stations[s] * std::tan(sweep), stations[s], 0};
        return quarter_chord + (fraction - 0.25) * chords[s] * Vec3{std::cos(twists[s]), 0, -std::sin(twists[s])};
    };
    const int n = strips * rows;
    std::vector<Panel> panels(n);
    for (int s = 0; s < strips; s++)
        for (int r = 0; r < rows; r++) {
            double front = (r + 0.25) / rows, back = (r + 0.75) / rows;
            Vec3 a = on_section(s, front), b = on_section(s + 1, front);
            Vec3 control = 0.5 * (on_section(s, back) + on_section(s + 1, back)), up = cross(control - a, b - a);
            panels[s * rows + r] = {a, b, control, 1 / norm(up) * up};
        }

    // No air passes through any panel at its control point.
    std::vector<double> influence(n * n), circulation(n);
    for (int i = 0; i < n; i++) {
        const Panel &p = panels[i];
        for (int j = 0; j < n; j++) {
            const Panel &q = panels[j];
            Vec3 left_half = horseshoe(p.control, mirrored(q.outboard), mirrored(q.inboard));
            influence[i * n + j] = dot(p.normal, horseshoe(p.control, q.inboard, q.outboard) + left_half);
        }
        circulation[i] = -dot(p.normal, {std::cos(attack), 0, std::sin(attack)});
    }
    solve(influence, circulation);

    // Far downstream the wake is a flat row of vortices, each as strong as the fall in load at its section.
    std::vector<double> load(strips + 1);
    for (int i = 0; i < n; i++) load[i / rows] += circulation[i];
    double lift = 0, drag = 0;
    for (int s = 0; s < strips; s++) {
        double y = (stations[s] + stations[s + 1]) / 2, width = stations[s + 1] - stations[s], downwash = 0;
        for (int t = 1; t <= strips; t++)
            downwash += (load[t - 1] - load[t]) * stations[t] / (M_PI * (stations[t] * stations[t] - y * y));
        lift += 2 * load[s] * width;
        drag += load[s] * downwash * width;
    }
    return 2 * M_PI * stations[strips] * stations[strips] * drag / (lift * lift);
}
