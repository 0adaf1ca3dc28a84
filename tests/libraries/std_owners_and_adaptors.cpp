// Shared pointers, std::function, std::any, the container adaptors, valarray and <random>.
#include <any>
#include <cmath>
#include <deque>
#include <forward_list>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <valarray>
#include <vector>
struct Node : std::enable_shared_from_this<Node> {
  double w;
  std::vector<std::shared_ptr<Node>> kids;
  std::weak_ptr<Node> up;
  virtual ~Node() = default;
  virtual double e() const {
    double s = w;
    for (auto& k : kids) s += k->e() * w;
    if (auto p = up.lock()) s += p->w * w;
    return s;
  }
};
struct Heavy : Node {
  long k = 2;
  double z;
  double e() const override { return Node::e() * k + z; }
};
static const std::vector<double>& coef() {
  static const std::vector<double> c{1, 2, 3};
  return c;
}
extern "C" double f(const double* x, long n) {
  auto root = std::make_shared<Node>();
  root->w = x[0];
  auto cur = root;
  for (long i = 1; i < n; i++) {
    std::shared_ptr<Node> k;
    if (i % 3)
      k = std::make_shared<Node>();
    else {
      auto h = std::make_shared<Heavy>();
      h->z = x[i] * x[1];
      k = h;
    }
    k->w = x[i] * .5;
    k->up = cur;
    cur->kids.push_back(k);
    if (i % 2) cur = k;
  }
  double s = root->e();
  if (auto h = std::dynamic_pointer_cast<Heavy>(root->kids[0]->kids[1])) s += h->z * h->z;
  std::vector<std::function<double(double)>> fs;
  for (long i = 0; i < n; i++) {
    double a = x[i];
    if (i % 2)
      fs.push_back([a](double t) { return std::sin(a * t); });
    else {
      std::vector<double> c(x, x + 3);
      fs.push_back([c, a, x](double t) { return c[1] * t + a * x[2]; });
    }
  }
  auto gs = fs;
  double t = .3;
  for (auto& g : gs) t = g(t);
  s += t;
  std::deque<double> d;
  for (long i = 0; i < 200; i++) {
    d.push_front(x[i % n] * i);
    if (i % 3 == 0) d.pop_back();
  }
  s += std::accumulate(d.begin(), d.end(), 0.) / 1000;
  std::priority_queue<std::pair<double, int>> q;
  for (long i = 0; i < n; i++) q.push({x[i] * x[i], i});
  while (q.size() > 3) {
    s = .9 * s + q.top().first * q.top().second;
    q.pop();
  }
  std::any a = x[3] * x[4], b = std::vector<double>{x[5]};
  std::swap(a, b);
  s += std::any_cast<double>(b) * std::any_cast<std::vector<double>&>(a)[0];
  std::optional<double> o;
  if (x[0] > 0) o = x[6];
  s += o.value_or(1) * coef()[1];
  std::valarray<double> va(x, n);
  s += (std::exp(-va) * va.cshift(2)).sum();
  std::mt19937 g(3);
  std::normal_distribution<double> nd(x[0], x[1]);
  for (int i = 0; i < 9; i++) s += nd(g) * .1;
  std::forward_list<double> fl(x, x + n);
  fl.sort();
  s += fl.front() * fl.front();
  return s;
}
