// A linked list grows, loses nodes through a pointer to a pointer, and is reversed in place.
#include <math.h>
#include <stdlib.h>

struct cohort { int age; double biomass; struct cohort *next; };

double f(const double *x, long n) {
  struct cohort *head = NULL;
  double harvest = 0;
  for (long year = 0; year < n; year++) {
    struct cohort *born = malloc(sizeof *born);
    *born = (struct cohort){0, x[year] * (head ? sqrt(head->biomass) : 1), head};
    head = born;
    for (struct cohort **link = &head; *link;) {
      struct cohort *c = *link;
      c->biomass *= exp(0.3 * (x[year] - c->biomass));
      if (++c->age > 4 || (c->age == 2 && x[year] > 1.25)) {
        harvest += c->biomass;
        *link = c->next;
        free(c);
      } else
        link = &c->next;
    }
  }
  struct cohort *reversed = NULL;
  while (head) {
    struct cohort *next = head->next;
    head->next = reversed;
    reversed = head;
    head = next;
  }
  for (struct cohort *c = reversed, *next; c; c = next) {
    harvest = 0.9 * harvest + c->biomass * c->age;
    next = c->next;
    free(c);
  }
  return harvest;
}
