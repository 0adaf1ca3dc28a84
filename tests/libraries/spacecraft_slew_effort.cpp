// Torque effort of a spacecraft slewing along a Bezier curve of attitudes, with GLM quaternions.
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <deque>
#include <vector>

extern "C" double f(const double *x, long) {
    std::vector<glm::dquat> waypoints{glm::dquat(1, 0, 0, 0)};
    for (int k = 0; k < 3; ++k) {
        const glm::dvec3 euler(x[3 * k], 0.5 * x[3 * k + 1], k % 2 ? -x[3 * k + 2] : x[3 * k + 2]);
        waypoints.push_back(waypoints.back() * glm::dquat(0.6 * euler));
    }
    auto attitude = [&](double t) {
        std::vector<glm::dquat> q = waypoints;
        const double s = glm::smoothstep(-0.2, 1.2, t);
        for (; q.size() > 1; q.pop_back())
            for (std::size_t i = 0; i + 1 < q.size(); ++i) q[i] = glm::slerp(q[i], q[i + 1], s);
        return q.front();
    };

    const glm::dmat3 inertia(2 * x[9], 0.1, 0, 0.1, 3 * x[10], -0.2, 0, -0.2, 4 * x[11]);
    const int steps = 16;
    const double dt = 1.0 / steps;
    std::deque<glm::dvec3> rates;
    double effort = 0;
    for (int i = 0; i < steps; ++i) {
        const glm::dquat delta = glm::normalize(glm::inverse(attitude(i * dt)) * attitude((i + 1) * dt));
        rates.push_back(glm::axis(delta) * glm::angle(delta) / dt);
        if (rates.size() < 2) continue;
        const glm::dvec3 w = glm::mix(rates.front(), rates.back(), 0.5);
        const glm::dvec3 torque = inertia * (rates.back() - rates.front()) / dt + glm::cross(w, inertia * w);
        effort += glm::length(torque) * dt;
        rates.pop_front();
    }
    return effort;
}
