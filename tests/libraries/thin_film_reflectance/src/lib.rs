// Band-averaged reflectance of an absorbing multilayer coating, with num-complex and itertools.
use itertools::{iproduct, Itertools};
use num_complex::Complex64;

#[derive(Clone, Copy)]
enum Polarisation {
    S,
    P,
}

struct Layer {
    index: Complex64,
    thickness_nm: f64,
}

fn reflectance(stack: &[Layer], wavelength: f64, angle: f64, pol: Polarisation) -> f64 {
    let cosine = |n: Complex64| (1.0 - (angle.sin() / n).powi(2)).sqrt();
    let admittance = |n: Complex64| match pol {
        Polarisation::S => n * cosine(n),
        Polarisation::P => n / cosine(n),
    };
    let i = Complex64::i();
    let load = stack.iter().rev().fold(admittance(Complex64::new(1.52, 0.0)), |y, layer| {
        let phase = std::f64::consts::TAU * layer.index * cosine(layer.index) * layer.thickness_nm / wavelength;
        let eta = admittance(layer.index);
        (y * phase.cos() + i * eta * phase.sin()) / (phase.cos() + i * y * phase.sin() / eta)
    });
    let air = admittance(Complex64::new(1.0, 0.0));
    ((air - load) / (air + load)).norm_sqr()
}

pub fn f(x: &[f64]) -> f64 {
    let stack = x
        .iter()
        .tuples()
        .map(|(n, k, d)| Layer { index: Complex64::new(1.0 + n, -0.02 * k), thickness_nm: 90.0 * d })
        .collect_vec();
    let samples = iproduct!(0..12, [0.0, 0.4, 0.8], [Polarisation::S, Polarisation::P])
        .map(|(w, angle, pol)| reflectance(&stack, 420.0 + 25.0 * w as f64, angle, pol))
        .collect_vec();
    samples.iter().sum::<f64>() / samples.len() as f64
}
