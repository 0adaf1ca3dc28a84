// Gram-Schmidt on a vector of vectors, with deep copies, row swaps, moves and references that alias.
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

using Row = std::vector<double>;
using Matrix = std::vector<Row>;

static double dot(const Row &a, const Row &b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

__attribute__((noinline)) static Matrix orthonormalise(Matrix a, double &volume) {
  Matrix q;
  while (!a.empty()) {
    std::swap(a.front(), a.back());
    Row v = std::move(a.back());
    a.pop_back();
    for (const Row &u : q) {
      double overlap = dot(u, v);
      for (std::size_t k = 0; k < v.size(); k++) v[k] -= overlap * u[k];
    }
    double norm = std::sqrt(dot(v, v));
    for (double &e : v) e /= norm;
    volume += std::log(norm);
    q.push_back(std::move(v));
  }
  return q;
}

extern "C" double f(const double *x, long n) {
  Matrix design(4, Row(n / 2, 0.1));
  for (long i = 0; i < n; i++) design[i % 4][i * 5 / 3 % (n / 2)] += x[i];
  for (int i = 0; i < 4; i++) design[i][i] += 4;
  double score = 0;
  for (const Row &u : orthonormalise(design, score)) score += std::pow(dot(u, design[1]), 3) / 50;
  return score;
}
