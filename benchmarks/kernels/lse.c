/* log(sum(exp(x))), shifted by the largest element so that nothing overflows. */
#include <math.h>

static double maximum(long n, const double *x) {
    double largest = x[0];
    for (long i = 1; i < n; i++)
        if (x[i] > largest) largest = x[i];
    return largest;
}

double lse(long n, const double *x) {
    double shift = maximum(n, x);
    double sum = 0;
    for (long i = 0; i < n; i++) sum += exp(x[i] - shift);
    return shift + log(sum);
}
