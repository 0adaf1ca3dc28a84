// Discounted flow time of jobs through a line of machines by event simulation, with ordered-float and slab.
use ordered_float::NotNan;
use slab::Slab;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

struct Job {
    released: f64,
    size: f64,
    stage: usize,
}

pub fn f(x: &[f64]) -> f64 {
    let (speeds, orders) = x.split_at(4);
    let time = |t: f64| Reverse(NotNan::new(t).expect("event time is a number"));
    let mut jobs = Slab::new();
    let mut agenda = BinaryHeap::new();
    let mut clock = 0.0;
    for order in orders.chunks(2).cycle().take(10) {
        clock += order[0];
        let key = jobs.insert(Job { released: clock, size: order[1], stage: 0 });
        agenda.push((time(clock), key));
    }

    let mut free_at = vec![0.0_f64; speeds.len()];
    let mut cost = 0.0;
    while let Some((Reverse(now), key)) = agenda.pop() {
        let now = now.into_inner();
        let stage = jobs[key].stage;
        if stage == speeds.len() {
            let job = jobs.remove(key);
            cost += job.size * (now - job.released) * (-0.02 * now).exp();
            continue;
        }
        free_at[stage] = free_at[stage].max(now) + 0.1 + jobs[key].size / speeds[stage];
        jobs[key].stage += 1;
        agenda.push((time(free_at[stage]), key));
    }
    cost
}
