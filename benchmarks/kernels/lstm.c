/* Mean cross-entropy of a stacked LSTM with diagonal weights that predicts the next vector of a sequence. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/* weight and bias each have four rows: the forget, input and output gates, and the candidate for the cell. */
static void layer_step(int width, const double *weight, const double *bias, const double *input, double *hidden,
                       double *cell) {
    for (int i = 0; i < width; i++) {
        double forget = sigmoid(input[i] * weight[i] + bias[i]);
        double in = sigmoid(hidden[i] * weight[width + i] + bias[width + i]);
        double out = sigmoid(input[i] * weight[2 * width + i] + bias[2 * width + i]);
        double candidate = tanh(hidden[i] * weight[3 * width + i] + bias[3 * width + i]);
        cell[i] = cell[i] * forget + in * candidate;
        hidden[i] = out * tanh(cell[i]);
    }
}

/* Advances the state by one element of the sequence, and leaves the scores for the next element in y. */
static void predict(int layers, int width, const double *params, const double *outer, const double *x, double *state,
                    double *y) {
    for (int i = 0; i < width; i++) y[i] = x[i] * outer[i];
    for (int l = 0; l < layers; l++) {
        const double *weight = params + 8 * width * l;
        double *hidden = state + 2 * width * l;
        layer_step(width, weight, weight + 4 * width, y, hidden, hidden + width);
        /* A copy: if the next layer reads through a pointer to hidden, Enzyme's gradient is wrong from -O1 up. */
        for (int i = 0; i < width; i++) y[i] = hidden[i];
    }
    for (int i = 0; i < width; i++) y[i] = y[i] * outer[width + i] + outer[2 * width + i];
}

static double cross_entropy(int width, const double *scores, const double *target) {
    double sum = 0;
    for (int i = 0; i < width; i++) sum += exp(scores[i]);
    double normaliser = log(sum), loss = 0;
    for (int i = 0; i < width; i++) loss -= target[i] * (scores[i] - normaliser);
    return loss;
}

/* params is [layers][8][width], initial is [layers][2][width] and sequence is [length][width].
 * outer is [3][width]: the input's scale, the output's scale and the output's bias. */
double lstm(int layers, int length, int width, const double *params, const double *outer, const double *initial,
            const double *sequence) {
    double *state = malloc(2 * layers * width * sizeof(double));
    double *scores = malloc(width * sizeof(double));
    memcpy(state, initial, 2 * layers * width * sizeof(double));

    double loss = 0;
    for (int t = 0; t + 1 < length; t++) {
        predict(layers, width, params, outer, sequence + t * width, state, scores);
        loss += cross_entropy(width, scores, sequence + (t + 1) * width);
    }

    free(state);
    free(scores);
    return loss / ((length - 1) * width);
}
