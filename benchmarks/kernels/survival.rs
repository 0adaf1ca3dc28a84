//! Survival analysis: the negative log partial likelihood of Cox's model, with Efron's treatment of tied deaths.

struct Patient {
    day: i32,
    died: bool,
    score: f64,
}

/// The deaths of one day.
#[derive(Default)]
struct Deaths {
    count: usize,
    hazard: f64,
}

impl Deaths {
    /// Their order is unknown, so each in turn takes an equal share of their hazard out of the set at risk.
    fn log_denominator(&self, at_risk: f64) -> f64 {
        (0..self.count).map(|k| (at_risk - self.hazard * k as f64 / self.count as f64).ln()).sum()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `covariates` has a row for each patient. The longest followed come first, so that the set at risk only grows.
pub fn survival(coefficients: &[f64], covariates: &[f64], days: &[i32], died: &[i32], ridge: f64) -> f64 {
    let patients: Vec<Patient> = covariates
        .chunks_exact(coefficients.len())
        .zip(days.iter().zip(died))
        .map(|(row, (&day, &died))| Patient { day, died: died != 0, score: dot(row, coefficients) })
        .collect();

    let (mut at_risk, mut total) = (0.0, 0.0);
    for tied in patients.chunk_by(|a, b| a.day == b.day) {
        let mut deaths = Deaths::default();
        for patient in tied {
            let hazard = patient.score.exp();
            at_risk += hazard;
            if patient.died {
                deaths.count += 1;
                deaths.hazard += hazard;
                total -= patient.score;
            }
        }
        total += deaths.log_denominator(at_risk);
    }
    total + ridge / 2.0 * dot(coefficients, coefficients)
}
