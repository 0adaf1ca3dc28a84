// A type-blind heap sort exchanges doubles one byte at a time through void pointers.
#include <stddef.h>

static void swap(void *a, void *b, size_t size) {
  for (unsigned char *p = a, *q = b; size--; p++, q++) {
    unsigned char t = *p;
    *p = *q;
    *q = t;
  }
}

static void heap_sort(void *base, size_t count, size_t size, int (*less)(const void *, const void *)) {
  char *v = base;
  for (size_t start = count / 2; count > 1;) {
    if (start) start--;
    else swap(v, v + --count * size, size);
    for (size_t root = start, child; (child = 2 * root + 1) < count; root = child) {
      if (child + 1 < count && less(v + child * size, v + (child + 1) * size)) child++;
      if (!less(v + root * size, v + child * size)) break;
      swap(v + root * size, v + child * size, size);
    }
  }
}

static int smaller(const void *a, const void *b) { return *(const double *)a < *(const double *)b; }

double f(const double *x, long n) {
  double loss[n], shortfall = 0;
  for (long i = 0; i < n; i++) loss[i] = x[i] * x[i] * (1 + i * 5 % 13);
  heap_sort(loss, n, sizeof *loss, smaller);
  for (long i = n / 2; i < n; i++) shortfall += loss[i] * i / n;
  return shortfall;
}
