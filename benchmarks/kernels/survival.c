/* The twin of survival.rs: the negative log partial likelihood of Cox's model, for n patients with p covariates. */
#include <math.h>
#include <stdlib.h>

struct patient {
    int day, died;
    double score;
};

/* The deaths of one day. */
struct deaths {
    int count;
    double hazard;
};

/* Their order is unknown, so each in turn takes an equal share of their hazard out of the set at risk. */
static double log_denominator(struct deaths deaths, double at_risk) {
    double sum = 0;
    for (int k = 0; k < deaths.count; k++) sum += log(at_risk - deaths.hazard * k / deaths.count);
    return sum;
}

static double dot(int n, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

double survival(int n, int p, const double *coefficients, const double *covariates, const int *days, const int *died,
                double ridge) {
    struct patient *patients = malloc(n * sizeof(struct patient));
    for (int i = 0; i < n; i++)
        patients[i] = (struct patient){days[i], died[i] != 0, dot(p, covariates + i * p, coefficients)};

    double at_risk = 0, total = 0;
    for (int first = 0, end; first < n; first = end) {
        end = first + 1;
        while (end < n && patients[end].day == patients[first].day) end++;
        struct deaths deaths = {0, 0};
        for (int i = first; i < end; i++) {
            double hazard = exp(patients[i].score);
            at_risk += hazard;
            if (patients[i].died) {
                deaths.count++;
                deaths.hazard += hazard;
                total -= patients[i].score;
            }
        }
        total += log_denominator(deaths, at_risk);
    }
    free(patients);
    return total + ridge / 2 * dot(p, coefficients, coefficients);
}
