// The log-likelihood of aligned DNA sequences on a tree, by Felsenstein's pruning, under the F84 substitution model.
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

namespace {

using PerBase = std::array<double, 4>; // A, C, G, T: so the purines are even, and the pyrimidines odd
using Transitions = std::array<PerBase, 4>;

double dot(const PerBase &a, const PerBase &b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

struct Model {
    PerBase frequencies;
    double kappa;

    Transitions after(double time) const {
        double no_general = std::exp(-time), no_transition = std::exp(-kappa * time);
        Transitions p;
        for (int from = 0; from < 4; from++)
            for (int to = 0; to < 4; to++) {
                p[from][to] = (1 - no_general) * frequencies[to];
                if (from % 2 == to % 2) {
                    double share = frequencies[to] / (frequencies[to] + frequencies[(to + 2) % 4]);
                    p[from][to] += no_general * (1 - no_transition) * share;
                }
                if (from == to) p[from][to] += no_general * no_transition;
            }
        return p;
    }
};

// The leaves are the first nodes, and the root is the last.
struct Tree {
    int taxa, sites;
    const int *children, *sequences;
    const double *branch_lengths;

    // At each site, the probability of the leaves below a node, given its base.
    std::vector<PerBase> partials(int node, const Model &model) const {
        if (node < taxa) {
            std::vector<PerBase> seen(sites);
            for (int site = 0; site < sites; site++) seen[site][sequences[node * sites + site]] = 1;
            return seen;
        }
        std::vector<PerBase> product(sites, {1, 1, 1, 1});
        for (int side = 0; side < 2; side++) {
            int child = children[2 * (node - taxa) + side];
            const Transitions p = model.after(branch_lengths[child]);
            const std::vector<PerBase> below = partials(child, model);
            for (int site = 0; site < sites; site++)
                for (int base = 0; base < 4; base++) product[site][base] *= dot(p[base], below[site]);
        }
        return product;
    }
};

} // namespace

// substitution is four base weights and then kappa, children is [taxa - 1][2] and sequences is [taxa][sites].
extern "C" double phylogeny(int taxa, int sites, const double *branch_lengths, const double *substitution,
                            const int *children, const int *sequences) {
    double weight = std::accumulate(substitution, substitution + 4, 0.0);
    Model model{{}, substitution[4]};
    for (int base = 0; base < 4; base++) model.frequencies[base] = substitution[base] / weight;

    const Tree tree{taxa, sites, children, sequences, branch_lengths};
    double total = 0;
    for (const PerBase &root : tree.partials(2 * taxa - 2, model)) total += std::log(dot(model.frequencies, root));
    return total;
}
