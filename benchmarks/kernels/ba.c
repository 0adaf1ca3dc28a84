/* Bundle adjustment: the sum of squared weighted reprojection errors, and a penalty that keeps the weights near 1. */
#include <math.h>

/* A camera's parameters: axis times angle (3), position (3), focal length, principal point (2), distortion (2). */
enum { ROTATION = 0, POSITION = 3, FOCAL = 6, PRINCIPAL = 7, DISTORTION = 9, CAMERA_SIZE = 11 };

static double dot(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void cross(const double *a, const double *b, double *out) {
    out[0] = a[1] * b[2] - a[2] * b[1];
    out[1] = a[2] * b[0] - a[0] * b[2];
    out[2] = a[0] * b[1] - a[1] * b[0];
}

/* Rodrigues' formula. */
static void rotate(const double *rotation, const double *v, double *out) {
    double angle_squared = dot(rotation, rotation);
    double normal[3];
    if (angle_squared == 0) { /* There is no axis, so expand to first order. */
        cross(rotation, v, normal);
        for (int i = 0; i < 3; i++) out[i] = v[i] + normal[i];
        return;
    }
    double angle = sqrt(angle_squared), c = cos(angle), s = sin(angle);
    double axis[3];
    for (int i = 0; i < 3; i++) axis[i] = rotation[i] / angle;
    cross(axis, v, normal);
    double along = dot(axis, v) * (1 - c);
    for (int i = 0; i < 3; i++) out[i] = v[i] * c + normal[i] * s + axis[i] * along;
}

static void project(const double *camera, const double *point, double *pixel) {
    double relative[3], seen[3];
    for (int i = 0; i < 3; i++) relative[i] = point[i] - camera[POSITION + i];
    rotate(camera + ROTATION, relative, seen);
    double u = seen[0] / seen[2], v = seen[1] / seen[2];
    double r2 = u * u + v * v;
    double scale = camera[FOCAL] * (1 + camera[DISTORTION] * r2 + camera[DISTORTION + 1] * r2 * r2);
    pixel[0] = u * scale + camera[PRINCIPAL];
    pixel[1] = v * scale + camera[PRINCIPAL + 1];
}

/* Observation i of n says that camera camera_of[i] saw point point_of[i] at the two coordinates features[i]. */
double ba(int n, const double *cameras, const double *points, const double *weights, const int *camera_of,
          const int *point_of, const double *features) {
    double total = 0;
    for (int i = 0; i < n; i++) {
        double pixel[2];
        project(cameras + CAMERA_SIZE * camera_of[i], points + 3 * point_of[i], pixel);
        double ex = weights[i] * (pixel[0] - features[2 * i]);
        double ey = weights[i] * (pixel[1] - features[2 * i + 1]);
        double penalty = 1 - weights[i] * weights[i];
        total += ex * ex + ey * ey + penalty * penalty;
    }
    return total;
}
