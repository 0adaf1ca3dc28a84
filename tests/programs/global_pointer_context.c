// A callback finds its data through global pointers that are aimed at the input, the stack and a global in turn.
#include <math.h>
#include <stddef.h>

static const double *cash_flows;
static long periods;
static double par_bond[4] = {1, 1, 1, 2};
static double price;

__attribute__((noinline)) static double present_value(double rate) {
  double pv = -price;
  for (long t = 0; t < periods; t++) pv += cash_flows[t] * exp(-rate * (t + 1));
  return pv;
}

__attribute__((noinline)) static double newton(double (*g)(double), double r) {
  for (int it = 0; it < 40; it++) r -= g(r) * 0.02 / (g(r + 0.01) - g(r - 0.01));
  return r;
}

double f(const double *x, long n) {
  double taxed[6];
  price = 3 * x[0];
  cash_flows = x + 1;
  periods = n - 1;
  double gross = newton(present_value, 0.05);
  for (int t = 0; t < 6; t++) taxed[t] = cash_flows[t] * (1 - 0.2 * x[n - 1]) + gross;
  cash_flows = taxed;
  periods = 6;
  double net = newton(present_value, 0.05);
  cash_flows = par_bond;
  periods = 4;
  double result = net * present_value(gross);
  cash_flows = NULL;
  return result;
}
