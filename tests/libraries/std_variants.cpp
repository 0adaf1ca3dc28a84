// Variants of six types are sorted and visited, beside virtual bases and global containers.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <map>
#include <memory_resource>
#include <mutex>
#include <string>
#include <tuple>
#include <variant>
#include <vector>
using V = std::variant<int, double, std::vector<double>, std::array<char, 3>, std::complex<double>, const double*>;
struct A {
  virtual ~A() = default;
  double a;
  virtual double v() const { return a; }
};
struct B : virtual A {
  double b;
  double v() const override { return a * b; }
};
struct C : virtual A {
  long c = 2;
};
struct E : B, C {
  double m(double t) { return t * b * c; }
};
static std::map<std::string, double> K{{"a", 2}, {"b", 3}};
static std::vector<double> scratch;
std::mutex mu;
std::atomic<long> calls;
extern "C" double f(const double* x, long n) {
  std::lock_guard<std::mutex> g(mu);
  calls++;
  auto t0 = std::chrono::steady_clock::now();
  std::vector<V> v;
  for (long i = 0; i < n; i++) switch (i % 6) {
      case 0:
        v.push_back(int(i * 100000000));
        break;
      case 1:
        v.push_back(x[i] * x[i]);
        break;
      case 2:
        v.push_back(std::vector<double>{x[i], x[0]});
        break;
      case 3:
        v.push_back(std::array<char, 3>{1, 2, 3});
        break;
      case 4:
        v.push_back(std::complex<double>(x[i], x[1]));
        break;
      default:
        v.push_back(x + i);
    }
  std::reverse(v.begin(), v.end());
  v.insert(v.begin() + 2, v[7]);
  v.erase(v.begin());
  std::stable_sort(v.begin(), v.end(), [](auto& a, auto& b) { return a.index() % 3 < b.index() % 3; });
  double s = 0;
  for (auto e : v)
    s = .9 * s + x[2] * std::visit(
                            [](auto&& q) -> double {
                              using T = std::decay_t<decltype(q)>;
                              if constexpr (std::is_same_v<T, int>)
                                return q * 1e-9;
                              else if constexpr (std::is_same_v<T, double>)
                                return q;
                              else if constexpr (std::is_same_v<T, std::complex<double>>)
                                return std::abs(q);
                              else if constexpr (std::is_pointer_v<T>)
                                return *q;
                              else
                                return q[0] * q[1];
                            },
                            e);
  E e;
  e.a = x[3];
  e.b = x[4];
  C* volatile c = &e;
  double (E::* volatile pm)(double) = &E::m;
  s += c->v() + (dynamic_cast<E*>(c)->*pm)(x[5]);
  scratch.assign(x, x + n);
  scratch[1] *= K["a"] * scratch[2];
  s += scratch[1] * K.at("b");
  if (std::chrono::steady_clock::now() < t0) printf("%g", s);
  return s;
}
