/* The twin of radar.cpp: the negative log-likelihood of n plots of a turning ship, by an extended Kalman filter. */
#include <math.h>

enum { X, Y, SPEED, HEADING, TURN, STATES };

static void multiply(int rows, int inner, int columns, const double *a, const double *b, double *product) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            double sum = 0;
            for (int k = 0; k < inner; k++) sum += a[i * inner + k] * b[k * columns + j];
            product[i * columns + j] = sum;
        }
}

static void transpose(int rows, int columns, const double *a, double *result) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) result[j * rows + i] = a[i * columns + j];
}

/* map * covariance * map^T + noise. The result may replace the covariance. */
static void propagate(int rows, int columns, const double *map, const double *covariance, const double *noise,
                      double *result) {
    double half[STATES * STATES], transposed[STATES * STATES];
    multiply(rows, columns, columns, map, covariance, half);
    transpose(rows, columns, map, transposed);
    multiply(rows, columns, rows, half, transposed, result);
    for (int i = 0; i < rows * rows; i++) result[i] += noise[i];
}

/* Entry by entry, since Enzyme cannot tell the type of a run of zeros that the compiler has made a memset. */
static void identity(int rows, int columns, double *result) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) result[i * columns + j] = i == j;
}

static void variances(int n, const double *log_deviations, double *result) {
    identity(n, n, result);
    for (int i = 0; i < n; i++) result[i * n + i] = exp(2 * log_deviations[i]);
}

double radar(int n, double dt, const double *log_noise, const double *initial, const double *plots) {
    double process_noise[STATES * STATES], sensor_noise[4], covariance[STATES * STATES], state[STATES];
    variances(STATES, log_noise, process_noise);
    variances(2, log_noise + STATES, sensor_noise);
    variances(STATES, log_noise, covariance);
    for (int i = 0; i < STATES; i++) state[i] = initial[i];

    double total = 0;
    for (int scan = 0; scan < n; scan++) {
        double east = dt * cos(state[HEADING]), north = dt * sin(state[HEADING]), motion[STATES * STATES];
        identity(STATES, STATES, motion);
        motion[X * STATES + SPEED] = east;
        motion[Y * STATES + SPEED] = north;
        motion[X * STATES + HEADING] = -state[SPEED] * north;
        motion[Y * STATES + HEADING] = state[SPEED] * east;
        motion[HEADING * STATES + TURN] = dt;
        state[X] += state[SPEED] * east;
        state[Y] += state[SPEED] * north;
        state[HEADING] += dt * state[TURN];
        propagate(STATES, STATES, motion, covariance, process_noise, covariance);

        double x = state[X], y = state[Y], r2 = x * x + y * y, range = sqrt(r2), sensor[2 * STATES], s[4], weighted[2];
        identity(2, STATES, sensor);
        sensor[X] = x / range;
        sensor[Y] = y / range;
        sensor[STATES + X] = -y / r2;
        sensor[STATES + Y] = x / r2;
        const double innovation[2] = {plots[2 * scan] - range, plots[2 * scan + 1] - atan2(y, x)};
        propagate(2, STATES, sensor, covariance, sensor_noise, s);
        double det = s[0] * s[3] - s[1] * s[2];
        const double precision[4] = {s[3] / det, -s[1] / det, -s[2] / det, s[0] / det};
        multiply(1, 2, 2, innovation, precision, weighted);
        total += log(det) + weighted[0] * innovation[0] + weighted[1] * innovation[1];

        double transposed[STATES * 2], cross[STATES * 2], gain[STATES * 2], correction[STATES];
        transpose(2, STATES, sensor, transposed);
        multiply(STATES, STATES, 2, covariance, transposed, cross);
        multiply(STATES, 2, 2, cross, precision, gain);
        multiply(STATES, 2, 1, gain, innovation, correction);
        for (int i = 0; i < STATES; i++) state[i] += correction[i];

        /* Joseph's form keeps the covariance positive under rounding. */
        double kept[STATES * STATES], scaled[STATES * 2], added[STATES * STATES];
        multiply(STATES, 2, STATES, gain, sensor, kept);
        for (int i = 0; i < STATES; i++)
            for (int j = 0; j < STATES; j++) kept[i * STATES + j] = (i == j) - kept[i * STATES + j];
        multiply(STATES, 2, 2, gain, sensor_noise, scaled);
        transpose(STATES, 2, gain, transposed);
        multiply(STATES, 2, STATES, scaled, transposed, added);
        propagate(STATES, STATES, kept, covariance, added, covariance);
    }
    return total / 2;
}
