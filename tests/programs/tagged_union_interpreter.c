// A stack machine runs instructions whose union holds a double, an index or a pointer.
#include <math.h>

enum op { CONSTANT, INPUT, STORE, ADD, MULTIPLY, SINE, DUPLICATE, HALT };
struct instruction { enum op op; union { double value; long index; double *target; }; };

__attribute__((noinline)) static double run(const struct instruction *pc, const double *x) {
  double stack[8], *top = stack;
  for (;; pc++) switch (pc->op) {
    case CONSTANT: *top++ = pc->value; break;
    case INPUT: *top++ = x[pc->index]; break;
    case STORE: *pc->target = *--top; break;
    case ADD: top--, top[-1] += *top; break;
    case MULTIPLY: top--, top[-1] *= *top; break;
    case SINE: top[-1] = sin(top[-1]); break;
    case DUPLICATE: *top = top[-1], top++; break;
    case HALT: return top[-1];
    default: __builtin_unreachable();
  }
}

double f(const double *x, long n) {
  double memory = x[0], sum = 0;
  for (long i = 1; i < n; i++) {
    struct instruction code[] = {{INPUT, {.index = i}}, {CONSTANT, {.value = memory}}, {ADD}, {SINE}, {DUPLICATE},
                                 {STORE, {.target = &memory}}, {INPUT, {.index = i - 1}}, {MULTIPLY}, {HALT}};
    if (i % 3 == 0) code[6] = (struct instruction){CONSTANT, {.value = x[i] * x[i]}};
    sum += run(code, x);
  }
  return sum;
}
