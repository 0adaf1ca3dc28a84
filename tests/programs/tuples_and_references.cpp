// Pairs, tuples, optionals, returned references, pointers to members and fold expressions.
#include <array>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

struct Population {
  double susceptible, infected, recovered;
  double alive() const { return susceptible + infected + recovered; }
  double prevalence() const { return infected / alive(); }
};

template <class... T> static double norm(T... v) { return std::sqrt((... + (v * v))); }

__attribute__((noinline)) static std::tuple<double, int, double> rates(const Population &p, double contact, int day) {
  return {0.4 * contact * p.susceptible * p.prevalence(), day % 3, 0.1 * p.infected};
}

__attribute__((noinline)) static std::optional<double> vaccination(double supply) {
  if (supply < 1.2) return std::nullopt;
  return 0.05 * supply * supply;
}

__attribute__((noinline)) static double &larger(double &a, double &b) { return a > b ? a : b; }

extern "C" double f(const double *x, long n) {
  static constexpr std::array compartments{&Population::susceptible, &Population::infected, &Population::recovered};
  std::pair<Population, Population> towns{{9 * x[0], x[1], 0}, {4 * x[2], 0.1, x[3]}};
  auto &[here, there] = towns;
  for (int day = 4; day < n; day++) {
    auto [infections, which, recoveries] = rates(here, x[day], day);
    std::tie(here.susceptible, here.infected) = std::make_pair(here.susceptible - infections, here.infected + infections - recoveries);
    here.recovered += recoveries + vaccination(x[day]).value_or(0);
    there.*compartments[which] += 0.02 * here.*compartments[which];
    std::swap(here, there);
  }
  larger(here.recovered, there.recovered) *= x[4];
  double (Population::*report)() const = x[5] > 1 ? &Population::alive : &Population::prevalence;
  return (here.*report)() + norm(here.recovered, there.recovered, there.infected);
}
