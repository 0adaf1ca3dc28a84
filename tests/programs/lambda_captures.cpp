// Lambdas capture by value and by reference, mutate their captures, recurse, and are stored in std::function.
#include <cmath>
#include <functional>
#include <vector>

template <class G> static double midpoint(G &&g, double a, double b) {
  double sum = 0, h = (b - a) / 5;
  for (int i = 0; i < 5; i++) sum += h * g(a + (i + 0.5) * h);
  return sum;
}

extern "C" double f(const double *x, long n) {
  double dose = 0;
  auto smooth = [level = x[0], rate = 0.4 * x[1]](double v) mutable { return level += rate * (v - level); };
  std::vector<std::function<double(double)>> infusions;
  for (long i = 2; i + 1 < n; i += 2) {
    double amount = smooth(x[i]), clearance = x[i + 1];
    if (i % 4) infusions.push_back([=, &dose](double t) { return dose += 0.01 * t, amount * std::exp(-clearance * t); });
    else infusions.emplace_back([amount](double t) { return amount / (1 + t); });
  }
  auto total = [&](auto &self, std::size_t lo, std::size_t hi) -> double {
    if (hi - lo == 1) return midpoint(infusions[lo], 0, x[lo]);
    double first = self(self, lo, (lo + hi) / 2);
    return first + self(self, (lo + hi) / 2, hi);
  };
  double exposure = total(total, 0, infusions.size());
  return exposure * (1 + dose);
}
