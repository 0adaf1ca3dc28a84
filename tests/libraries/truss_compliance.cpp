// Compliance of a Warren truss held as a graph, with Boost.Graph and uBLAS LU.
#include <boost/graph/adjacency_list.hpp>
#include <boost/numeric/ublas/lu.hpp>
#include <boost/numeric/ublas/matrix.hpp>
#include <boost/numeric/ublas/vector.hpp>
#include <cmath>
#include <stdexcept>

namespace ublas = boost::numeric::ublas;

namespace {
struct Joint { double x, y; };
struct Bar { double area; };
using Truss = boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, Joint, Bar>;
}

extern "C" double f(const double *x, long) {
    const int joints = 7;
    Truss truss;
    for (int j = 0; j < joints; ++j) add_vertex(Joint{1.0 * j, j % 2 ? 1 + x[11] : 0.0}, truss);
    int member = 0;
    for (int reach : {1, 2})
        for (int j = 0; j + reach < joints; ++j) add_edge(j, j + reach, Bar{x[member++]}, truss);

    ublas::matrix<double> K = ublas::zero_matrix<double>(2 * joints, 2 * joints);
    ublas::vector<double> load = ublas::zero_vector<double>(2 * joints);
    for (auto e : boost::make_iterator_range(edges(truss))) {
        const auto a = source(e, truss), b = target(e, truss);
        const double dx = truss[b].x - truss[a].x, dy = truss[b].y - truss[a].y, length = std::hypot(dx, dy);
        ublas::vector<double> strain = ublas::zero_vector<double>(2 * joints);
        strain(2 * b) = dx / length;
        strain(2 * b + 1) = dy / length;
        strain(2 * a) = -strain(2 * b);
        strain(2 * a + 1) = -strain(2 * b + 1);
        K += truss[e].area / length * ublas::outer_prod(strain, strain);
        for (auto end : {a, b}) load(2 * end + 1) -= 0.02 * truss[e].area * length;
    }
    load(5) -= 1;
    for (int fixed : {0, 1, 2 * joints - 1}) {
        row(K, fixed) = ublas::unit_vector<double>(2 * joints, fixed);
        load(fixed) = 0;
    }
    ublas::permutation_matrix<> pivots(K.size1());
    if (ublas::lu_factorize(K, pivots) != 0) throw std::runtime_error("the truss is a mechanism");
    ublas::vector<double> displacement = load;
    ublas::lu_substitute(K, pivots, displacement);
    return ublas::inner_prod(load, displacement);
}
