/* Linear least squares: half the squared error of a polynomial against sign(t), at n even steps over [-1, 1]. */

static double sign(double t) { return (t > 0) - (t < 0); }

static double polynomial(long m, const double *coefficients, double t) {
    double sum = 0, power = 1;
    for (long j = 0; j < m; j++) {
        sum += coefficients[j] * power;
        power *= t;
    }
    return sum;
}

/* x holds the m coefficients, the constant first. */
double llsq(long n, long m, const double *x) {
    double total = 0;
    for (long i = 0; i < n; i++) {
        double t = -1 + 2.0 * i / (n - 1);
        double residual = sign(t) - polynomial(m, x, t);
        total += residual * residual;
    }
    return total / 2;
}
