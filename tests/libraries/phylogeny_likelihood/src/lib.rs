// Felsenstein log likelihood of a DNA alignment on a five-taxon tree, with typed-arena.
use std::array::from_fn;
use typed_arena::Arena;

enum Clade<'a> {
    Tip(&'static str),
    Split(Vec<(&'a Clade<'a>, f64)>),
}

fn partials(clade: &Clade, site: usize, frequency: &[f64; 4], rate: f64) -> [f64; 4] {
    match clade {
        Clade::Tip(sequence) => match "ACGT".find(&sequence[site..=site]) {
            Some(base) => from_fn(|b| if b == base { 1.0 } else { 0.0 }),
            None => [1.0; 4],
        },
        Clade::Split(children) => children.iter().fold([1.0; 4], |mut product, &(child, length)| {
            let below = partials(child, site, frequency, rate);
            let stay = (-rate * length).exp();
            let mixed: f64 = below.iter().zip(frequency).map(|(l, p)| l * p).sum();
            for (p, l) in product.iter_mut().zip(below) {
                *p *= stay * l + (1.0 - stay) * mixed;
            }
            product
        }),
    }
}

pub fn f(x: &[f64]) -> f64 {
    let arena = Arena::new();
    let tips = ["ACGTTAGCCATG", "ACGTCAGCTATG", "ATGTCAG-TACG", "GTGACAGCTACG", "GTGACTGCTNCA"]
        .map(|sequence| &*arena.alloc(Clade::Tip(sequence)));
    let left = &*arena.alloc(Clade::Split(vec![(tips[0], x[0]), (tips[1], x[1])]));
    let right = &*arena.alloc(Clade::Split(vec![(tips[3], x[2]), (tips[4], x[3])]));
    let root = arena.alloc(Clade::Split(vec![(left, x[4]), (right, x[5]), (tips[2], x[6])]));

    let total: f64 = x[7..11].iter().sum();
    let frequency = from_fn(|b| x[7 + b] / total);
    let rates = [0.2 * (-x[11]).exp(), 0.2, 0.2 * x[11].exp()];
    let mut log_likelihood = 0.0;
    for site in 0..12 {
        let likelihood: f64 = rates
            .iter()
            .flat_map(|&rate| partials(root, site, &frequency, rate).into_iter().zip(frequency))
            .map(|(l, p)| l * p / 3.0)
            .sum();
        log_likelihood += likelihood.ln();
    }
    log_likelihood
}
