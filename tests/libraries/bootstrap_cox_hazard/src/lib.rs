// Bootstrap mean and spread of a ridge Cox regression coefficient, with rand, rand_pcg and itertools.
use itertools::Itertools;
use rand::{seq::SliceRandom, Rng, SeedableRng};
use rand_pcg::Pcg64;

#[derive(Clone)]
struct Patient {
    month: u32,
    died: bool,
    marker: f64,
}

fn fit(mut cohort: Vec<Patient>) -> f64 {
    cohort.sort_by_key(|p| std::cmp::Reverse(p.month));
    let mut beta = 0.0_f64;
    for _ in 0..8 {
        let (mut score, mut information) = (-2.0 * beta, 2.0);
        let mut risk = [0.0; 3];
        for (_, tied) in &cohort.iter().group_by(|p| p.month) {
            let tied = tied.collect_vec();
            for p in &tied {
                for (power, moment) in risk.iter_mut().enumerate() {
                    *moment += p.marker.powi(power as i32) * (beta * p.marker).exp();
                }
            }
            for p in tied.into_iter().filter(|p| p.died) {
                let mean = risk[1] / risk[0];
                score += p.marker - mean;
                information += risk[2] / risk[0] - mean * mean;
            }
        }
        beta += score / information;
    }
    beta
}

pub fn f(x: &[f64]) -> f64 {
    let mut rng = Pcg64::seed_from_u64(90210);
    let cohort = x
        .iter()
        .map(|level| Patient { month: rng.gen_range(1..18), died: rng.gen_bool(0.75), marker: level.log2() })
        .collect_vec();
    let estimates = (0..25)
        .map(|_| fit((0..cohort.len()).filter_map(|_| cohort.choose(&mut rng).cloned()).collect()))
        .collect_vec();
    let count = estimates.len() as f64;
    let mean = estimates.iter().sum::<f64>() / count;
    mean + (estimates.iter().map(|b| (b - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt()
}
