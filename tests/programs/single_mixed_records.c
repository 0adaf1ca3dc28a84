// Records mixing float, double, integers and pointers are passed in registers, assigned and swapped whole.
#include <math.h>

typedef struct { float charge; int kind; } Tag;
typedef struct { char name[3]; short id; Tag tag; double radius; const double *position; float shell[3]; } Atom;

__attribute__((noinline)) static Tag screen(Tag t, float length) {
  t.charge *= expf(-length / (1 + t.kind));
  t.kind ^= 1;
  return t;
}

__attribute__((noinline)) static void exchange(Atom *a, Atom *b) {
  Atom t = *a;
  *a = *b;
  *b = t;
}

double f(const double *x, long n) {
  Atom atoms[13];
  int m = n / 3;
  for (int i = 0; i < m; i++)
    atoms[i] = (Atom){"Na", i, {x[3 * i], i % 3}, x[3 * i + 1], x + 3 * i + 2, {1, x[i], x[i] * x[i + 1]}};
  double energy = 0;
  for (int i = 0; i < m; i++) {
    exchange(atoms + i, atoms + (2 * i + 1) % m);
    atoms[i].tag = screen(atoms[i].tag, atoms[i].radius);
    energy += atoms[i].tag.charge * *atoms[i].position * (1 + atoms[i].tag.kind) + atoms[i].shell[atoms[i].id % 3];
  }
  return energy;
}
