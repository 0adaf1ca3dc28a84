// Cross-entropy of a one-head attention block with layer normalisation, with xtensor.
#include <xtensor/xadapt.hpp>
#include <xtensor/xbuilder.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xmath.hpp>
#include <xtensor/xtensor.hpp>
#include <xtensor/xview.hpp>
#include <vector>

namespace {
using Matrix = xt::xtensor<double, 2>;

Matrix product(const Matrix &a, const Matrix &b) {
    return xt::sum(xt::view(a, xt::all(), xt::all(), xt::newaxis()) * b, {1});
}

Matrix softmax(const Matrix &logits) {
    const Matrix e = xt::exp(logits - xt::amax(logits)());
    const Matrix total = xt::sum(e, {1}, xt::keep_dims);
    return e / total;
}
}

extern "C" double f(const double *x, long n) {
    const std::vector<double> values(x, x + n);
    const Matrix tokens = xt::adapt(values, std::vector<std::size_t>{4, 3});
    const Matrix query{{0.9, -0.4, 0.1}, {0.3, 0.8, -0.7}, {-0.5, 0.2, 1.1}};
    const Matrix value{{0.2, 0.7, -0.3}, {-0.6, 0.1, 0.5}, {0.4, -0.8, 0.3}};

    const Matrix weights = softmax(product(product(tokens, query), xt::transpose(tokens)) / std::sqrt(3.0));
    Matrix hidden = tokens + xt::tanh(product(weights, product(tokens, value)));
    const Matrix mean = xt::sum(hidden, {1}, xt::keep_dims) / 3.0;
    hidden -= mean;
    const Matrix variance = xt::sum(xt::square(hidden), {1}, xt::keep_dims) / 3.0;
    const Matrix probability = softmax(hidden / xt::sqrt(variance + 0.01));

    const std::vector<int> labels{2, 0, 1, 0};
    double loss = 0;
    for (std::size_t i = 0; i < labels.size(); ++i) loss -= std::log(probability(i, labels[i]));
    return loss / labels.size();
}
