// An in-place radix-2 FFT over an array of structs, with unsigned bit-reversed indices and doubling strides.
#include <math.h>

typedef struct { double re, im; } Complex;

static Complex times(Complex a, Complex b) { return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

double f(const double *x, long n) {
  Complex z[64] = {{0, 0}};
  unsigned size = 1;
  while (size < n) size <<= 1;
  for (long i = 0; i < n; i++) z[i].re = x[i] - 1;
  for (unsigned i = 1, j = 0; i < size; i++) {
    unsigned bit = size >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j |= bit;
    if (i < j) {
      Complex t = z[i];
      z[i] = z[j];
      z[j] = t;
    }
  }
  for (unsigned half = 1; half < size; half *= 2) {
    Complex root = {cos(M_PI / half), -sin(M_PI / half)};
    for (unsigned start = 0; start < size; start += 2 * half) {
      Complex w = {1, 0};
      for (unsigned k = start; k < start + half; k++, w = times(w, root)) {
        Complex t = times(w, z[k + half]);
        z[k + half] = (Complex){z[k].re - t.re, z[k].im - t.im};
        z[k].re += t.re;
        z[k].im += t.im;
      }
    }
  }
  double flatness = 0;
  for (unsigned k = 0; k <= size / 2; k++) flatness += log1p(z[k].re * z[k].re + z[k].im * z[k].im);
  return flatness;
}
