// Structs with flexible array members come from a bump allocator that aligns addresses as integers and is reset.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct { unsigned length : 12, smoothed : 1; double gain; double sample[]; } Spectrum;

static Spectrum *new_spectrum(char **cursor, unsigned length, double gain) {
  Spectrum *s = (Spectrum *)(((uintptr_t)*cursor + 31) & ~(uintptr_t)31);
  *cursor = (char *)(s->sample + length);
  s->length = length;
  s->smoothed = 0;
  s->gain = gain;
  return s;
}

double f(const double *x, long n) {
  char *arena = malloc(4096);
  double total = 0;
  for (int pass = 0; pass < 3; pass++) {
    char *cursor = arena + 40 * pass;
    Spectrum *s = new_spectrum(&cursor, n - pass, x[pass]);
    for (int i = 0; i < s->length; i++) s->sample[i] = x[i + pass];
    while (s->length > 1) {
      Spectrum *coarse = new_spectrum(&cursor, s->length / 2, sqrt(s->gain));
      coarse->smoothed = !s->smoothed;
      for (int i = 0; i < coarse->length; i++) coarse->sample[i] = s->gain * hypot(s->sample[2 * i], s->sample[2 * i + 1]) / 2;
      s = coarse;
    }
    total += s->smoothed ? s->sample[0] : s->sample[0] * s->gain;
  }
  free(arena);
  return total;
}
