// The negative log-likelihood of a radar's plots of a turning ship, less a constant, by an extended Kalman filter.
#include <cmath>

namespace {

template <int Rows, int Columns> struct Matrix {
    double entries[Rows][Columns] = {};

    double &operator()(int i, int j = 0) { return entries[i][j]; }
    double operator()(int i, int j = 0) const { return entries[i][j]; }

    Matrix<Columns, Rows> transposed() const {
        Matrix<Columns, Rows> result;
        for (int i = 0; i < Rows; i++)
            for (int j = 0; j < Columns; j++) result(j, i) = entries[i][j];
        return result;
    }
};

template <int R, int C> Matrix<R, C> operator+(Matrix<R, C> a, const Matrix<R, C> &b) {
    for (int i = 0; i < R; i++)
        for (int j = 0; j < C; j++) a(i, j) += b(i, j);
    return a;
}

template <int R, int C> Matrix<R, C> operator-(Matrix<R, C> a, const Matrix<R, C> &b) {
    for (int i = 0; i < R; i++)
        for (int j = 0; j < C; j++) a(i, j) -= b(i, j);
    return a;
}

template <int R, int K, int C> Matrix<R, C> operator*(const Matrix<R, K> &a, const Matrix<K, C> &b) {
    Matrix<R, C> product;
    for (int i = 0; i < R; i++)
        for (int j = 0; j < C; j++)
            for (int k = 0; k < K; k++) product(i, j) += a(i, k) * b(k, j);
    return product;
}

template <int N> Matrix<N, N> variances(const double *log_deviations) {
    Matrix<N, N> result;
    for (int i = 0; i < N; i++) result(i, i) = std::exp(2 * log_deviations[i]);
    return result;
}

enum { X, Y, SPEED, HEADING, TURN, STATES };

} // namespace

// log_noise is five deviations of the state over one scan, then those of range and bearing. plots is [n][2].
extern "C" double radar(int n, double dt, const double *log_noise, const double *initial, const double *plots) {
    const auto process_noise = variances<STATES>(log_noise);
    const auto sensor_noise = variances<2>(log_noise + STATES);
    Matrix<STATES, STATES> identity, covariance = process_noise;
    Matrix<STATES, 1> state;
    for (int i = 0; i < STATES; i++) {
        identity(i, i) = 1;
        state(i) = initial[i];
    }

    double total = 0;
    for (int scan = 0; scan < n; scan++) {
        double east = dt * std::cos(state(HEADING)), north = dt * std::sin(state(HEADING));
        auto motion = identity;
        motion(X, SPEED) = east;
        motion(Y, SPEED) = north;
        motion(X, HEADING) = -state(SPEED) * north;
        motion(Y, HEADING) = state(SPEED) * east;
        motion(HEADING, TURN) = dt;
        state(X) += state(SPEED) * east;
        state(Y) += state(SPEED) * north;
        state(HEADING) += dt * state(TURN);
        covariance = motion * covariance * motion.transposed() + process_noise;

        double x = state(X), y = state(Y), r2 = x * x + y * y, range = std::sqrt(r2);
        const Matrix<2, STATES> sensor{{{x / range, y / range}, {-y / r2, x / r2}}};
        const Matrix<2, 1> innovation{{{plots[2 * scan] - range}, {plots[2 * scan + 1] - std::atan2(y, x)}}};
        const auto s = sensor * covariance * sensor.transposed() + sensor_noise;
        double det = s(0, 0) * s(1, 1) - s(0, 1) * s(1, 0);
        const Matrix<2, 2> precision{{{s(1, 1) / det, -s(0, 1) / det}, {-s(1, 0) / det, s(0, 0) / det}}};
        total += std::log(det) + (innovation.transposed() * precision * innovation)(0);

        // Joseph's form keeps the covariance positive under rounding.
        const auto gain = covariance * sensor.transposed() * precision;
        const auto kept = identity - gain * sensor;
        state = state + gain * innovation;
        covariance = kept * covariance * kept.transposed() + gain * sensor_noise * gain.transposed();
    }
    return total / 2;
}
