/* The negative log-density of y under a normal distribution with zero mean, by a Cholesky factorisation in place. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double PI = 3.14159265358979323846;

/* Overwrites the lower triangle of a with L, where a = L L'. */
static void factorise(int n, double *a) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            double sum = a[i * n + j];
            for (int k = 0; k < j; k++) sum -= a[i * n + k] * a[j * n + k];
            a[i * n + j] = i == j ? sqrt(sum) : sum / a[j * n + j];
        }
    }
}

/* Overwrites b with the solution of L x = b. */
static void substitute(int n, const double *l, double *b) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) b[i] -= l[i * n + j] * b[j];
        b[i] /= l[i * n + i];
    }
}

/* Only the lower triangle of the n by n covariance is read. */
double cholesky(int n, const double *covariance, const double *y) {
    double *l = malloc(n * n * sizeof(double));
    double *z = malloc(n * sizeof(double));
    memcpy(l, covariance, n * n * sizeof(double));
    memcpy(z, y, n * sizeof(double));
    factorise(n, l);
    substitute(n, l, z);

    double result = 0.5 * n * log(2 * PI);
    for (int i = 0; i < n; i++) result += log(l[i * n + i]) + 0.5 * z[i] * z[i];
    free(l);
    free(z);
    return result;
}
