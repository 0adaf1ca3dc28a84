// Huber reprojection error of a calibration cube seen by a distorting camera, with GLM.
#include <glm/glm.hpp>
#include <glm/gtc/matrix_transform.hpp>
#include <vector>

namespace {
struct Camera {
    glm::dmat4 view, lens;
    double k1, k2;

    glm::dvec2 image(const glm::dvec3 &p) const {
        const glm::dvec3 window = glm::project(p, view, lens, glm::dvec4(-1, -1, 2, 2));
        const glm::dvec2 u(window);
        const double r2 = glm::dot(u, u);
        return u * (1 + k1 * r2 + k2 * r2 * r2);
    }
};

double huber(double r, double delta) { return r < delta ? 0.5 * r * r : delta * (r - 0.5 * delta); }
}

extern "C" double f(const double *x, long) {
    const glm::dvec3 eye(3 * x[0], 2 * x[1], 4 * x[2]);
    const glm::dvec3 target = glm::dvec3(x[3], x[4], x[5]) - 1.0;
    const glm::dvec3 up = glm::normalize(glm::dvec3(x[6] - 1, 1, 0));
    const Camera guess{glm::lookAt(eye, target, up), glm::perspective(glm::radians(55 * x[7]), 1.3 * x[8], 0.1, 50.0),
                       0.05 * x[9], -0.01 * x[10]};
    const Camera truth{glm::lookAt(glm::dvec3(3, 2, 4), glm::dvec3(0), glm::dvec3(0, 1, 0)),
                       glm::perspective(glm::radians(55.0), 1.3, 0.1, 50.0), 0.05, -0.01};
    const glm::dmat4 pose = glm::rotate(glm::dmat4(1), x[11] - 1, glm::dvec3(0, 1, 0));

    std::vector<glm::dvec3> corners;
    for (int c = 0; c < 8; ++c) corners.push_back(glm::dvec3(c & 1, (c >> 1) & 1, (c >> 2) & 1) - 0.5);
    double error = 0;
    for (const auto &p : corners) {
        const glm::dvec3 moved(pose * glm::dvec4(p, 1));
        error += huber(glm::distance(guess.image(moved), truth.image(p)), 0.15);
    }
    return error;
}
