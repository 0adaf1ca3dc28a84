// Monte Carlo price of a smoothed Asian basket call, with rand, rand_chacha and rand_distr.
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

struct Asset {
    spot: f64,
    volatility: f64,
    market_loading: f64,
}

fn softplus(z: f64, width: f64) -> f64 {
    z.max(0.0) + width * (-(z / width).abs()).exp().ln_1p()
}

pub fn f(x: &[f64]) -> f64 {
    let assets: Vec<Asset> = x[..9]
        .chunks_exact(3)
        .map(|c| Asset { spot: c[0], volatility: 0.25 * c[1], market_loading: 0.6 * c[2] })
        .collect();
    let (rate, maturity, strike) = (0.04 * x[9], x[10], 0.6 + 0.3 * x[11]);
    let (paths, steps) = (100, 6);
    let dt = maturity / steps as f64;
    let mut rng = ChaCha8Rng::seed_from_u64(2718);
    let mut total = 0.0;
    for _ in 0..paths {
        let mut prices: Vec<f64> = assets.iter().map(|a| a.spot).collect();
        let mut average = 0.0;
        for _ in 0..steps {
            let market: f64 = rng.sample(StandardNormal);
            for (price, a) in prices.iter_mut().zip(&assets) {
                let own: f64 = rng.sample(StandardNormal);
                let shock = a.market_loading * market + (1.0 - a.market_loading.powi(2)).sqrt() * own;
                *price *= ((rate - 0.5 * a.volatility.powi(2)) * dt + a.volatility * dt.sqrt() * shock).exp();
            }
            average += prices.iter().sum::<f64>() / (steps * assets.len()) as f64;
        }
        total += softplus(average - strike, 0.05);
    }
    (-rate * maturity).exp() * total / paths as f64
}
