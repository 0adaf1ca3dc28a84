// A vector template in float and double, with compile-time recursion and converting constructors.
#include <array>
#include <cmath>

template <class T, int N> struct Vec {
  std::array<T, N> e;
  template <class U> explicit operator Vec<U, N>() const {
    Vec<U, N> out;
    for (int i = 0; i < N; i++) out.e[i] = static_cast<U>(e[i]);
    return out;
  }
  template <int I = 0> T dot(const Vec &o) const {
    if constexpr (I == N) return 0;
    else return std::get<I>(e) * std::get<I>(o.e) + dot<I + 1>(o);
  }
  friend Vec operator*(T s, Vec v) {
    for (T &c : v.e) c *= s;
    return v;
  }
  friend Vec operator+(Vec a, const Vec &b) {
    for (int i = 0; i < N; i++) a.e[i] += b.e[i];
    return a;
  }
  Vec unit() const { return 1 / std::sqrt(dot(*this)) * *this; }
};

template <class T> __attribute__((noinline)) Vec<T, 3> refract(Vec<T, 3> ray, Vec<T, 3> normal, T ratio) {
  T c = ray.dot(normal);
  return ratio * ray + (std::sqrt(1 - ratio * ratio * (1 - c * c)) - ratio * c) * normal;
}

extern "C" double f(const double *x, long n) {
  Vec<float, 3> ray{{0, 0, 1}};
  double drift = 0;
  for (long i = 0; i + 2 < n; i += 3) {
    Vec<double, 3> normal{{x[i] - 0.5, x[i + 1] - 1, 2}};
    ray = refract(ray, Vec<float, 3>(normal.unit()), float(0.6 + 0.2 * x[i + 2]));
    drift += Vec<double, 3>(ray).dot({{1, x[i], 0}});
  }
  return drift;
}
