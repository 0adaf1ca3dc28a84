// A tree of unique_ptr is built, regrafted and pruned recursively, returning std::array by value.
#include <array>
#include <cmath>
#include <memory>
#include <utility>

class Clade {
  double branch;
  int state;
  std::unique_ptr<Clade> left, right;

public:
  Clade(const double *lengths, long count) : branch(0.3 * lengths[0]), state(count % 2) {
    if (count < 3) return;
    long half = count / 2;
    left = std::make_unique<Clade>(lengths + 1, half);
    right.reset(new Clade(lengths + 1 + half, count - 1 - half));
  }
  void regraft() { std::swap(left->left, right); }
  std::array<double, 2> partials(double rate) const {
    std::array<double, 2> below{0.05, 0.05};
    if (left) {
      auto a = left->partials(rate), b = right->partials(rate);
      below = {a[0] * b[0], a[1] * b[1]};
    } else
      below[state] = 0.95;
    double change = -std::expm1(-2 * rate * branch) / 2;
    return {below[0] + change * (below[1] - below[0]), below[1] + change * (below[0] - below[1])};
  }
};

extern "C" double f(const double *x, long n) {
  Clade root(x + 1, n - 1);
  double before = root.partials(x[0])[0];
  root.regraft();
  auto [p, q] = root.partials(0.5 * x[0]);
  return std::log(before) + std::log(p + q);
}
