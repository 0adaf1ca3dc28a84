//! The chi-squared of a star's measured radial velocities, against those that its planets would cause.

use std::f64::consts::TAU;

/// Solves Kepler's equation, E - e sin E = M, by Newton's method.
fn eccentric_anomaly(mean_anomaly: f64, eccentricity: f64) -> f64 {
    let mut anomaly = mean_anomaly;
    for _ in 0..50 {
        let step = (anomaly - eccentricity * anomaly.sin() - mean_anomaly) / (1.0 - eccentricity * anomaly.cos());
        anomaly -= step;
        if step.abs() < 1e-12 {
            break;
        }
    }
    anomaly
}

struct Orbit {
    amplitude: f64,
    period: f64,
    eccentricity: f64,
    periapsis: f64,
    phase: f64,
}

impl Orbit {
    fn new(elements: &[f64]) -> Self {
        Orbit {
            amplitude: elements[0],
            period: elements[1],
            eccentricity: elements[2],
            periapsis: elements[3],
            phase: elements[4],
        }
    }

    fn radial_velocity(&self, time: f64) -> f64 {
        let e = self.eccentricity;
        let anomaly = eccentric_anomaly(TAU * time / self.period + self.phase, e);
        let true_anomaly = ((1.0 - e * e).sqrt() * anomaly.sin()).atan2(anomaly.cos() - e);
        self.amplitude * ((true_anomaly + self.periapsis).cos() + e * self.periapsis.cos())
    }
}

/// `elements` has five numbers for each planet.
pub fn kepler(elements: &[f64], times: &[f64], velocities: &[f64], errors: &[f64]) -> f64 {
    let orbits: Vec<Orbit> = elements.chunks_exact(5).map(Orbit::new).collect();
    times
        .iter()
        .zip(velocities)
        .zip(errors)
        .map(|((&time, velocity), error)| {
            let predicted: f64 = orbits.iter().map(|orbit| orbit.radial_velocity(time)).sum();
            ((velocity - predicted) / error).powi(2)
        })
        .sum()
}
