//! Soft dynamic time warping: the soft minimum, over all alignments of two signals, of their squared distance.

/// The cost of a cell that no alignment reaches. It is finite, so that the twin stays valid under -ffast-math.
const UNREACHABLE: f64 = 1e30;

fn soft_minimum(a: f64, b: f64, c: f64, gamma: f64) -> f64 {
    let least = a.min(b).min(c);
    let sum: f64 = [a, b, c].iter().map(|cost| ((least - cost) / gamma).exp()).sum();
    least - gamma * sum.ln()
}

pub fn dtw(x: &[f64], y: &[f64], gamma: f64) -> f64 {
    let mut previous = vec![UNREACHABLE; y.len() + 1];
    let mut current = previous.clone();
    previous[0] = 0.0;
    for a in x {
        current[0] = UNREACHABLE;
        for (j, b) in y.iter().enumerate() {
            current[j + 1] = (a - b).powi(2) + soft_minimum(previous[j], previous[j + 1], current[j], gamma);
        }
        std::mem::swap(&mut previous, &mut current);
    }
    previous[y.len()]
}
