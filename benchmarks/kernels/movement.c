/* The twin of movement.rs: the log-likelihood of an animal's n steps under a hidden Markov model of its behaviour. */
#include <math.h>
#include <stdlib.h>

static const double TAU = 6.28318530717958647692;

/* In each behaviour the lengths of steps are Weibull, and the turns between them are wrapped Cauchy. */
struct behaviour {
    double shape, scale, mean_turn, concentration;
};

static double density(const struct behaviour *b, double step, double turn) {
    double power = pow(step / b->scale, b->shape), rho = b->concentration;
    double of_step = b->shape / step * power * exp(-power);
    double of_turn = (1 - rho * rho) / (TAU * (1 + rho * rho - 2 * rho * cos(turn - b->mean_turn)));
    return of_step * of_turn;
}

static void softmax(int n, const double *logits, double *weights) {
    double total = 0;
    for (int i = 0; i < n; i++) total += weights[i] = exp(logits[i]);
    for (int i = 0; i < n; i++) weights[i] /= total;
}

double movement(int states, int n, const double *emissions, const double *logits, const double *steps,
                const double *turns) {
    struct behaviour *behaviours = malloc(states * sizeof(struct behaviour));
    double *switches = malloc(states * states * sizeof(double));
    double *belief = malloc(states * sizeof(double)), *joint = malloc(states * sizeof(double));
    for (int s = 0; s < states; s++) {
        const double *e = emissions + 4 * s;
        behaviours[s] = (struct behaviour){e[0], e[1], e[2], e[3]};
        softmax(states, logits + s * states, switches + s * states);
        belief[s] = 1.0 / states;
    }

    double total = 0;
    for (int t = 0; t < n; t++) {
        for (int to = 0; to < states; to++) {
            double prior = 0;
            for (int from = 0; from < states; from++) prior += belief[from] * switches[from * states + to];
            joint[to] = prior * density(&behaviours[to], steps[t], turns[t]);
        }
        double evidence = 0;
        for (int s = 0; s < states; s++) evidence += joint[s];
        for (int s = 0; s < states; s++) belief[s] = joint[s] / evidence;
        total += log(evidence);
    }
    free(behaviours);
    free(switches);
    free(belief);
    free(joint);
    return total;
}
