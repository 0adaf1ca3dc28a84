// A matrix class owns new[] storage, with copy and move operations, an untaken throw and a destructor that computes.
#include <algorithm>
#include <stdexcept>
#include <utility>

class Matrix {
  int size;
  double *data;

public:
  explicit Matrix(int m) : size(m), data(new double[m * m]()) {}
  Matrix(const Matrix &o) : Matrix(o.size) { std::copy_n(o.data, size * size, data); }
  Matrix(Matrix &&o) noexcept : size(o.size), data(std::exchange(o.data, nullptr)) {}
  Matrix &operator=(Matrix o) noexcept {
    std::swap(size, o.size);
    std::swap(data, o.data);
    return *this;
  }
  ~Matrix() { delete[] data; }
  double &operator()(int i, int j) const { return data[i * size + j]; }
  __attribute__((noinline)) Matrix operator*(const Matrix &o) const {
    if (size != o.size) throw std::invalid_argument("shapes differ");
    Matrix c(size);
    for (int i = 0; i < size; i++)
      for (int k = 0; k < size; k++)
        for (int j = 0; j < size; j++) c(i, j) += (*this)(i, k) * o(k, j);
    return c;
  }
};

struct Tally {
  const Matrix &watched;
  double &total;
  ~Tally() { total += watched(0, 1) * watched(2, 2); }
};

extern "C" double f(const double *x, long n) {
  int m = n < 25 ? 3 : 6;
  Matrix step(m);
  for (int i = 0; i < m; i++) {
    step(i, i) = 1;
    for (int j = 0; j < m; j++) {
      step(i, j) += 0.02 * x[i * m + j];
      step(i, i) -= 0.02 * x[i * m + j];
    }
  }
  Matrix power = step;
  double total = 0;
  for (int k = 0; k < 4; k++) {
    Tally tally{power, total};
    power = power * power;
    if (k == 1) continue;
    power = step * power;
  }
  return total;
}
