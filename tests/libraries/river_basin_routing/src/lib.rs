// Flood severity at the outlet of a river basin of catchments, reaches and a reservoir, with slotmap and either.
use either::Either;
use slotmap::{DefaultKey, SecondaryMap, SlotMap};
use std::collections::VecDeque;

trait Element {
    fn route(&mut self, inflow: f64) -> f64;
}

struct Store {
    volume: f64,
    coefficient: f64,
    exponent: f64,
}

impl Element for Store {
    fn route(&mut self, inflow: f64) -> f64 {
        let outflow = self.coefficient * self.volume.powf(self.exponent);
        self.volume += 0.1 * (inflow - outflow);
        outflow
    }
}

struct Reach {
    in_transit: VecDeque<f64>,
    seepage: f64,
}

impl Element for Reach {
    fn route(&mut self, inflow: f64) -> f64 {
        self.in_transit.push_back(inflow);
        self.in_transit.pop_front().map_or(0.0, |q| q * (-self.seepage).exp())
    }
}

type Source = Either<f64, Vec<DefaultKey>>;

pub fn f(x: &[f64]) -> f64 {
    let store = |k: f64, m: f64| Box::new(Store { volume: 0.5, coefficient: 0.4 * k, exponent: 1.0 + 0.4 * m });
    let mut basin: SlotMap<DefaultKey, (Box<dyn Element>, Source)> = SlotMap::new();
    let moor = basin.insert((store(x[0], x[1]), Either::Left(x[2])));
    let town = basin.insert((store(2.0 * x[3], x[4]), Either::Left(0.5 * x[5])));
    let reach = Reach { in_transit: vec![0.1; 8].into(), seepage: 0.1 * x[6] };
    let gorge = basin.insert((Box::new(reach), Either::Right(vec![moor])));
    let dam = basin.insert((store(x[7], x[8]), Either::Right(vec![gorge, town])));

    let mut flows = SecondaryMap::<DefaultKey, f64>::new();
    let mut severity = 0.0;
    for step in 0..150 {
        let rain = 0.1 + 3.0 * x[9] * (-((0.1 * step as f64 - 3.0 * x[10]) / x[11]).powi(2)).exp();
        for (key, (element, source)) in &mut basin {
            let inflow = source.as_ref().either(|area| area * rain, |up| up.iter().map(|&k| flows[k]).sum());
            flows.insert(key, element.route(inflow));
        }
        severity += 0.1 * flows[dam].powi(4);
    }
    severity.powf(0.25)
}
