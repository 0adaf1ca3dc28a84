// Area, wetted length and bending energy of a pitched Bezier aerofoil, with kurbo.
use kurbo::{Affine, BezPath, CubicBez, ParamCurve, ParamCurveArclen, ParamCurveCurvature, ParamCurveDeriv};
use kurbo::{PathSeg, Point, Shape};

fn bending_energy(curve: &CubicBez) -> f64 {
    let samples = 40;
    let velocity = curve.deriv();
    (0..samples)
        .map(|i| (i as f64 + 0.5) / samples as f64)
        .map(|t| curve.curvature(t).powi(2) * velocity.eval(t).to_vec2().hypot() / samples as f64)
        .sum()
}

pub fn f(x: &[f64]) -> f64 {
    let crest = Point::new(0.25 + 0.1 * x[0], 0.12 * x[1]);
    let tail = Point::new(0.9 + 0.2 * x[2], 0.0);
    let mut outline = BezPath::new();
    outline.move_to(Point::ZERO);
    outline.curve_to(Point::new(0.0, 0.06 * x[3]), Point::new(crest.x - 0.12 * x[4], crest.y), crest);
    outline.curve_to(Point::new(crest.x + 0.15 * x[5], crest.y), Point::new(0.8, 0.04 * x[6]), tail);
    outline.curve_to(Point::new(0.5 * x[7], -0.02 * x[8]), Point::new(0.0, -0.12 * x[9]), Point::ZERO);
    outline.close_path();
    outline.apply_affine(Affine::rotate(-0.15 * x[10]) * Affine::scale(x[11]));

    let (mut length, mut bending) = (0.0, 0.0);
    for segment in outline.segments() {
        length += segment.arclen(1e-13);
        if let PathSeg::Cubic(curve) = segment {
            bending += bending_energy(&curve);
        }
    }
    10.0 * outline.area().abs() - length + 0.01 * bending + outline.bounding_box().height()
}
