// Strings beside active values and as the keys of maps, with string streams.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>
struct Species {
  std::string name;
  double mass;
  std::vector<double> rates;
};
extern "C" double f(const double* x, long n) {
  std::vector<Species> v;
  std::unordered_map<std::string, double> table;
  std::map<std::string, int> ids;
  for (long i = 0; i < n; i++) {
    std::ostringstream os;
    os << "species number " << i * i * i;
    std::string nm = i % 2 ? os.str() : "s" + std::to_string(i);
    v.push_back({nm, x[i] * x[0], {x[i], std::sin(x[i])}});
    table[nm] += x[i] * x[i];
    ids[nm] = i;
  }
  std::sort(v.begin(), v.end(), [](auto& a, auto& b) { return a.name < b.name; });
  double s = 0;
  for (auto& sp : v) {
    sp.name += "!";
    sp.name.pop_back();
    s = .9 * s + sp.mass * table.at(sp.name) * sp.rates[ids[sp.name] % 2] * sp.name.size();
  }
  if (n > 100) std::cout << std::setprecision(3) << s << " " << v[0].name << std::endl;
  return s;
}
