/* The twin of heat.c. Its two grids alternate by parity: if their pointers are swapped, Enzyme's gradient is wrong. */
#include <stdlib.h>

static const double EMISSIVITY = 1e-4;

static double conductivity(double u) { return 1 + 0.5 * u * u; }

/* The heat that flows into a cell from a neighbour. */
static double flux(double cell, double neighbour) { return conductivity((cell + neighbour) / 2) * (neighbour - cell); }

static void step(int n, double dt, const double *source, const double *u, double *next) {
    for (int i = 1; i < n - 1; i++) {
        for (int j = 1; j < n - 1; j++) {
            int at = i * n + j;
            double here = u[at];
            double inflow =
                flux(here, u[at - n]) + flux(here, u[at + n]) + flux(here, u[at - 1]) + flux(here, u[at + 1]);
            next[at] = here + dt * (inflow + source[at] - EMISSIVITY * here * here * here * here);
        }
    }
}

double heat(int n, int steps, double dt, const double *initial, const double *source, const double *target) {
    int cells = n * n;
    double *grids = malloc(2 * cells * sizeof(double));
    for (int i = 0; i < cells; i++) grids[i] = grids[cells + i] = initial[i];

    for (int t = 0; t < steps; t++) step(n, dt, source, grids + t % 2 * cells, grids + (t + 1) % 2 * cells);

    const double *u = grids + steps % 2 * cells;
    double misfit = 0;
    for (int i = 0; i < cells; i++) misfit += (u[i] - target[i]) * (u[i] - target[i]);
    free(grids);
    return misfit / 2;
}
