// Expression templates hold references to temporaries and assign to a std::array that they also read.
#include <array>
#include <cstddef>
#include <functional>

template <class L, class R, class Op> struct Expr {
  const L &left;
  const R &right;
  double operator[](std::size_t i) const { return Op{}(left[i], right[i]); }
};

struct Field {
  std::array<double, 6> data{};
  double operator[](std::size_t i) const { return data[i]; }
  template <class E> __attribute__((noinline)) Field &operator=(const E &e) {
    for (std::size_t i = 0; i < data.size(); i++) data[i] = e[i];
    return *this;
  }
};

struct Uniform {
  double value;
  double operator[](std::size_t) const { return value; }
};

template <class L, class R> Expr<L, R, std::plus<>> operator+(const L &l, const R &r) { return {l, r}; }
template <class L, class R> Expr<L, R, std::multiplies<>> operator*(const L &l, const R &r) { return {l, r}; }
template <class L, class R> Expr<L, R, std::divides<>> operator/(const L &l, const R &r) { return {l, r}; }

extern "C" double f(const double *x, long n) {
  Field prey, predator;
  prey = x;
  predator = x + 6;
  for (long t = 0; t < n; t++) {
    Field before = prey;
    prey = prey * (Uniform{1} + Uniform{0.1 * x[t]}) / (Uniform{1} + Uniform{0.1} * predator);
    predator = predator * (Uniform{0.9} + Uniform{0.1} * before);
  }
  double total = 0;
  for (double v : prey.data) total += v * predator[2];
  return total;
}
