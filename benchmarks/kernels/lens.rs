//! Lens design: the squared distance of rays from their ideal image points, after a series of aspheric surfaces.

use std::ops::{Add, Mul};

#[derive(Clone, Copy)]
struct Vec3 {
    x: f64,
    y: f64,
    z: f64,
}

impl Vec3 {
    fn dot(self, other: Vec3) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    fn unit(self) -> Vec3 {
        self * self.dot(self).sqrt().recip()
    }
}

impl Add for Vec3 {
    type Output = Vec3;
    fn add(self, other: Vec3) -> Vec3 {
        Vec3 { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl Mul<f64> for Vec3 {
    type Output = Vec3;
    fn mul(self, factor: f64) -> Vec3 {
        Vec3 { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

/// Its origin is measured from the vertex of the next surface.
#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

struct Surface {
    curvature: f64,
    conic: f64,
    quartic: f64,
    thickness: f64,
    index_ratio: f64,
}

impl Surface {
    /// How far a point is beyond the surface along the axis, and the gradient of that.
    fn height(&self, p: Vec3) -> (f64, Vec3) {
        let (c, r2) = (self.curvature, p.x * p.x + p.y * p.y);
        let root = (1.0 - (1.0 + self.conic) * c * c * r2).sqrt();
        let sag = c * r2 / (1.0 + root) + self.quartic * r2 * r2;
        let slope = c / root + 4.0 * self.quartic * r2;
        (p.z - sag, Vec3 { x: -slope * p.x, y: -slope * p.y, z: 1.0 })
    }

    /// Finds where the ray meets the surface by Newton's method, and bends it there by Snell's law.
    fn refract(&self, Ray { origin, direction }: Ray) -> Ray {
        let mut point = origin + direction * (-origin.z / direction.z);
        for _ in 0..20 {
            let (height, gradient) = self.height(point);
            point = point + direction * (-height / gradient.dot(direction));
            if height.abs() < 1e-10 {
                break;
            }
        }
        let normal = self.height(point).1.unit();
        let (ratio, incident) = (self.index_ratio, normal.dot(direction));
        let transmitted = (1.0 - ratio * ratio * (1.0 - incident * incident)).sqrt();
        Ray {
            origin: Vec3 { z: point.z - self.thickness, ..point },
            direction: direction * ratio + normal * (transmitted - ratio * incident),
        }
    }
}

/// `shapes` has four numbers for each surface, and `indices` one for each medium. A ray is x, y and its two slopes.
pub fn lens(shapes: &[f64], indices: &[f64], rays: &[f64], focal_length: f64) -> f64 {
    let surfaces: Vec<Surface> = shapes
        .chunks_exact(4)
        .zip(indices.windows(2))
        .map(|(s, n)| Surface { curvature: s[0], conic: s[1], quartic: s[2], thickness: s[3], index_ratio: n[0] / n[1] })
        .collect();
    rays.chunks_exact(4)
        .map(|r| {
            let entering =
                Ray { origin: Vec3 { x: r[0], y: r[1], z: 0.0 }, direction: Vec3 { x: r[2], y: r[3], z: 1.0 }.unit() };
            let Ray { origin, direction } = surfaces.iter().fold(entering, |ray, surface| surface.refract(ray));
            let spot = origin + direction * (-origin.z / direction.z);
            (spot.x - focal_length * r[2]).powi(2) + (spot.y - focal_length * r[3]).powi(2)
        })
        .sum()
}
