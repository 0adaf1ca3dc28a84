// Flooded area and compactness of a land parcel, with Boost.Geometry.
#include <boost/geometry.hpp>
#include <boost/geometry/geometries/point_xy.hpp>
#include <cmath>
#include <stdexcept>

namespace bg = boost::geometry;
using Point = bg::model::d2::point_xy<double>;
using Polygon = bg::model::polygon<Point>;

extern "C" double f(const double *x, long n) {
    Polygon parcel;
    for (long i = 0; i < n; ++i) {
        const double bearing = 2 * M_PI * i / n + 0.1;
        bg::append(parcel.outer(), Point(x[i] * std::cos(bearing), x[i] * std::sin(bearing)));
    }
    bg::correct(parcel);

    auto elevation = [](const Point &p) { return p.y() - 0.2 * p.x() + 0.1; };
    Polygon wet;
    const auto &ring = parcel.outer();
    for (std::size_t i = 0; i + 1 < ring.size(); ++i) {
        const double a = elevation(ring[i]), b = elevation(ring[i + 1]);
        if (a < 0) bg::append(wet.outer(), ring[i]);
        if (a * b < 0) {
            Point shore = ring[i + 1];
            bg::subtract_point(shore, ring[i]);
            bg::multiply_value(shore, a / (a - b));
            bg::add_point(shore, ring[i]);
            bg::append(wet.outer(), shore);
        }
    }
    bg::correct(wet);
    if (wet.outer().empty()) throw std::runtime_error("the parcel lies outside the flood plain");

    const double area = bg::area(parcel);
    double perimeter = 0;
    bg::for_each_segment(parcel, [&](const auto &side) {
        Point edge = side.second;
        bg::subtract_point(edge, side.first);
        perimeter += std::sqrt(bg::dot_product(edge, edge));
    });
    const double compactness = 4 * M_PI * area / (perimeter * perimeter);
    return bg::area(wet) / area - compactness;
}
