// Demand-weighted shortest travel time on a congested road network, with petgraph.
use petgraph::algo::dijkstra;
use petgraph::graph::{NodeIndex, UnGraph};
use std::collections::BTreeMap;

struct Road {
    length: f64,
    load: f64,
}

impl Road {
    fn minutes(&self) -> f64 {
        self.length * (1.0 + 0.15 * self.load.powi(4))
    }
}

pub fn f(x: &[f64]) -> f64 {
    let mut map = UnGraph::<f64, Road>::new_undirected();
    let towns: Vec<NodeIndex> = (0..9).map(|i| map.add_node(1.0 + (i * 5 % 7) as f64)).collect();
    let links = (0..9).flat_map(|i| {
        let east = (i % 3 < 2).then_some((i, i + 1));
        let south = (i < 6).then_some((i, i + 3));
        east.into_iter().chain(south)
    });
    for (k, ((a, b), &load)) in links.zip(x).enumerate() {
        map.add_edge(towns[a], towns[b], Road { length: 4.0 + 0.13 * k as f64, load });
    }

    let (mut trips, mut minutes) = (0.0, 0.0);
    for &origin in &towns {
        let times: BTreeMap<_, _> = dijkstra(&map, origin, None, |e| e.weight().minutes()).into_iter().collect();
        for (&destination, &t) in times.iter().filter(|(d, _)| **d != origin) {
            let demand = map[origin] * map[destination] * (-0.08 * t).exp();
            trips += demand;
            minutes += demand * t;
        }
    }
    minutes / trips
}
