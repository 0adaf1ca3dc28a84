/* The free energy of all the secondary structures of an RNA strand together, by McCaskill's recursions.
 *
 * Energies are in kcal/mol. The gradient by `pairing`, a cost for each base that is paired, is the probability that
 * the base is paired.
 */
#include <math.h>
#include <stdlib.h>

enum { MIN_HAIRPIN = 3, MAX_INTERIOR = 30, PAIR_TYPES = 6 };
enum { HAIRPIN, INTERIOR, ASYMMETRY, MULTILOOP, BRANCH, LOOP_ENTROPY };

static const double RT = 0.616;

/* By the bases A, C, G and U. Those that cannot pair have -1. */
static const int PAIR_TYPE[4][4] = {{-1, -1, -1, 0}, {-1, -1, 1, -1}, {-1, 2, -1, 3}, {4, -1, 5, -1}};

static double boltzmann(double energy) { return exp(-energy / RT); }

/* The energy between two nested pairs, with `left` and `right` unpaired bases on its two sides. */
static double interior_energy(const double *stacking, const double *loops, int outer, int inner, int left, int right) {
    if (left + right == 0) return stacking[outer * PAIR_TYPES + inner];
    return loops[INTERIOR] + loops[LOOP_ENTROPY] * log(left + right) + loops[ASYMMETRY] * abs(left - right);
}

double rna(int n, const int *bases, const double *stacking, const double *loops, const double *pairing) {
    /* Weights of the span from i to j: closed by a pair; with one branch, which starts at i; with one or more. */
    double *closed = calloc(n * n, sizeof(double)), *single = calloc(n * n, sizeof(double));
    double *branched = calloc(n * n, sizeof(double));
    double branch = boltzmann(loops[BRANCH]), multiloop = boltzmann(loops[MULTILOOP]);

    for (int span = MIN_HAIRPIN + 1; span < n; span++)
        for (int i = 0, j = span; j < n; i++, j++) {
            int outer = PAIR_TYPE[bases[i]][bases[j]];
            if (outer >= 0) {
                double sum = boltzmann(loops[HAIRPIN] + loops[LOOP_ENTROPY] * log((span - 1.0) / MIN_HAIRPIN));
                for (int k = i + 1; k < j && k - i - 1 <= MAX_INTERIOR; k++)
                    for (int l = j - 1; l > k + MIN_HAIRPIN && (k - i - 1) + (j - l - 1) <= MAX_INTERIOR; l--) {
                        int inner = PAIR_TYPE[bases[k]][bases[l]];
                        if (inner < 0) continue;
                        double energy = interior_energy(stacking, loops, outer, inner, k - i - 1, j - l - 1);
                        sum += closed[k * n + l] * boltzmann(energy);
                    }
                for (int k = i + 2; k < j; k++)
                    sum += multiloop * branched[(i + 1) * n + k - 1] * single[k * n + j - 1];
                closed[i * n + j] = sum * boltzmann(pairing[i] + pairing[j]);
            }
            single[i * n + j] = single[i * n + j - 1] + branch * closed[i * n + j];
            double sum = single[i * n + j];
            for (int k = i + 1; k < j; k++) sum += (1 + branched[i * n + k - 1]) * single[k * n + j];
            branched[i * n + j] = sum;
        }

    double *prefix = malloc((n + 1) * sizeof(double)); /* the weight of the first j bases */
    prefix[0] = 1;
    for (int j = 0; j < n; j++) {
        prefix[j + 1] = prefix[j];
        for (int i = 0; i < j - MIN_HAIRPIN; i++) prefix[j + 1] += prefix[i] * closed[i * n + j];
    }
    double free_energy = -RT * log(prefix[n]);
    free(closed);
    free(single);
    free(branched);
    free(prefix);
    return free_energy;
}
