// A heap-allocated binary tree is built, updated, walked and freed by recursive functions.
#include <math.h>
#include <stdlib.h>

typedef struct Node { struct Node *child[2]; double mass, moment; unsigned key; } Node;

static Node *insert(Node *t, unsigned key, double mass, double position) {
  if (!t) {
    t = calloc(1, sizeof *t);
    t->key = key;
  } else {
    Node **side = &t->child[key > t->key];
    *side = insert(*side, key, mass, position);
  }
  t->mass += mass;
  t->moment += mass * position;
  return t;
}

static double potential(const Node *t, double at) {
  if (!t) return 0;
  double r = hypot(t->moment / t->mass - at, 0.5);
  if (t->mass < 2.5 || !t->child[0] || !t->child[1]) return -t->mass / r;
  return potential(t->child[0], at) + potential(t->child[1], at) - 0.1 / r;
}

static void release(Node *t) {
  if (!t) return;
  release(t->child[0]);
  release(t->child[1]);
  free(t);
}

double f(const double *x, long n) {
  Node *root = NULL;
  for (long i = 0; i + 1 < n; i += 2) root = insert(root, (7 * i + 20) % 41, x[i], i / 8.0 + x[i + 1]);
  double result = potential(root, x[0]) * potential(root->child[1], -x[1]);
  release(root);
  return result;
}
