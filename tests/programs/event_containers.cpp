// Values pass through std::priority_queue, std::deque, std::list, std::map and std::shared_ptr.
#include <cmath>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <queue>
#include <utility>

extern "C" double f(const double *x, long n) {
  std::priority_queue<std::pair<double, int>> arrivals;
  for (int i = 0; i < n; i++) arrivals.emplace(-(2 * (i * 7 % n) + x[i]), i);
  auto backlog = std::make_shared<double>(x[0]);
  std::map<int, std::shared_ptr<double>> servers{{0, backlog}, {2, backlog}};
  std::deque<double> window;
  std::list<double> delays;
  for (double clock = 0; !arrivals.empty(); arrivals.pop()) {
    auto [when, job] = arrivals.top();
    auto &load = servers[job % 4];
    if (!load) load = std::make_shared<double>(0);
    *load = *load * std::exp(0.2 * (when + clock)) + x[job];
    clock = -when;
    window.push_front(*load);
    if (window.size() > 3) window.pop_back();
    delays.insert(job % 2 ? delays.begin() : delays.end(), window.front() * window.back());
  }
  double cost = *backlog;
  for (double d : delays) cost = 0.95 * cost + std::sqrt(d);
  return cost;
}
