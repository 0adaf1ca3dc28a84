// Cells that hold a double, two floats or a pointer are sorted, shifted and returned by untyped copies.
#include <math.h>
#include <string.h>

typedef union { double wide; float narrow[2]; const double *source; } Payload;
typedef struct { int kind; Payload is; } Cell;

static Payload relay(Payload p, int depth) { return depth % 2 ? relay(relay(p, depth - 1), depth / 2) : p; }

static double read(const Cell *c) {
  if (c->kind == 1) return c->is.narrow[0] * c->is.narrow[1];
  return c->kind ? *c->is.source : c->is.wide;
}

double f(const double *x, long n) {
  Cell cells[n];
  double sum = 0;
  for (long i = 0; i < n; i++) {
    Payload p;
    if (i % 3 == 0) p.wide = sin(x[i]);
    else if (i % 3 == 1) p.narrow[0] = x[i], p.narrow[1] = x[i - 1] * x[i];
    else p.source = x + i;
    cells[i] = (Cell){i % 3, relay(p, i % 8)};
  }
  for (long pass = 0; pass < 4; pass++) {
    Cell first = cells[pass];
    memmove(cells + pass, cells + pass + 1, (n - pass - 1) * sizeof *cells);
    cells[n - 1] = first;
    for (long i = 0; i < n; i++) sum += read(cells + i) * x[(i + pass) % n] / n;
  }
  return sum;
}
