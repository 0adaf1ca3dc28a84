/* Positron emission tomography: the negative log-posterior of an image of activity and a map of attenuation.
 *
 * The counts along each line of response are Poisson. The prior penalises relative differences between neighbours,
 * which smooths noise and spares edges.
 */
#include <math.h>

static const double EDGE_TOLERANCE = 2, SOFTENING = 0.05;

static double relative_difference(double a, double b) {
    double d = a - b;
    return d * d / (a + b + EDGE_TOLERANCE * sqrt(d * d + SOFTENING * SOFTENING));
}

static double roughness(int n, const double *image) {
    double sum = 0;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            if (x + 1 < n) sum += relative_difference(image[y * n + x], image[y * n + x + 1]);
            if (y + 1 < n) sum += relative_difference(image[y * n + x], image[(y + 1) * n + x]);
        }
    return sum;
}

/* The images are [n][n]. starts, pixels and lengths hold, as compressed rows, how far each line runs in each pixel. */
double tomography(int n, int lines, const double *activity, const double *attenuation, const int *starts,
                  const int *pixels, const double *lengths, const double *efficiency, const double *background,
                  const double *counts, double smoothing) {
    double total = 0;
    for (int line = 0; line < lines; line++) {
        double emitted = 0, depth = 0;
        for (int k = starts[line]; k < starts[line + 1]; k++) {
            emitted += lengths[k] * activity[pixels[k]];
            depth += lengths[k] * attenuation[pixels[k]];
        }
        double expected = efficiency[line] * emitted * exp(-depth) + background[line];
        total += expected - counts[line] * log(expected);
    }
    return total + smoothing * roughness(n, activity);
}
