// A trajectory of unknown length grows by realloc from a null pointer, then shrinks by realloc.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { size_t used, capacity; double *data; } Series;

__attribute__((noinline)) static void append(Series *s, double value) {
  if (s->used == s->capacity) {
    s->capacity = s->capacity * 3 / 2 + 1;
    double *grown = realloc(s->data, s->capacity * sizeof *grown);
    if (!grown) {
      perror("append");
      exit(EXIT_FAILURE);
    }
    s->data = grown;
  }
  s->data[s->used++] = value;
}

double f(const double *x, long n) {
  Series height = {0};
  double v = 6 * x[0], sum = 0;
  append(&height, x[1]);
  for (long t = 0; height.data[height.used - 1] > 0; t++) {
    v -= 0.04 * (9.81 + 0.1 * x[t % n] * v * sqrt(1 + v * v));
    append(&height, height.data[height.used - 1] + 0.04 * v);
  }
  size_t kept = height.used * 2 / 3;
  double last = height.data[height.used - 1], *head = realloc(height.data, kept * sizeof *head);
  for (size_t i = 1; i < kept; i++) sum += head[i] * head[i - 1];
  free(head);
  return sum / kept + last;
}
