/* The cost of variational data assimilation (3D-Var), with diagonal covariances and an observation of every cell.
 *
 * It streams five arrays and does little with them, so memory sets its speed. */

double assimilate(long n, const double *state, const double *forecast, const double *forecast_precision,
                  const double *observed, const double *observed_precision) {
    double cost = 0;
    for (long i = 0; i < n; i++) {
        double increment = state[i] - forecast[i], residual = state[i] - observed[i];
        cost += forecast_precision[i] * increment * increment + observed_precision[i] * residual * residual;
    }
    return cost / 2;
}
