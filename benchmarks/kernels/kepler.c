/* The twin of kepler.rs: the chi-squared of a star's n radial velocities, against those that its planets cause. */
#include <math.h>
#include <stdlib.h>

static const double TAU = 6.28318530717958647692;

/* Solves Kepler's equation, E - e sin E = M, by Newton's method. */
static double eccentric_anomaly(double mean_anomaly, double eccentricity) {
    double anomaly = mean_anomaly;
    for (int i = 0; i < 50; i++) {
        double step = (anomaly - eccentricity * sin(anomaly) - mean_anomaly) / (1 - eccentricity * cos(anomaly));
        anomaly -= step;
        if (fabs(step) < 1e-12) break;
    }
    return anomaly;
}

struct orbit {
    double amplitude, period, eccentricity, periapsis, phase;
};

static double radial_velocity(const struct orbit *orbit, double time) {
    double e = orbit->eccentricity;
    double anomaly = eccentric_anomaly(TAU * time / orbit->period + orbit->phase, e);
    double true_anomaly = atan2(sqrt(1 - e * e) * sin(anomaly), cos(anomaly) - e);
    return orbit->amplitude * (cos(true_anomaly + orbit->periapsis) + e * cos(orbit->periapsis));
}

double kepler(int planets, int n, const double *elements, const double *times, const double *velocities,
              const double *errors) {
    struct orbit *orbits = malloc(planets * sizeof(struct orbit));
    for (int p = 0; p < planets; p++) {
        const double *e = elements + 5 * p;
        orbits[p] = (struct orbit){e[0], e[1], e[2], e[3], e[4]};
    }

    double total = 0;
    for (int i = 0; i < n; i++) {
        double predicted = 0;
        for (int p = 0; p < planets; p++) predicted += radial_velocity(&orbits[p], times[i]);
        double residual = (velocities[i] - predicted) / errors[i];
        total += residual * residual;
    }
    free(orbits);
    return total;
}
