// Log likelihood of a rainfall record under a hidden Markov model with gamma amounts, with enum-map, libm, anyhow.
use anyhow::{ensure, Context, Result};
use enum_map::{enum_map, Enum, EnumMap};

#[derive(Clone, Copy, PartialEq, Enum)]
enum Regime {
    Settled,
    Showery,
    Stormy,
}

struct Climate {
    persistence: f64,
    dry_chance: f64,
    shape: f64,
    scale: f64,
}

impl Climate {
    fn density(&self, mm: f64) -> f64 {
        if mm == 0.0 {
            return self.dry_chance;
        }
        let log_pdf = self.shape * (mm / self.scale).ln() - mm / self.scale - libm::lgamma(self.shape) - mm.ln();
        (1.0 - self.dry_chance) * log_pdf.exp()
    }
}

fn forward(model: &EnumMap<Regime, Climate>, record: &str) -> Result<f64> {
    let mut belief: EnumMap<Regime, f64> = enum_map! { _ => 1.0 / 3.0 };
    let mut log_likelihood = 0.0;
    for field in record.split(',') {
        let mm: f64 = field.trim().parse().with_context(|| format!("bad reading {field:?}"))?;
        let step = |a: Regime, b| if a == b { model[a].persistence } else { 0.5 * (1.0 - model[a].persistence) };
        belief = enum_map! { to => model[to].density(mm) * belief.iter().map(|(a, p)| p * step(a, to)).sum::<f64>() };
        let total: f64 = belief.values().sum();
        ensure!(total > 0.0, "a reading of {mm} mm is impossible under the model");
        belief.values_mut().for_each(|p| *p /= total);
        log_likelihood += total.ln();
    }
    Ok(log_likelihood)
}

pub fn f(x: &[f64]) -> f64 {
    let climate = |p: &[f64], dry: f64, scale: f64| Climate {
        persistence: libm::erf(0.8 * p[0]),
        dry_chance: dry * p[1],
        shape: 1.5 * p[2],
        scale: scale * p[3],
    };
    let model = enum_map! {
        Regime::Settled => climate(&x[0..4], 0.6, 0.5),
        Regime::Showery => climate(&x[4..8], 0.25, 3.0),
        Regime::Stormy => climate(&x[8..12], 0.05, 12.0),
    };
    forward(&model, "0, 0, 0.4, 2.2, 5.1, 0, 18.3, 26.0, 9.7, 1.2, 0, 0, 0.2, 0, 3.6, 14.9").expect("valid record")
}
