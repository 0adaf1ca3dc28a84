// Great-circle length of a survey route weighted by distance from ports, with euclid, itertools and ordered-float.
use euclid::{point2, Point2D};
use itertools::Itertools;
use ordered_float::OrderedFloat;

struct Degrees;
type Position = Point2D<f64, Degrees>;

fn haversine_km(a: Position, b: Position) -> f64 {
    let half = (b - a) * 0.5_f64.to_radians();
    let h = half.y.sin().powi(2) + a.y.to_radians().cos() * b.y.to_radians().cos() * half.x.sin().powi(2);
    2.0 * 6371.0 * h.sqrt().atan2((1.0 - h).sqrt())
}

pub fn f(x: &[f64]) -> f64 {
    let ports = [(-5.07, 50.15), (-8.3, 51.85), (-4.49, 48.38), (-5.04, 51.7), (-9.45, 51.68)].map(Position::from);
    let route: Vec<Position> = x
        .iter()
        .tuples()
        .enumerate()
        .map(|(k, (east, north))| point2(-13.0 + 1.2 * k as f64 + east, 47.5 + 2.0 * north))
        .collect();

    let mut total = 0.0;
    for (start, end) in route.into_iter().tuple_windows() {
        let middle = start.lerp(end, 0.5);
        let refuge: f64 = ports
            .iter()
            .map(|&port| OrderedFloat(haversine_km(middle, port)))
            .k_smallest(3)
            .zip([0.6, 0.3, 0.1])
            .map(|(distance, weight)| weight * distance.0)
            .sum();
        let course = end - start;
        let headwind = 1.0 + 0.2 * (course.y.atan2(course.x) - 0.6).cos();
        total += haversine_km(start, end) * headwind * (1.0 + refuge / 500.0);
    }
    total / 100.0
}
