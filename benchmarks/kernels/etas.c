/* The negative log-likelihood of an earthquake catalogue under the epidemic-type aftershock sequence model.
 *
 * Each event raises the rate of later ones within `reach` of it, by Omori's law in time and a power law in distance.
 */
#include <math.h>

static const double PI = 3.14159265358979323846;

/* The events are in order of time, and their magnitudes are measured from the catalogue's threshold. */
double etas(int n, const double *log_parameters, const double *times, const double *east, const double *north,
            const double *magnitudes, double duration, double area, double reach) {
    double background = exp(log_parameters[0]), productivity = exp(log_parameters[1]), alpha = exp(log_parameters[2]);
    double c = exp(log_parameters[3]), p = 1 + exp(log_parameters[4]);
    double d = exp(log_parameters[5]), q = 1 + exp(log_parameters[6]);
    double normalisation = (p - 1) / c * (q - 1) / (PI * d * d);
    double within_reach = 1 - pow(1 + reach * reach / (d * d), 1 - q);

    double log_rates = 0, expected = background * area * duration;
    for (int i = 0; i < n; i++) {
        double rate = background;
        for (int j = 0; j < i; j++) {
            double dx = east[i] - east[j], dy = north[i] - north[j];
            double r2 = dx * dx + dy * dy;
            if (r2 > reach * reach) continue;
            double offspring = productivity * exp(alpha * magnitudes[j]);
            rate += offspring * normalisation * pow(1 + (times[i] - times[j]) / c, -p) * pow(1 + r2 / (d * d), -q);
        }
        log_rates += log(rate);
        double within_duration = 1 - pow(1 + (duration - times[i]) / c, 1 - p);
        expected += productivity * exp(alpha * magnitudes[i]) * within_duration * within_reach;
    }
    return expected - log_rates;
}
