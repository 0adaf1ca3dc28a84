// Sorting, selection, rotation, scans and folds from <algorithm> and <numeric>.
#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <vector>

extern "C" double f(const double *x, long n) {
  std::vector<double> year(n), flow, gaps(n), cumulative(n);
  std::iota(year.begin(), year.end(), 1.0);
  std::transform(x, x + n, year.begin(), std::back_inserter(flow), [](double v, double y) { return v + 3 * std::fmod(7 * y, 19); });
  std::vector<double> copy = flow;
  std::nth_element(copy.begin(), copy.begin() + n / 2, copy.end());
  double median = copy[n / 2];
  std::sort(flow.begin(), flow.end(), std::greater<>());
  std::adjacent_difference(flow.begin(), flow.end(), gaps.begin());
  std::rotate(gaps.begin(), gaps.begin() + 5, gaps.end());
  std::reverse(gaps.begin() + 1, gaps.end());
  std::partial_sum(gaps.begin(), gaps.end(), cumulative.begin(), [](double s, double g) { return 0.7 * s + std::sin(g / 3); });
  std::fill_n(cumulative.begin(), 2, median);
  flow.erase(std::remove_if(flow.begin(), flow.end(), [&](double v) { return v < median; }), flow.end());
  auto [low, high] = std::minmax_element(x, x + n);
  return std::accumulate(cumulative.rbegin(), cumulative.rend(), *high / *low) + std::reduce(flow.begin(), flow.end()) / 10 +
         std::clamp(x[0], 0.7, 1.3) * std::max({x[1], x[2], x[3]});
}
