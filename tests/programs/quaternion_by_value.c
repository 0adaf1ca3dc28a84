// Nested structs are passed and returned by value across noinline calls that modify their own copies.
#include <math.h>

typedef struct { double x, y, z; } Vec;
typedef struct { double w; Vec v; } Quat;

__attribute__((noinline)) static Vec cross(Vec a, Vec b) {
  return (Vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

__attribute__((noinline)) static Quat product(Quat a, Quat b) {
  Vec c = cross(a.v, b.v);
  double w = a.w * b.w - a.v.x * b.v.x - a.v.y * b.v.y - a.v.z * b.v.z;
  a.v.x = a.w * b.v.x + b.w * a.v.x + c.x;
  a.v.y = a.w * b.v.y + b.w * a.v.y + c.y;
  a.v.z = a.w * b.v.z + b.w * a.v.z + c.z;
  a.w = w;
  return a;
}

double f(const double *x, long n) {
  Quat attitude = {1, {0, 0, 0}}, previous = attitude;
  for (long i = 0; i + 2 < n; i += 3) {
    double rate = hypot(x[i], hypot(x[i + 1], x[i + 2])), s = sin(rate / 4) / rate;
    previous = attitude;
    attitude = product(attitude, (Quat){cos(rate / 4), {s * x[i], -s * x[i + 1], s * x[i + 2]}});
  }
  return product(attitude, attitude).v.y + cross(previous.v, attitude.v).z + previous.w;
}
