// Nested class templates with overloaded operators compute a second derivative inside the function.
#include <cmath>

template <class T> struct Dual {
  T value, slope;
  Dual(double c = 0) : value(c), slope(0) {}
  Dual(T v, T s) : value(v), slope(s) {}
  Dual &operator*=(const Dual &o) {
    slope = slope * o.value + value * o.slope;
    value = value * o.value;
    return *this;
  }
  friend Dual operator+(const Dual &a, const Dual &b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator*(Dual a, const Dual &b) { return a *= b; }
  friend Dual exp(const Dual &a) {
    using std::exp;
    T e = exp(a.value);
    return {e, e * a.slope};
  }
};

template <class T> __attribute__((noinline)) T morse(const T &r, double width) {
  T well = T(1) + T(-1) * exp(T(-width) * (r + T(-1)));
  return well *= well;
}

extern "C" double f(const double *x, long n) {
  double stiffness = 0;
  for (long i = 1; i < n; i++) {
    Dual<Dual<double>> r({x[i], 1}, {1, 0});
    stiffness += morse(r, x[i - 1]).slope.slope + morse(x[i], x[0]);
  }
  return stiffness;
}
