/* The twin of mlp.cpp, on which Enzyme's forward mode is wrong: the mean squared error of a perceptron over a batch. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* product = a b, where a is rows by n and b is n by n. */
static void multiply(int rows, int n, const double *a, const double *b, double *product) {
    for (int i = 0; i < rows * n; i++) product[i] = 0;
    for (int i = 0; i < rows; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) product[i * n + j] += a[i * n + k] * b[k * n + j];
}

double mlp(int layers, int width, int batch, const double *weights, const double *biases, const double *inputs,
           const double *targets) {
    int size = batch * width;
    double *x = malloc(size * sizeof(double));
    double *product = malloc(size * sizeof(double));
    memcpy(x, inputs, size * sizeof(double));
    for (int l = 0; l < layers; l++) {
        multiply(batch, width, x, weights + l * width * width, product);
        for (int i = 0; i < batch; i++)
            for (int j = 0; j < width; j++) x[i * width + j] = product[i * width + j] + biases[l * width + j];
        if (l + 1 < layers)
            for (int i = 0; i < size; i++) x[i] = tanh(x[i]);
    }

    double total = 0;
    for (int i = 0; i < size; i++) total += (x[i] - targets[i]) * (x[i] - targets[i]);
    free(x);
    free(product);
    return total / batch;
}
