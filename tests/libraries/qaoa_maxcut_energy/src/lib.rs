// Expected cut weight of a three-layer QAOA circuit on five qubits, with num-complex and num-traits.
use num_complex::Complex;
use num_traits::{Float, Zero};

enum Gate<T> {
    RotateX(usize, T),
    PhaseZz(usize, usize, T),
}

fn differ(basis: usize, a: usize, b: usize) -> bool {
    (basis >> a ^ basis >> b) & 1 == 1
}

fn apply<T: Float>(state: &mut [Complex<T>], gate: &Gate<T>) {
    match *gate {
        Gate::RotateX(qubit, angle) => {
            let (sin, cos) = angle.sin_cos();
            let flip = Complex::new(T::zero(), -sin);
            for block in state.chunks_mut(2 << qubit) {
                let (low, high) = block.split_at_mut(1 << qubit);
                for (a, b) in low.iter_mut().zip(high) {
                    (*a, *b) = (a.scale(cos) + flip * *b, b.scale(cos) + flip * *a);
                }
            }
        }
        Gate::PhaseZz(a, b, angle) => {
            let phase = Complex::new(T::zero(), -angle).exp();
            for (_, amplitude) in state.iter_mut().enumerate().filter(|(i, _)| differ(*i, a, b)) {
                *amplitude = *amplitude * phase;
            }
        }
    }
}

pub fn f(x: &[f64]) -> f64 {
    let edges: Vec<_> = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0), (1, 3)].into_iter().zip(&x[6..]).collect();
    let mut circuit = Vec::new();
    for layer in x[..6].chunks(2) {
        circuit.extend(edges.iter().map(|&((a, b), w)| Gate::PhaseZz(a, b, 0.6 * layer[0] * w)));
        circuit.extend((0..5).map(|q| Gate::RotateX(q, 0.35 * layer[1])));
    }
    let mut state = vec![Complex::from(32f64.sqrt().recip()); 32];
    circuit.iter().for_each(|gate| apply(&mut state, gate));
    state.iter().enumerate().fold(f64::zero(), |sum, (i, amplitude)| {
        let cut: f64 = edges.iter().filter(|((a, b), _)| differ(i, *a, *b)).map(|(_, w)| *w).sum();
        sum + cut * amplitude.norm_sqr()
    })
}
