/* The determinant of an n by n matrix, by recursive expansion in minors along the first row. */
#include <stdlib.h>

/* Copies a without its first row and the given column. */
static void take_minor(int n, const double *a, int column, double *minor) {
    int next = 0;
    for (int i = 1; i < n; i++)
        for (int j = 0; j < n; j++)
            if (j != column) minor[next++] = a[i * n + j];
}

double det(int n, const double *a) {
    if (n == 1) return a[0];
    double *minor = malloc((n - 1) * (n - 1) * sizeof(double));
    double sum = 0, sign = 1;
    for (int column = 0; column < n; column++) {
        take_minor(n, a, column, minor);
        sum += sign * a[column] * det(n - 1, minor);
        sign = -sign;
    }
    free(minor);
    return sum;
}
