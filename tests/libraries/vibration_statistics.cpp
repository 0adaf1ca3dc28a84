// Kurtosis and envelope of a filtered machine vibration signal, with Boost.Accumulators and circular_buffer.
#include <boost/accumulators/accumulators.hpp>
#include <boost/accumulators/statistics/kurtosis.hpp>
#include <boost/accumulators/statistics/rolling_mean.hpp>
#include <boost/accumulators/statistics/stats.hpp>
#include <boost/accumulators/statistics/variance.hpp>
#include <boost/circular_buffer.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace acc = boost::accumulators;

extern "C" double f(const double *x, long) {
    const int taps = 15;
    const double cutoff = 0.08 * x[9];
    std::vector<double> kernel(taps);
    for (int k = 0; k < taps; ++k) {
        const double m = k - taps / 2;
        const double ideal = m == 0 ? 2 * cutoff : std::sin(2 * M_PI * cutoff * m) / (M_PI * m);
        kernel[k] = ideal * std::exp(-m * m / (30 * x[10]));
    }

    boost::circular_buffer<double> history(taps, 0.0);
    acc::accumulator_set<double, acc::stats<acc::tag::variance, acc::tag::kurtosis>> moments;
    acc::accumulator_set<double, acc::stats<acc::tag::rolling_mean>> power(acc::tag::rolling_window::window_size = 20);
    double envelope = 0;
    for (int i = 0; i < 300; ++i) {
        const double t = 0.02 * i;
        double sample = 0;
        for (int h = 0; h < 3; ++h) sample += x[3 * h] * std::sin(4 * (h + x[3 * h + 1]) * t + x[3 * h + 2]);
        history.push_front(std::tanh(0.5 * x[11] * sample));
        const double y = std::inner_product(kernel.begin(), kernel.end(), history.begin(), 0.0);
        moments(y);
        power(y * y);
        envelope += std::sqrt(acc::rolling_mean(power) + 1e-3) / 300;
    }
    return acc::kurtosis(moments) + std::sqrt(acc::variance(moments)) + envelope;
}
