// Float vectors cross a noinline call, are shuffled in halves and are converted to double vectors.
typedef float v4f __attribute__((vector_size(16)));
typedef double v2d __attribute__((vector_size(16)));

__attribute__((noinline)) static v4f biquad(v4f input, v4f state[2], float gain) {
  const v4f feedback = {0.3f, -0.2f, 0.5f, 0.1f};
  v4f output = gain * input + state[0];
  state[0] = state[1] + feedback * output;
  state[1] = 0.25f * input - 0.2f * output;
  return output;
}

double f(const double *x, long n) {
  v4f state[2] = {{0}}, pipe = {0};
  v2d power = {0, 0};
  for (long i = 1; i < n; i++) {
    v4f sample = {x[i], 0, 0, 0};
    pipe = biquad(__builtin_shufflevector(sample, pipe, 0, 4, 5, 6), state, 0.5 * x[0]);
    v2d low = __builtin_convertvector(__builtin_shufflevector(pipe, pipe, 0, 1), v2d);
    v2d high = __builtin_convertvector(__builtin_shufflevector(pipe, pipe, 3, 2), v2d);
    power += low * low + high;
  }
  return power[0] + power[1];
}
