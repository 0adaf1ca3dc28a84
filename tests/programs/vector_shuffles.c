// Four-wide double vectors with shuffles, broadcasts, variable lane indices and a bit-mask blend.
#include <string.h>

typedef double v4d __attribute__((vector_size(32)));
typedef long long v4l __attribute__((vector_size(32)));

double f(const double *x, long n) {
  v4d spin = {0.2, x[0], -0.4, 0}, total = {0};
  for (long i = 0; i + 4 <= n; i += 3) {
    v4d field;
    memcpy(&field, x + i, sizeof field);
    v4d torque = __builtin_shufflevector(spin, spin, 1, 2, 0, 3) * __builtin_shufflevector(field, field, 2, 0, 1, 3) -
                 __builtin_shufflevector(spin, spin, 2, 0, 1, 3) * __builtin_shufflevector(field, field, 1, 2, 0, 3);
    spin += 0.2 * torque;
    spin[i % 4] *= field[(i + 1) % 4];
    v4l strong = (v4l)(field > 1.2);
    v4d blend = (v4d)((strong & (v4l)(spin / field)) | (~strong & (v4l)(spin * spin)));
    total += blend * __builtin_shufflevector(spin, field, 0, 4, 4, 7);
  }
  return total[0] + total[1] * total[2] - total[3];
}
