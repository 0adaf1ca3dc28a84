/* The value of a book of European options under the Black-Scholes model. */
#include <math.h>

enum { CALL, PUT, DIGITAL_CALL };

static double normal_cdf(double x) { return 0.5 * erfc(-x / sqrt(2.0)); }

static double price(int kind, double spot, double strike, double expiry, double volatility, double rate) {
    if (expiry <= 0) { /* Only the payoff is left. */
        if (kind == DIGITAL_CALL) return spot > strike;
        return fmax(kind == CALL ? spot - strike : strike - spot, 0);
    }
    double deviation = volatility * sqrt(expiry), discount = exp(-rate * expiry);
    double d1 = (log(spot / strike) + rate * expiry) / deviation + deviation / 2;
    double d2 = d1 - deviation;
    switch (kind) {
    case CALL: return spot * normal_cdf(d1) - strike * discount * normal_cdf(d2);
    case PUT: return strike * discount * normal_cdf(-d2) - spot * normal_cdf(-d1);
    default: return discount * normal_cdf(d2);
    }
}

double options(int n, const int *kind, const double *quantity, const double *spot, const double *strike,
               const double *expiry, const double *volatility, double rate) {
    double value = 0;
    for (int i = 0; i < n; i++)
        value += quantity[i] * price(kind[i], spot[i], strike[i], expiry[i], volatility[i], rate);
    return value;
}
