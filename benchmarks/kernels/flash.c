/* Mixtures that separate into liquid and vapour in a flash drum: the misfit of the vapour's measured composition.
 *
 * The vapour is ideal, and the liquid follows Wilson's model. Temperatures and interaction energies are in kelvin, and
 * pressures in bar. Every feed must lie between its bubble point and its dew point.
 */
#include <math.h>

enum { MAX_SPECIES = 12 };

static void activity_coefficients(int m, double lambda[][MAX_SPECIES], const double *x, double *gamma) {
    double local[MAX_SPECIES];
    for (int i = 0; i < m; i++) {
        local[i] = 0;
        for (int j = 0; j < m; j++) local[i] += lambda[i][j] * x[j];
    }
    for (int i = 0; i < m; i++) {
        double exponent = 1;
        for (int j = 0; j < m; j++) exponent -= x[j] * lambda[j][i] / local[j];
        gamma[i] = exp(exponent) / local[i];
    }
}

/* Newton's method on the equation of Rachford and Rice, kept away from its poles, which lie outside [0, 1]. */
static double vapour_fraction(int m, const double *feed, const double *k, double fraction) {
    for (int iteration = 0; iteration < 50; iteration++) {
        double residual = 0, slope = 0;
        for (int i = 0; i < m; i++) {
            double term = (k[i] - 1) / (1 + fraction * (k[i] - 1));
            residual += feed[i] * term;
            slope -= feed[i] * term * term;
        }
        double next = fraction - residual / slope;
        fraction = next < 0 ? fraction / 2 : next > 1 ? (fraction + 1) / 2 : next;
        if (fabs(residual) < 1e-12) break;
    }
    return fraction;
}

/* energies is [m][m] with its diagonal ignored, antoine is [m][3], and feeds and vapours are [n][m]. */
double flash(int m, int n, const double *energies, const double *antoine, const double *volumes,
             const double *temperatures, const double *pressures, const double *feeds, const double *vapours) {
    double misfit = 0;
    for (int run = 0; run < n; run++) {
        const double *feed = feeds + run * m;
        double t = temperatures[run], lambda[MAX_SPECIES][MAX_SPECIES];
        double volatility[MAX_SPECIES], k[MAX_SPECIES], x[MAX_SPECIES], gamma[MAX_SPECIES];
        for (int i = 0; i < m; i++) {
            for (int j = 0; j < m; j++)
                lambda[i][j] = i == j ? 1 : volumes[j] / volumes[i] * exp(-energies[i * m + j] / t);
            volatility[i] = exp(antoine[3 * i] - antoine[3 * i + 1] / (t + antoine[3 * i + 2])) / pressures[run];
            x[i] = feed[i];
        }

        /* The ratios k depend on the liquid that they determine, so substitute until it settles. */
        double fraction = 0.5;
        for (int iteration = 0; iteration < 100; iteration++) {
            activity_coefficients(m, lambda, x, gamma);
            for (int i = 0; i < m; i++) k[i] = gamma[i] * volatility[i];
            fraction = vapour_fraction(m, feed, k, fraction);
            double change = 0;
            for (int i = 0; i < m; i++) {
                double next = feed[i] / (1 + fraction * (k[i] - 1));
                change += fabs(next - x[i]);
                x[i] = next;
            }
            if (change < 1e-12) break;
        }

        for (int i = 0; i < m; i++) {
            double error = k[i] * x[i] - vapours[run * m + i];
            misfit += error * error;
        }
    }
    return misfit / 2;
}
