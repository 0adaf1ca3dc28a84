// A sparse matrix shares one allocation with its indices, which are short, unsigned, size_t and signed char.
#include <math.h>
#include <stdlib.h>

double f(const double *x, long n) {
  static const signed char offset[] = {-3, -1, 0, 2};
  size_t room = 4 * n;
  double *value = malloc(room * sizeof(double) + (n + 1) * sizeof(unsigned) + room * sizeof(short));
  unsigned *start = (unsigned *)(value + room), used = 0;
  short *column = (short *)(start + n + 1);
  for (int i = 0; i < n; i++) {
    start[i] = used;
    for (unsigned char k = 0; k < sizeof offset; k++) {
      short j = i + offset[k];
      if ((unsigned short)j >= n) continue;
      column[used] = j;
      value[used++] = x[i] / (1 + x[j] + k);
    }
  }
  start[n] = used;
  double rank[2][n], norm = 0;
  for (size_t i = n - 1; i != (size_t)-1; i--) rank[0][i] = 1;
  for (unsigned it = 0; it < 5; it++) {
    double *from = rank[it & 1], *to = rank[~it & 1];
    for (long i = 0; i < n; i++) to[i] = 0;
    for (size_t i = 0; i < (size_t)n; i++)
      for (unsigned k = start[i]; k != start[i + 1]; k++) to[column[k]] += value[k] * from[i];
  }
  for (short i = 0; i < n; i++) norm = hypot(norm, rank[1][i]);
  free(value);
  return norm;
}
