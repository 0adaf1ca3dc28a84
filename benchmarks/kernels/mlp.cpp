// The mean squared error, over a batch, of a perceptron whose layers all have the same width.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace {

class Matrix {
  public:
    Matrix(int rows, int columns) : rows_(rows), columns_(columns), elements_(rows * columns) {}
    Matrix(int rows, int columns, const double *values)
        : rows_(rows), columns_(columns), elements_(values, values + rows * columns) {}

    int rows() const { return rows_; }
    int columns() const { return columns_; }
    double &operator()(int i, int j) { return elements_[i * columns_ + j]; }
    double operator()(int i, int j) const { return elements_[i * columns_ + j]; }
    auto begin() { return elements_.begin(); }
    auto end() { return elements_.end(); }

  private:
    int rows_, columns_;
    std::vector<double> elements_;
};

Matrix operator*(const Matrix &a, const Matrix &b) {
    Matrix product(a.rows(), b.columns());
    for (int i = 0; i < a.rows(); i++)
        for (int k = 0; k < a.columns(); k++)
            for (int j = 0; j < b.columns(); j++) product(i, j) += a(i, k) * b(k, j);
    return product;
}

void add_to_rows(Matrix &m, const double *row) {
    for (int i = 0; i < m.rows(); i++)
        for (int j = 0; j < m.columns(); j++) m(i, j) += row[j];
}

} // namespace

// weights is [layers][width][width], biases is [layers][width], and inputs and targets are [batch][width].
extern "C" double mlp(int layers, int width, int batch, const double *weights, const double *biases,
                      const double *inputs, const double *targets) {
    Matrix x(batch, width, inputs);
    for (int l = 0; l < layers; l++) {
        x = x * Matrix(width, width, weights + l * width * width);
        add_to_rows(x, biases + l * width);
        if (l + 1 < layers) std::transform(x.begin(), x.end(), x.begin(), [](double z) { return std::tanh(z); });
    }
    auto squared_error = [](double output, double target) { return (output - target) * (output - target); };
    return std::inner_product(x.begin(), x.end(), targets, 0.0, std::plus<>(), squared_error) / batch;
}
