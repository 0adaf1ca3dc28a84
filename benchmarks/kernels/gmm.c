/* Log-likelihood of a Gaussian mixture, with a Wishart prior on each precision matrix.
 *
 * Component c has the weight softmax(alpha)[c], the mean mu[c] and the precision Q'Q, where Q is lower triangular.
 * Row c of icf holds the logarithms of Q's diagonal, then its strictly lower part row by row. */
#include <math.h>
#include <stdlib.h>

static const double PI = 3.14159265358979323846;

static double log_sum_exp(int n, const double *v) {
    double largest = v[0];
    for (int i = 1; i < n; i++)
        if (v[i] > largest) largest = v[i];
    double sum = 0;
    for (int i = 0; i < n; i++) sum += exp(v[i] - largest);
    return largest + log(sum);
}

static double squared_norm(int n, const double *v) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += v[i] * v[i];
    return sum;
}

/* out = Q v */
static void triangular_product(int d, const double *diagonal, const double *lower, const double *v, double *out) {
    for (int i = 0; i < d; i++) {
        const double *row = lower + i * (i - 1) / 2;
        double sum = diagonal[i] * v[i];
        for (int j = 0; j < i; j++) sum += row[j] * v[j];
        out[i] = sum;
    }
}

static double log_multivariate_gamma(int d, double a) {
    double sum = 0.25 * d * (d - 1) * log(PI);
    for (int j = 0; j < d; j++) sum += lgamma(a - 0.5 * j);
    return sum;
}

/* n points x in d dimensions, k components. The prior has the scale I / gamma^2 and d + m + 1 degrees of freedom. */
double gmm(int d, int k, int n, const double *alpha, const double *mu, const double *icf, const double *x,
           double gamma, int m) {
    int stride = d * (d + 1) / 2;
    double *diagonal = malloc(k * d * sizeof(double));
    double *log_det = malloc(k * sizeof(double));
    double *centred = malloc(d * sizeof(double));
    double *whitened = malloc(d * sizeof(double));
    double *terms = malloc(k * sizeof(double));

    for (int c = 0; c < k; c++) {
        log_det[c] = 0;
        for (int j = 0; j < d; j++) {
            log_det[c] += icf[c * stride + j];
            diagonal[c * d + j] = exp(icf[c * stride + j]);
        }
    }

    double likelihood = -0.5 * n * d * log(2 * PI) - n * log_sum_exp(k, alpha);
    for (int i = 0; i < n; i++) {
        for (int c = 0; c < k; c++) {
            for (int j = 0; j < d; j++) centred[j] = x[i * d + j] - mu[c * d + j];
            triangular_product(d, diagonal + c * d, icf + c * stride + d, centred, whitened);
            terms[c] = alpha[c] + log_det[c] - 0.5 * squared_norm(d, whitened);
        }
        likelihood += log_sum_exp(k, terms);
    }

    int freedom = d + m + 1;
    double prior = k * (freedom * d * log(gamma / sqrt(2.0)) - log_multivariate_gamma(d, 0.5 * freedom));
    for (int c = 0; c < k; c++) {
        double frobenius = squared_norm(d, diagonal + c * d) + squared_norm(stride - d, icf + c * stride + d);
        prior += m * log_det[c] - 0.5 * gamma * gamma * frobenius;
    }

    free(diagonal);
    free(log_det);
    free(centred);
    free(whitened);
    free(terms);
    return likelihood + prior;
}
