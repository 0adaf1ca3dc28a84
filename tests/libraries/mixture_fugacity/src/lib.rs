// Residual Gibbs energy of a natural gas by the Peng-Robinson equation of state, with indexmap and libm.
use indexmap::IndexMap;
use std::f64::consts::SQRT_2;

struct Component {
    moles: f64,
    critical_t: f64,
    critical_p: f64,
    acentric: f64,
}

impl Component {
    fn reduced_ab(&self, t: f64, p: f64) -> (f64, f64) {
        let (tr, pr) = (t / self.critical_t, p / self.critical_p);
        let kappa = 0.37464 + 1.54226 * self.acentric - 0.26992 * self.acentric * self.acentric;
        let alpha = libm::pow(1.0 + kappa * (1.0 - libm::sqrt(tr)), 2.0);
        (0.45724 * alpha * pr / (tr * tr), 0.0778 * pr / tr)
    }
}

pub fn f(x: &[f64]) -> f64 {
    let table = [("CH4", 190.6, 46.0), ("C2H6", 305.3, 48.7), ("CO2", 304.1, 73.8), ("N2", 126.2, 34.0)];
    let mut gas = IndexMap::new();
    for (i, (name, critical_t, critical_p)) in table.into_iter().enumerate() {
        gas.insert(name.to_string(), Component { moles: x[i], critical_t, critical_p, acentric: 0.1 * x[4 + i] });
    }
    let binary = IndexMap::from([(("CH4", "CO2"), 0.1 * x[8]), (("C2H6", "CO2"), 0.13 * x[9])]);
    let (t, p) = (280.0 + 60.0 * x[10], 30.0 * x[11]);
    let total: f64 = gas.values().map(|c| c.moles).sum();

    let (mut a, mut b) = (0.0, 0.0);
    for (first, ci) in &gas {
        let (ai, bi) = ci.reduced_ab(t, p);
        b += ci.moles / total * bi;
        for (second, cj) in &gas {
            let (u, v) = (first.as_str(), second.as_str());
            let k = binary.get(&(u, v)).or_else(|| binary.get(&(v, u))).copied().unwrap_or(0.0);
            a += ci.moles * cj.moles / (total * total) * libm::sqrt(ai * cj.reduced_ab(t, p).0) * (1.0 - k);
        }
    }
    let (c2, c1, c0) = (b - 1.0, a - 3.0 * b * b - 2.0 * b, b * b * b + b * b - a * b);
    let mut z = 1.0;
    for _ in 0..20 {
        z -= (((z + c2) * z + c1) * z + c0) / ((3.0 * z + 2.0 * c2) * z + c1);
    }
    let attraction = libm::log((z + (1.0 + SQRT_2) * b) / (z + (1.0 - SQRT_2) * b));
    z - 1.0 - libm::log(z - b) - a / (2.0 * SQRT_2 * b) * attraction
}
