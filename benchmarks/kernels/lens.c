/* The twin of lens.rs: the squared distance of n rays from their ideal image points, after aspheric surfaces. */
#include <math.h>
#include <stdlib.h>

typedef struct {
    double x, y, z;
} vec3;

static vec3 add(vec3 a, vec3 b) { return (vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static vec3 scale(vec3 v, double factor) { return (vec3){v.x * factor, v.y * factor, v.z * factor}; }
static double dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static vec3 unit(vec3 v) { return scale(v, 1 / sqrt(dot(v, v))); }

/* Its origin is measured from the vertex of the next surface. */
struct ray {
    vec3 origin, direction;
};

struct surface {
    double curvature, conic, quartic, thickness, index_ratio;
};

/* How far a point is beyond the surface along the axis, and the gradient of that. */
static double height_above(const struct surface *surface, vec3 p, vec3 *gradient) {
    double c = surface->curvature, r2 = p.x * p.x + p.y * p.y;
    double root = sqrt(1 - (1 + surface->conic) * c * c * r2);
    double sag = c * r2 / (1 + root) + surface->quartic * r2 * r2;
    double slope = c / root + 4 * surface->quartic * r2;
    *gradient = (vec3){-slope * p.x, -slope * p.y, 1};
    return p.z - sag;
}

static vec3 on_vertex_plane(struct ray ray) {
    return add(ray.origin, scale(ray.direction, -ray.origin.z / ray.direction.z));
}

/* Finds where the ray meets the surface by Newton's method, and bends it there by Snell's law. */
static struct ray refract(const struct surface *surface, struct ray ray) {
    vec3 point = on_vertex_plane(ray), gradient;
    for (int i = 0; i < 20; i++) {
        double height = height_above(surface, point, &gradient);
        point = add(point, scale(ray.direction, -height / dot(gradient, ray.direction)));
        if (fabs(height) < 1e-10) break;
    }
    height_above(surface, point, &gradient);
    vec3 normal = unit(gradient);
    double ratio = surface->index_ratio, incident = dot(normal, ray.direction);
    double transmitted = sqrt(1 - ratio * ratio * (1 - incident * incident));
    point.z -= surface->thickness;
    return (struct ray){point, add(scale(ray.direction, ratio), scale(normal, transmitted - ratio * incident))};
}

double lens(int count, int n, const double *shapes, const double *indices, const double *rays, double focal_length) {
    struct surface *surfaces = malloc(count * sizeof(struct surface));
    for (int k = 0; k < count; k++) {
        const double *s = shapes + 4 * k;
        surfaces[k] = (struct surface){s[0], s[1], s[2], s[3], indices[k] / indices[k + 1]};
    }

    double total = 0;
    for (int i = 0; i < n; i++) {
        const double *r = rays + 4 * i;
        struct ray ray = {{r[0], r[1], 0}, unit((vec3){r[2], r[3], 1})};
        for (int k = 0; k < count; k++) ray = refract(&surfaces[k], ray);
        vec3 spot = on_vertex_plane(ray);
        double dx = spot.x - focal_length * r[2], dy = spot.y - focal_length * r[3];
        total += dx * dx + dy * dy;
    }
    free(surfaces);
    return total;
}
