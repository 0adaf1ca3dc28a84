/* Audio source separation: how badly a few spectra, each with a gain that varies in time, explain a spectrogram.
 *
 * This is non-negative matrix factorisation under the divergence of Itakura and Saito. The factors are given by their
 * logarithms, so that an optimiser needs no bounds.
 */
#include <math.h>
#include <stdlib.h>

static double *exponentials(int n, const double *x) {
    double *result = malloc(n * sizeof(double));
    for (int i = 0; i < n; i++) result[i] = exp(x[i]);
    return result;
}

static void multiply(int rows, int inner, int columns, const double *a, const double *b, double *product) {
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) product[i * columns + j] = 0;
        for (int k = 0; k < inner; k++)
            for (int j = 0; j < columns; j++) product[i * columns + j] += a[i * inner + k] * b[k * columns + j];
    }
}

/* log_spectra is [bins][sources], log_gains is [sources][frames] and power is [bins][frames]. */
double unmix(int bins, int sources, int frames, const double *log_spectra, const double *log_gains,
             const double *power, double noise_floor, double continuity) {
    double *spectra = exponentials(bins * sources, log_spectra), *gains = exponentials(sources * frames, log_gains);
    double *model = malloc(bins * frames * sizeof(double));
    multiply(bins, sources, frames, spectra, gains, model);

    double divergence = 0;
    for (int i = 0; i < bins * frames; i++) {
        double ratio = power[i] / (model[i] + noise_floor);
        divergence += ratio - log(ratio) - 1;
    }

    /* A note lasts for many frames, so its gain should change slowly. */
    double jitter = 0;
    for (int s = 0; s < sources; s++)
        for (int t = 1; t < frames; t++) {
            double change = log_gains[s * frames + t] - log_gains[s * frames + t - 1];
            jitter += change * change;
        }
    free(spectra);
    free(gains);
    free(model);
    return divergence + continuity * jitter;
}
