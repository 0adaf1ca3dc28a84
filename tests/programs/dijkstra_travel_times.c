// Shortest paths start from infinite distances, then follow predecessor indices back to the source.
#include <math.h>
#include <stdbool.h>

double f(const double *x, long n) {
  static const int hop[] = {1, 5};
  double arrival[n], total = 0;
  int previous[n];
  bool settled[n];
  for (int i = 0; i < n; i++) arrival[i] = INFINITY, previous[i] = -1, settled[i] = false;
  arrival[0] = 0;
  for (;;) {
    int u = -1;
    for (int i = 0; i < n; i++)
      if (!settled[i] && (u < 0 || arrival[i] < arrival[u])) u = i;
    if (u < 0) break;
    settled[u] = true;
    for (int k = 0; k < 2; k++) {
      int v = (u + hop[k]) % n;
      double t = arrival[u] + (2 + k) / (x[u] + x[v]);
      if (t < arrival[v]) arrival[v] = t, previous[v] = u;
    }
  }
  for (int v = n - 1; v > 0; v = previous[v]) total += sqrt(arrival[v]) * x[previous[v]];
  return total;
}
