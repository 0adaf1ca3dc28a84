// Particles deposit onto a float grid at indices cast from their positions, and pairs of floats travel by value.
#include <math.h>
#include <string.h>

typedef struct { float position, velocity; } Particle;

__attribute__((noinline)) static Particle push(Particle p, float field) {
  p.velocity += 0.1f * field;
  p.position += 0.2f * p.velocity;
  return p;
}

double f(const double *x, long n) {
  Particle p[20];
  float density[16];
  int m = n / 2;
  double energy = 0;
  for (int i = 0; i < m; i++) p[i] = (Particle){3 + i % 8 + x[2 * i], x[2 * i + 1] - 1};
  for (int step = 0; step < 3; step++) {
    memset(density, 0, sizeof density);
    for (int i = 0; i < m; i++) {
      int cell = (int)(p[i].position + 0.5f);
      float d = p[i].position - cell;
      density[cell - 1] += 0.5f * (0.5f - d) * (0.5f - d);
      density[cell] += 0.75f - d * d;
      density[cell + 1] += 0.5f * (0.5f + d) * (0.5f + d);
    }
    for (int k = 0; k < 16; k++) energy += density[k] * density[k];
    for (int i = 0; i < m; i++) p[i] = push(p[i], cosf(p[i].position) * density[4 + i % 8]);
  }
  return energy;
}
