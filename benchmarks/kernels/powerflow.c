/* State estimation in an alternating-current grid: the squared error of the metered line flows and bus injections. */
#include <math.h>
#include <stdlib.h>

static double square(double x) { return x * x; }

/* Each line is a pi section. The readings are pairs of active and reactive power, a line's taken at its `from` end. */
double powerflow(int buses, int lines, const double *voltage, const double *phase, const int *from, const int *to,
                 const double *conductance, const double *susceptance, const double *charging,
                 const double *line_readings, const double *bus_readings) {
    double *active = calloc(buses, sizeof(double)), *reactive = calloc(buses, sizeof(double));
    double total = 0;
    for (int l = 0; l < lines; l++) {
        int i = from[l], j = to[l];
        double g = conductance[l], b = susceptance[l], shunt = b + charging[l] / 2;
        double vi = voltage[i], vj = voltage[j];
        double c = vi * vj * cos(phase[i] - phase[j]), s = vi * vj * sin(phase[i] - phase[j]);
        double p = g * vi * vi - g * c - b * s, q = -shunt * vi * vi + b * c - g * s;
        active[i] += p;
        reactive[i] += q;
        active[j] += g * vj * vj - g * c + b * s;
        reactive[j] += -shunt * vj * vj + b * c + g * s;
        total += square(p - line_readings[2 * l]) + square(q - line_readings[2 * l + 1]);
    }
    for (int i = 0; i < buses; i++)
        total += square(active[i] - bus_readings[2 * i]) + square(reactive[i] - bus_readings[2 * i + 1]);
    free(active);
    free(reactive);
    return total;
}
