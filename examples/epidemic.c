/* An SEIR model of an outbreak in a closed population, solved by the classical Runge-Kutta method. */
#include <math.h>

enum { SUSCEPTIBLE, EXPOSED, INFECTIOUS, RECOVERED, COMPARTMENTS };
enum { TRANSMISSION, ONSET, RECOVERY };
enum { STEPS_PER_DAY = 8 };

static void flows(const double *rates, double population, const double *state, double *change) {
    double infections = rates[TRANSMISSION] * state[SUSCEPTIBLE] * state[INFECTIOUS] / population;
    double onsets = rates[ONSET] * state[EXPOSED];
    double recoveries = rates[RECOVERY] * state[INFECTIOUS];
    change[SUSCEPTIBLE] = -infections;
    change[EXPOSED] = infections - onsets;
    change[INFECTIOUS] = onsets - recoveries;
    change[RECOVERED] = recoveries;
}

static void advance(const double *rates, double population, double *state, double h) {
    static const double reach[4] = {0, 0.5, 0.5, 1}, weight[4] = {1, 2, 2, 1};
    double slope[COMPARTMENTS] = {0}, trial[COMPARTMENTS], total[COMPARTMENTS] = {0};
    for (int stage = 0; stage < 4; stage++) {
        for (int c = 0; c < COMPARTMENTS; c++) trial[c] = state[c] + h * reach[stage] * slope[c];
        flows(rates, population, trial, slope);
        for (int c = 0; c < COMPARTMENTS; c++) total[c] += weight[stage] * slope[c];
    }
    for (int c = 0; c < COMPARTMENTS; c++) state[c] += h / 6 * total[c];
}

/* The number who are infectious at the end of each day, starting from one case. Rates are per day. */
void simulate(const double *rates, double population, double *infectious, int days) {
    double state[COMPARTMENTS] = {[SUSCEPTIBLE] = population - 1, [INFECTIOUS] = 1};
    for (int day = 0; day < days; day++) {
        for (int step = 0; step < STEPS_PER_DAY; step++) advance(rates, population, state, 1.0 / STEPS_PER_DAY);
        infectious[day] = state[INFECTIOUS];
    }
}

/* The negative log-likelihood of daily counts, each drawn from a Poisson distribution. */
double loss(const double *rates, double population, const double *cases, int days) {
    double expected[days], total = 0;
    simulate(rates, population, expected, days);
    for (int day = 0; day < days; day++)
        total += expected[day] - cases[day] * log(expected[day]) + lgamma(cases[day] + 1);
    return total;
}
