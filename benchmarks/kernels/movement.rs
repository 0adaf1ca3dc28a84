//! The log-likelihood of an animal's track under a hidden Markov model of its behaviour, by the forward algorithm.

use std::f64::consts::TAU;

/// In each behaviour the lengths of steps are Weibull, and the turns between them are wrapped Cauchy.
struct Behaviour {
    shape: f64,
    scale: f64,
    mean_turn: f64,
    concentration: f64,
}

impl Behaviour {
    fn density(&self, step: f64, turn: f64) -> f64 {
        let (power, rho) = ((step / self.scale).powf(self.shape), self.concentration);
        let of_step = self.shape / step * power * (-power).exp();
        let of_turn = (1.0 - rho * rho) / (TAU * (1.0 + rho * rho - 2.0 * rho * (turn - self.mean_turn).cos()));
        of_step * of_turn
    }
}

fn softmax(logits: &[f64]) -> Vec<f64> {
    let weights: Vec<f64> = logits.iter().map(|logit| logit.exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// `emissions` has four numbers for each behaviour, and `logits` a row for the switches from each.
pub fn movement(emissions: &[f64], logits: &[f64], steps: &[f64], turns: &[f64]) -> f64 {
    let behaviours: Vec<Behaviour> = emissions
        .chunks_exact(4)
        .map(|e| Behaviour { shape: e[0], scale: e[1], mean_turn: e[2], concentration: e[3] })
        .collect();
    let states = behaviours.len();
    let switches: Vec<Vec<f64>> = logits.chunks_exact(states).map(softmax).collect();

    let mut belief = vec![1.0 / states as f64; states];
    let mut joint = vec![0.0; states];
    let mut total = 0.0;
    for (&step, &turn) in steps.iter().zip(turns) {
        for (to, behaviour) in behaviours.iter().enumerate() {
            let prior: f64 = belief.iter().zip(&switches).map(|(p, row)| p * row[to]).sum();
            joint[to] = prior * behaviour.density(step, turn);
        }
        let evidence: f64 = joint.iter().sum();
        for (p, q) in belief.iter_mut().zip(&joint) {
            *p = q / evidence;
        }
        total += evidence.ln();
    }
    total
}
