// RMS spot radius of a two-element lens by exact ray tracing, with euclid and arrayvec.
use arrayvec::ArrayVec;
use euclid::default::{Point2D, Point3D, Rotation3D, Vector2D, Vector3D};
use euclid::{point3, vec3, Angle};

struct Ray {
    origin: Point3D<f64>,
    direction: Vector3D<f64>,
    index: f64,
}

struct Surface {
    vertex: f64,
    radius: f64,
    index_after: f64,
}

impl Surface {
    fn refract(&self, ray: Ray) -> Option<Ray> {
        let centre = point3(0.0, 0.0, self.vertex + self.radius);
        let offset = ray.origin - centre;
        let b = offset.dot(ray.direction);
        let discriminant = b * b - offset.square_length() + self.radius * self.radius;
        let reach = (discriminant > 0.0).then(|| -b - discriminant.sqrt().copysign(self.radius))?;
        let origin = ray.origin + ray.direction * reach;
        let normal = (centre - origin) / self.radius;
        let (eta, cosine) = (ray.index / self.index_after, normal.dot(ray.direction));
        let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
        let direction = (k > 0.0).then(|| ray.direction * eta + normal * (k.sqrt() - eta * cosine))?;
        Some(Ray { origin, direction: direction.normalize(), index: self.index_after })
    }
}

pub fn f(x: &[f64]) -> f64 {
    let prescription = [(60.0, 1.4 + 0.1 * x[8]), (-80.0, 1.0), (-120.0, 1.5 + 0.1 * x[9]), (-300.0, 1.0)];
    let mut lens = ArrayVec::<Surface, 4>::new();
    let mut z = 0.0;
    for (i, (radius, index)) in prescription.into_iter().enumerate() {
        lens.push(Surface { vertex: z, radius: radius * x[i], index_after: index });
        z += 5.0 * x[4 + i];
    }
    let direction = Rotation3D::around_x(Angle::degrees(4.0 * x[10])).transform_vector3d(vec3(0.0, 0.0, 1.0));
    let hits: Vec<Point2D<f64>> = (0..40)
        .filter_map(|k| {
            let (r, turn) = (6.0 * x[11] * ((k as f64 + 0.5) / 40.0).sqrt(), 2.39996 * k as f64);
            let ray = Ray { origin: point3(r * turn.cos(), r * turn.sin(), -5.0), direction, index: 1.0 };
            let out = lens.iter().try_fold(ray, |ray, surface| surface.refract(ray))?;
            Some((out.origin + out.direction * ((z + 60.0 - out.origin.z) / out.direction.z)).xy())
        })
        .collect();
    let centre = hits.iter().fold(Vector2D::zero(), |sum, p| sum + p.to_vector()) / hits.len() as f64;
    (hits.iter().map(|p| (p.to_vector() - centre).square_length()).sum::<f64>() / hits.len() as f64).sqrt()
}
