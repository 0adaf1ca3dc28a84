/* The twin of fem.rs: the strain energy of a neo-Hookean solid, on a mesh of n linear tetrahedra. */
#include <math.h>

/* The three edges that leave a tetrahedron's first corner, as rows. */
static void find_edges(const double *nodes, const int *corners, double edges[3][3]) {
    for (int edge = 0; edge < 3; edge++)
        for (int axis = 0; axis < 3; axis++)
            edges[edge][axis] = nodes[3 * corners[edge + 1] + axis] - nodes[3 * corners[0] + axis];
}

static double determinant(double m[3][3]) {
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) - m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

static double energy_density(double deformation[3][3], double mu, double lambda) {
    double stretch = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) stretch += deformation[i][j] * deformation[i][j];
    double log_volume = log(determinant(deformation));
    return mu / 2 * (stretch - 3) - mu * log_volume + lambda / 2 * log_volume * log_volume;
}

double fem(int n, const double *nodes, const int *corners, const double *rest_inverses, const double *volumes,
           double mu, double lambda) {
    double energy = 0;
    for (int t = 0; t < n; t++) {
        const double *inverse = rest_inverses + 9 * t;
        double edges[3][3], deformation[3][3];
        find_edges(nodes, corners + 4 * t, edges);
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j < 3; j++) {
                double sum = 0;
                for (int k = 0; k < 3; k++) sum += inverse[3 * i + k] * edges[k][j];
                deformation[i][j] = sum;
            }
        }
        energy += volumes[t] * energy_density(deformation, mu, lambda);
    }
    return energy;
}
