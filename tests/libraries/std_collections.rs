// Hash maps, B-trees, sorting, recursive enums, shared owners and boxed closures.
use std::cell::RefCell;
use std::collections::*;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};
#[derive(Debug, Clone)]
enum Expr {
    C(f64),
    V(usize),
    Add(Box<Expr>, Box<Expr>),
    Mul(Vec<Expr>),
    Named(String, f32, Rc<Expr>),
}
fn ev(e: &Expr, x: &[f64]) -> Result<f64, String> {
    Ok(match e {
        Expr::C(c) => *c,
        Expr::V(i) => *x.get(*i).ok_or_else(|| format!("no {i} in {:?}", e))?,
        Expr::Add(a, b) => ev(a, x)? + ev(b, x)?,
        Expr::Mul(v) => {
            let mut p = 1.;
            for e in v {
                p *= ev(e, x)?
            }
            p
        }
        Expr::Named(s, k, e) => s.len() as f64 * *k as f64 * ev(e, x)?,
    })
}
static T: OnceLock<Vec<f64>> = OnceLock::new();
#[no_mangle]
pub unsafe extern "C" fn f(x: *const f64, n: i64) -> f64 {
    let x = std::slice::from_raw_parts(x, n as usize);
    let mut h: HashMap<String, (u32, f64)> = HashMap::new();
    let mut b: BTreeMap<u64, Vec<f64>> = BTreeMap::new();
    let mut d = VecDeque::new();
    for i in 0..60 {
        let v = x[i % 12];
        let e = h.entry(format!("k{}", i % 17)).or_insert((0, 0.));
        e.0 += 1;
        e.1 += v * v;
        b.entry((i * 7 % 31) as u64).or_default().push(v.sin());
        d.push_front(v);
        if i % 3 == 0 {
            d.pop_back();
        }
    }
    h.remove("k3");
    b.remove(&7);
    let mut s: f64 = h.values().map(|(k, v)| *k as f64 * v.sqrt()).sum();
    for (k, v) in &b {
        s = 0.9 * s + *k as f64 * v.iter().product::<f64>();
    }
    let mut v: Vec<(f64, usize)> = d.iter().enumerate().map(|(i, v)| (v * (1. + i as f64 * 0.37).sin(), i)).collect();
    v.sort_by(|a, b| a.0.total_cmp(&b.0));
    s += v.iter().enumerate().map(|(i, p)| p.0 * i as f64).sum::<f64>();
    v.sort_unstable_by_key(|p| p.1 * 5 % 41);
    s += v[3].0 * v[9].0;
    let e = Expr::Add(
        Box::new(Expr::Mul(vec![Expr::C(x[0] * 2.), Expr::V(3)])),
        Box::new(Expr::Named("ab".into(), 0.5, Rc::new(Expr::C(x[4].exp())))),
    );
    s += ev(&e.clone(), x).unwrap() + ev(&Expr::V(99), x).unwrap_or_else(|m| m.len() as f64 * x[1]);
    let c = Rc::new(RefCell::new(x[5]));
    let c2 = c.clone();
    *c2.borrow_mut() *= x[6];
    s += *c.borrow();
    let m = Arc::new(Mutex::new(vec![x[7]]));
    m.clone().lock().unwrap()[0] *= x[8];
    s += m.lock().unwrap()[0];
    let fs: Vec<Box<dyn Fn(f64) -> f64>> =
        x.iter().map(|&a| Box::new(move |t: f64| (a * t).cos()) as Box<dyn Fn(f64) -> f64>).collect();
    s += fs.iter().fold(0.1, |t, f| f(t));
    s += T.get_or_init(|| vec![1., 2.])[1] * x[2];
    if n > 100 {
        println!("{s:.3} {:?}", v);
    }
    s
}
