// Calibration of a robot arm: the squared distance of its tip from where it was measured, summed over many poses.
//
// Each link has the four parameters of Denavit and Hartenberg, and turns about its z axis.
#include <array>
#include <cmath>
#include <vector>

namespace {

struct Vec3 {
    double x, y, z;
};

Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
Vec3 operator*(double s, Vec3 v) { return {s * v.x, s * v.y, s * v.z}; }
double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Mat3 {
    std::array<Vec3, 3> columns;

    static Mat3 identity() { return {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}; }

    static Mat3 about_x(double angle) {
        double c = std::cos(angle), s = std::sin(angle);
        return {{{{1, 0, 0}, {0, c, s}, {0, -s, c}}}};
    }

    static Mat3 about_z(double angle) {
        double c = std::cos(angle), s = std::sin(angle);
        return {{{{c, s, 0}, {-s, c, 0}, {0, 0, 1}}}};
    }
};

Vec3 operator*(Mat3 m, Vec3 v) { return v.x * m.columns[0] + v.y * m.columns[1] + v.z * m.columns[2]; }
Mat3 operator*(Mat3 a, Mat3 b) { return {{a * b.columns[0], a * b.columns[1], a * b.columns[2]}}; }

// A rigid motion.
struct Frame {
    Mat3 rotation = Mat3::identity();
    Vec3 origin = {0, 0, 0};
};

Frame operator*(Frame a, Frame b) { return {a.rotation * b.rotation, a.rotation * b.origin + a.origin}; }

class Link {
  public:
    Link(double length, double twist, double height, double offset)
        : at_rest_{Mat3::about_x(twist), {length, 0, height}}, offset_(offset) {}

    Frame at(double angle) const { return Frame{Mat3::about_z(angle + offset_)} * at_rest_; }

  private:
    Frame at_rest_;
    double offset_;
};

Vec3 tip(const std::vector<Link> &links, const double *angles) {
    Frame frame;
    for (const Link &link : links) frame = frame * link.at(*angles++);
    return frame.origin;
}

} // namespace

// geometry is [joints][4], angles is [poses][joints] and measured is [poses][3].
extern "C" double arm(int joints, int poses, const double *geometry, const double *angles, const double *measured) {
    std::vector<Link> links;
    for (int j = 0; j < joints; j++)
        links.emplace_back(geometry[4 * j], geometry[4 * j + 1], geometry[4 * j + 2], geometry[4 * j + 3]);

    double total = 0;
    for (int i = 0; i < poses; i++) {
        Vec3 error = tip(links, angles + i * joints) - Vec3{measured[3 * i], measured[3 * i + 1], measured[3 * i + 2]};
        total += dot(error, error);
    }
    return total;
}
