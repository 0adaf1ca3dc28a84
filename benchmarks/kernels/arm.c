/* The twin of arm.cpp, which Enzyme cannot reverse: the squared error of a robot arm's tip over many poses. */
#include <math.h>
#include <stdlib.h>

typedef struct {
    double x, y, z;
} vec3;

typedef struct {
    vec3 columns[3];
} mat3;

/* A rigid motion. */
typedef struct {
    mat3 rotation;
    vec3 origin;
} frame;

typedef struct {
    frame at_rest;
    double offset;
} link;

static vec3 add(vec3 a, vec3 b) { return (vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static vec3 subtract(vec3 a, vec3 b) { return (vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
static vec3 scale(double s, vec3 v) { return (vec3){s * v.x, s * v.y, s * v.z}; }
static double dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static mat3 about_x(double angle) {
    double c = cos(angle), s = sin(angle);
    return (mat3){{{1, 0, 0}, {0, c, s}, {0, -s, c}}};
}

static mat3 about_z(double angle) {
    double c = cos(angle), s = sin(angle);
    return (mat3){{{c, s, 0}, {-s, c, 0}, {0, 0, 1}}};
}

static vec3 apply(mat3 m, vec3 v) {
    return add(add(scale(v.x, m.columns[0]), scale(v.y, m.columns[1])), scale(v.z, m.columns[2]));
}

static mat3 multiply(mat3 a, mat3 b) {
    return (mat3){{apply(a, b.columns[0]), apply(a, b.columns[1]), apply(a, b.columns[2])}};
}

static frame compose(frame a, frame b) {
    return (frame){multiply(a.rotation, b.rotation), add(apply(a.rotation, b.origin), a.origin)};
}

static vec3 tip(int joints, const link *links, const double *angles) {
    frame end = {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, {0, 0, 0}};
    for (int j = 0; j < joints; j++) {
        frame turn = {about_z(angles[j] + links[j].offset), {0, 0, 0}};
        end = compose(end, compose(turn, links[j].at_rest));
    }
    return end.origin;
}

double arm(int joints, int poses, const double *geometry, const double *angles, const double *measured) {
    link *links = malloc(joints * sizeof(link));
    for (int j = 0; j < joints; j++) {
        const double *g = geometry + 4 * j;
        links[j] = (link){{about_x(g[1]), {g[0], 0, g[2]}}, g[3]};
    }

    double total = 0;
    for (int i = 0; i < poses; i++) {
        vec3 seen = {measured[3 * i], measured[3 * i + 1], measured[3 * i + 2]};
        vec3 error = subtract(tip(joints, links, angles + i * joints), seen);
        total += dot(error, error);
    }
    free(links);
    return total;
}
