// Line losses and voltage sag of a radial feeder by backward-forward sweeps, with petgraph and num-complex.
use num_complex::Complex64 as C;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use petgraph::visit::EdgeRef;

struct Bus {
    demand: C,
    voltage: C,
    current: C,
}

pub fn f(x: &[f64]) -> f64 {
    let bus = |demand| Bus { demand, voltage: C::new(1.0, 0.0), current: C::default() };
    let mut feeder = DiGraph::<Bus, C>::new();
    let mut nodes = vec![feeder.add_node(bus(C::default()))];
    for (spec, parent) in x.chunks(2).zip([0, 1, 1, 2, 3, 3]) {
        let node = feeder.add_node(bus(C::from_polar(0.25 * spec[0], 0.35)));
        feeder.add_edge(nodes[parent], node, C::new(0.012, 0.025) * spec[1]);
        nodes.push(node);
    }
    let order = toposort(&feeder, None).expect("the feeder is radial");

    for _ in 0..25 {
        for &n in order.iter().rev() {
            let downstream: C = feeder.neighbors(n).map(|m| feeder[m].current).sum();
            feeder[n].current = downstream + (feeder[n].demand / feeder[n].voltage).conj();
        }
        for &n in &order {
            let mut lines = feeder.neighbors(n).detach();
            while let Some((line, m)) = lines.next(&feeder) {
                feeder[m].voltage = feeder[n].voltage - feeder[line] * feeder[m].current;
            }
        }
    }
    let loss: f64 = feeder.edge_references().map(|e| e.weight().re * feeder[e.target()].current.norm_sqr()).sum();
    let sag: f64 = feeder.node_weights().map(|b| (1.0 - b.voltage.norm()).powi(2) + b.voltage.arg().powi(2)).sum();
    100.0 * (loss + sag)
}
