// Elements hold pointers to shared nodes, gather from them and scatter forces back, sometimes to the same node twice.
#include <math.h>
#include <stddef.h>

struct node { double position[2], force[2]; _Bool fixed; };
struct bar { struct node *end[2]; double stiffness; };

__attribute__((noinline)) static void assemble(const struct bar *b) {
  double d[2], length = 0.01;
  for (int k = 0; k < 2; k++) {
    d[k] = b->end[1]->position[k] - b->end[0]->position[k];
    length += d[k] * d[k];
  }
  for (int k = 0; k < 4; k++) b->end[k / 2]->force[k % 2] += (k < 2 ? 1 : -1) * b->stiffness * d[k % 2] * (1 - 1 / sqrt(length));
}

static struct node *owner(double *force) { return (struct node *)((char *)force - offsetof(struct node, force)); }

double f(const double *x, long n) {
  struct node nodes[6];
  struct bar bars[n];
  for (int i = 0; i < 6; i++) nodes[i] = (struct node){{1.5 * i + x[i], x[i + 6] + i % 2}, {0, 0}, i == 0};
  for (long e = 0; e < n; e++) bars[e] = (struct bar){{nodes + e % 6, nodes + (e * e + e / 6 + 1) % 6}, x[e]};
  for (int it = 0; it < 4; it++) {
    for (long e = 0; e < n; e++) assemble(bars + e);
    for (struct node *p = nodes; p != nodes + 6; p++)
      for (int k = 0; k < 2; k++) {
        if (!p->fixed) p->position[k] += 0.02 * p->force[k];
        p->force[k] *= 0.1;
      }
  }
  return owner(bars[n - 1].end[1]->force)->position[0] + nodes[5].position[1] * nodes[3].position[0];
}
