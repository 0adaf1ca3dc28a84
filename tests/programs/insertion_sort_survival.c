// Insertion sort moves records of a double, an int and a double; the result is a Cox partial likelihood.
#include <math.h>

struct patient { double time; int died; double risk; };

double f(const double *x, long n) {
  struct patient p[20];
  int m = 0;
  for (const double *row = x; row + 1 < x + n; row += 2, m++) {
    struct patient next = {row[0] * (1 + m % 4), m % 3 != 0, exp(row[1] * x[0])};
    int j = m;
    for (; j > 0 && p[j - 1].time > next.time; j--) p[j] = p[j - 1];
    p[j] = next;
  }
  double at_risk = 0, likelihood = 0;
  while (m--) {
    at_risk += p[m].risk;
    if (p[m].died) likelihood += log(p[m].risk / at_risk) - 0.1 * p[m].time * m;
  }
  return likelihood;
}
