/* The negative log-likelihood of n returns, with an ARMA(1, 1) mean and a GARCH(1, 1) variance. */
#include <math.h>

static const double PI = 3.14159265358979323846;

/* mean holds the constant and the AR and MA coefficients, and volatility holds omega, alpha and beta. */
double garch(int n, const double *returns, const double *mean, const double *volatility) {
    double omega = volatility[0], alpha = volatility[1], beta = volatility[2];
    double shock = 0, variance = omega / (1 - alpha - beta);
    double total = 0;
    for (int t = 1; t < n; t++) {
        variance = omega + alpha * shock * shock + beta * variance;
        shock = returns[t] - mean[0] - mean[1] * returns[t - 1] - mean[2] * shock;
        total += log(2 * PI * variance) + shock * shock / variance;
    }
    return total / 2;
}
