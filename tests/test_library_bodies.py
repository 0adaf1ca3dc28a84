"""Our bodies for `qsort` and for libstdc++'s trees and lists, against the libraries' own, under random operations."""

import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz
from ribozyme.frontend.clang import Clang

PRELUDE = """
#include <cstdlib>
#include <iterator>
#include <list>
#include <map>
#include <set>

struct Dice {
  unsigned long state;
  int operator()(int sides) { return ((state = state * 6364136223846793005 + 1442695040888963407) >> 33) % sides; }
};

// Depends on every node's colour and depth, so the tree must be the very one that the library would have built.
template <class Tree> double shape(const Tree &tree) {
  unsigned hash = 0;
  for (auto at = tree.begin(); at != tree.end(); ++at)
    for (auto *node = at._M_node; node != tree.end()._M_node; node = node->_M_parent)
      hash = hash * 31 + 1 + node->_M_color;
  return 1 + hash % 1000 / 1000.0;
}
"""
BODIES = {
    "map": """
        std::map<int, double> map;
        for (int i = 0; i < 3000; i++) {
          int key = dice(200), growing = i / 500 % 2 ? 1 : 7;
          if (dice(8) < growing) map[key] = 0.5 * map[key] + x[dice(n)] * x[dice(n)];
          else if (auto at = map.lower_bound(key); at != map.end()) sum += at->second, map.erase(at);
          else if (!map.empty()) map.erase(std::prev(at));
          if (i % 25 == 0 && !map.empty()) sum += shape(map) * map.begin()->second * map.rbegin()->second;
        }
        for (auto at = map.rbegin(); at != map.rend(); ++at) sum = 0.99 * sum + at->second;""",
    "set and multimap": """
        std::set<double> set;
        std::multimap<int, double> many;
        for (int i = 0; i < 400; i++) {
          set.insert(x[i % n] + 2 * dice(60));
          if (dice(2)) set.erase(std::next(set.begin(), dice(set.size())));
          if (dice(6)) many.emplace(dice(9), x[dice(n)] * x[dice(n)]);
          else many.erase(dice(20));
        }
        auto copy = many;
        copy.insert(many.extract(many.begin()));
        for (double v : set) sum = 0.9 * sum + v * v / 100;
        for (auto &[key, v] : copy) sum = 0.9 * sum + key * v;
        sum *= shape(set) * shape(copy);""",
    "list": """
        std::list<double> a, b;
        for (int i = 0; i < 600; i++) {
          auto at = std::next(a.begin(), dice(a.size() + 1));
          switch (dice(9)) {
            case 0: if (at != a.end()) a.erase(at); break;
            case 1: a.swap(b); break;
            case 2: a.reverse(); break;
            case 3: a.splice(at, b, std::next(b.begin(), dice(b.size() + 1)), b.end()); break;
            case 4: if (at != a.end()) a.splice(a.begin(), a, at); break;
            case 5: if (dice(9) == 0) a.sort(); break;
            default: a.insert(at, x[dice(n)] + 2 * i);
          }
          if (!a.empty()) sum += a.front() * a.back() / 1e4;
        }
        for (double v : a) sum = 0.9 * sum + v;""",
    "qsort and bsearch": """
        struct Item { int key; double weight; const double *source; } items[70];
        auto by_key = [](const void *p, const void *q) { return ((Item *)p)->key - ((Item *)q)->key; };
        auto by_size = [](const void *p, const void *q, void *sign) {
          return *(int *)sign * ((*(double *)p > *(double *)q) - (*(double *)p < *(double *)q));
        };
        for (int count = 0; count < 70; count += 1 + count / 8) {
          for (int i = 0; i < count; i++) items[i] = {dice(12), x[dice(n)] * x[dice(n)], x + dice(n)};
          qsort(items, count, sizeof(Item), by_key);
          for (int i = 0; i < count; i++) sum = 0.99 * sum + items[i].weight * *items[i].source * i;
          Item wanted{dice(14)};
          if (auto *found = (Item *)bsearch(&wanted, items, count, sizeof(Item), by_key)) sum += found->weight;
        }
        double v[n];
        int sign = -1;
        for (int i = 0; i < n; i++) v[i] = x[i];
        qsort_r(v, n, sizeof(double), by_size, &sign);
        for (int i = 0; i < n; i++) sum += v[i] * v[i] * i;""",
}


@pytest.mark.parametrize("name", BODIES)
def test_random_operations(name, tmp_path):
    if Clang(None, []).headers("c++"):
        pytest.skip("needs libstdc++'s headers")
    source = tmp_path / "f.cpp"
    source.write_text(f"""
        #include <features.h>
        #undef __USE_EXTERN_INLINES  // or glibc's header would give `bsearch` a body
        {PRELUDE}
        extern "C" double f(const double *x, long n) {{
          Dice dice{{(unsigned long)n}};
          double sum = 0;
          {BODIES[name]}
          return sum;
        }}""")
    random = np.random.default_rng(3)
    assert_derivatives(rz.load(source).f, native(source), [random.uniform(0.5, 1.5, size) for size in (5, 8, 13)])
