// A std::vector grows by push_back of its own elements, and is copied, inserted into, erased from, resized and swapped.
#include <cmath>
#include <vector>

__attribute__((noinline)) static std::vector<double> subdivide(std::vector<double> coarse, double tension) {
  coarse.push_back(coarse.front());
  std::vector<double> fine;
  for (std::size_t i = 0; i + 1 < coarse.size(); i++) {
    fine.push_back((1 - tension) * coarse[i] + tension * coarse[i + 1]);
    fine.emplace_back(std::sqrt(coarse[i] * coarse.at(i + 1)));
  }
  return fine;
}

extern "C" double f(const double *x, long n) {
  std::vector<double> coast(x, x + n), saved;
  for (int level = 0; level < 3; level++) {
    saved = coast;
    coast = subdivide(coast, 0.25 * x[level]);
    coast.erase(coast.begin() + 1, coast.begin() + 4);
    coast.insert(coast.begin() + 2, 2, saved.back() * saved[1]);
    coast.insert(coast.end() - 1, saved.begin(), saved.begin() + 3);
  }
  saved.resize(coast.size(), x[3]);
  saved.swap(coast);
  saved.shrink_to_fit();
  double length = 0;
  for (std::size_t i = 0; i < coast.size(); i++) length += std::hypot(saved[i], coast[i]);
  return length;
}
