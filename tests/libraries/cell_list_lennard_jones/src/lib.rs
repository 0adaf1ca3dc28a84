// Switched Lennard-Jones energy of a strained crystal by cell lists, with hashbrown, smallvec and itertools.
use hashbrown::HashMap;
use itertools::{iproduct, izip, Itertools};
use smallvec::SmallVec;

const CUTOFF: f64 = 2.2;

fn pair_energy(r2: f64, sigma: f64, epsilon: f64) -> f64 {
    let s6 = (sigma * sigma / r2).powi(3);
    let switch = (1.0 - (r2 / (CUTOFF * CUTOFF)).powi(2)).max(0.0).powi(3);
    4.0 * epsilon * s6 * (s6 - 1.0) * switch
}

pub fn f(x: &[f64]) -> f64 {
    let strain = x[..9].iter().map(|v| 0.1 * (v - 1.0)).collect_vec();
    let atoms = iproduct!(0..4, 0..4, 0..3)
        .map(|(i, j, k)| {
            let site = [i, j, k].map(|c| 1.1 * f64::from(c));
            let mut p = site;
            for (coordinate, row) in izip!(&mut p, strain.chunks(3)) {
                *coordinate += izip!(row, site).map(|(e, s)| e * s).sum::<f64>();
            }
            p[2] += 0.08 * x[9] * (1.7 * site[0] + site[1]).sin();
            p
        })
        .collect_vec();

    let cell_of = |p: &[f64; 3]| p.map(|c| (c / CUTOFF).floor() as i32);
    let mut cells: HashMap<[i32; 3], SmallVec<[usize; 8]>> = HashMap::new();
    for (i, p) in atoms.iter().enumerate() {
        cells.entry(cell_of(p)).or_default().push(i);
    }
    let mut energy = 0.0;
    for (i, p) in atoms.iter().enumerate() {
        let [a, b, c] = cell_of(p);
        let near = iproduct!(-1..=1, -1..=1, -1..=1).filter_map(|(u, v, w)| cells.get(&[a + u, b + v, c + w]));
        for &j in near.flatten().filter(|&&j| j > i) {
            let r2 = izip!(p, atoms[j]).map(|(u, v)| (u - v).powi(2)).sum();
            energy += pair_energy(r2, 0.9 + 0.1 * x[10], x[11]);
        }
    }
    energy / atoms.len() as f64
}
