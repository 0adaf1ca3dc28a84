/* The Lennard-Jones energy of n atoms in a periodic cube, in reduced units.
 *
 * The potential is shifted so that both it and its force vanish at the cut-off. */
#include <math.h>

static double potential(double r) {
    double inverse6 = 1 / (r * r * r * r * r * r);
    return 4 * inverse6 * (inverse6 - 1);
}

static double force(double r) {
    double inverse6 = 1 / (r * r * r * r * r * r);
    return 24 * inverse6 * (2 * inverse6 - 1) / r;
}

/* The separation along one axis from the nearest periodic image. */
static double nearest_image(double separation, double box) { return separation - box * rint(separation / box); }

/* positions is [n][3]. */
double lj(int n, const double *positions, double box, double cutoff) {
    double potential_at_cutoff = potential(cutoff), force_at_cutoff = force(cutoff);
    double energy = 0;
    for (int i = 0; i < n; i++) {
        for (int j = i + 1; j < n; j++) {
            double dx = nearest_image(positions[3 * i] - positions[3 * j], box);
            double dy = nearest_image(positions[3 * i + 1] - positions[3 * j + 1], box);
            double dz = nearest_image(positions[3 * i + 2] - positions[3 * j + 2], box);
            double r2 = dx * dx + dy * dy + dz * dz;
            if (r2 < cutoff * cutoff) {
                double r = sqrt(r2);
                energy += potential(r) - potential_at_cutoff + (r - cutoff) * force_at_cutoff;
            }
        }
    }
    return energy;
}
