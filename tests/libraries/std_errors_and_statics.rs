// Boxed errors, thread-local and lazy statics, Drop, a heap and a table keyed by bits.
use std::cell::Cell;
use std::collections::*;
use std::error::Error;
thread_local! { static ACC:Cell<f64>=Cell::new(0.); static BUF:std::cell::RefCell<Vec<f64>>=Default::default(); }
static W: std::sync::LazyLock<Vec<f64>> = std::sync::LazyLock::new(|| (0..12).map(|i| i as f64).collect());
#[derive(Debug)]
struct Bad(f64);
impl std::fmt::Display for Bad {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "bad {}", self.0)
    }
}
impl Error for Bad {}
fn step(v: f64, i: usize) -> Result<f64, Box<dyn Error>> {
    let k: i32 = ["1", "x", "3"][i % 3].parse()?;
    if i % 4 == 0 {
        Err(Box::new(Bad(v * v)))
    } else {
        Ok(v * k as f64)
    }
}
struct D<'a>(&'a Cell<f64>, f64);
impl Drop for D<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() * 0.9 + self.1)
    }
}
#[derive(PartialEq, PartialOrd)]
struct O(f64);
impl Eq for O {}
impl Ord for O {
    fn cmp(&self, o: &O) -> std::cmp::Ordering {
        self.0.total_cmp(&o.0)
    }
}
fn g(x: &[f64]) -> f64 {
    let mut s = 0.;
    ACC.set(x[0]);
    for (i, &v) in x.iter().enumerate() {
        s += match step(v, i) {
            Ok(v) => v.sin(),
            Err(e) => e.downcast_ref::<Bad>().map_or(0.1, |b| b.0),
        } * W[i];
        ACC.set(ACC.get() * v);
    }
    BUF.with_borrow_mut(|b| {
        b.clear();
        b.extend(x.iter().map(|v| v * v));
        s += b[3] * b[4];
    });
    let c = Cell::new(0.);
    {
        let _d: Vec<D> = x.iter().map(|v| D(&c, v.cos())).collect();
    }
    let mut h: BinaryHeap<(O, usize)> = x.iter().enumerate().map(|(i, v)| (O(v * v), i)).collect();
    while let Some((v, i)) = h.pop() {
        s = 0.8 * s + v.0 * i as f64;
    }
    let l: LinkedList<f64> = x.iter().map(|v| v.exp()).collect();
    s += l.iter().rev().take(3).product::<f64>();
    let mut memo: HashMap<u64, f64> = HashMap::new();
    for v in x.iter().chain(x) {
        s += *memo.entry(v.to_bits()).or_insert_with(|| v.tanh());
    }
    s + c.get()
        + ACC.get()
        + x[0].clamp(0., 9.).rem_euclid(0.37)
        + x[1].signum() * x[2].mul_add(x[3], 1.).to_degrees() * 0.01
        + x[4].hypot(x[5]).acosh().max(0.)
        + x[6].log(3.).atanh()
        + x[7].fract()
        + f64::midpoint(x[8], x[9])
}
#[no_mangle]
pub unsafe extern "C" fn f(x: *const f64, n: i64) -> f64 {
    g(std::slice::from_raw_parts(x, n as usize))
}
