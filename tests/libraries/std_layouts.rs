// Enums that overlay floats, integers and references, packed structs, and floats as bytes.
#[derive(Clone, Copy)]
enum V {
    A(f64),
    B(f32, f32),
    C(u8, [f32; 3]),
    D(i32),
    E(&'static f64),
    N,
}
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct P {
    t: u8,
    v: f64,
    w: u16,
}
#[inline(never)]
fn sw(a: [&f64; 2]) -> [&f64; 2] {
    [a[1], a[0]]
}
#[inline(never)]
fn pick(i: usize, v: f64) -> Option<Result<(f64, u8), [u16; 5]>> {
    match i % 3 {
        0 => None,
        1 => Some(Ok((v * v, i as u8))),
        _ => Some(Err([i as u16; 5])),
    }
}
fn g(x: &[f64]) -> f64 {
    let mut v: Vec<V> = x
        .iter()
        .enumerate()
        .map(|(i, &a)| match i % 6 {
            0 => V::A(a * a),
            1 => V::B(1.0, 2.0),
            2 => V::C(3, [1., 2., 4.]),
            3 => V::D(i as i32 * 100_000_000),
            4 => V::E(&2.5),
            _ => V::A(a.sin()),
        })
        .collect();
    v.push(V::N);
    v.reverse();
    v.swap(1, 7);
    v.rotate_right(3);
    let mut s = 0.;
    for (e, a) in v.iter().zip(x.iter().cycle()) {
        s = 0.9 * s
            + a * match *e {
                V::A(a) => a,
                V::B(a, b) => (a * b) as f64,
                V::C(k, f) => f[k as usize - 1] as f64,
                V::D(d) => d as f64 * 1e-9,
                V::E(p) => *p,
                V::N => 0.,
            };
    }
    let mut p: Vec<P> = x.iter().map(|&v| P { t: 1, v: v * x[0], w: 2 }).collect();
    p.swap(0, 5);
    p.remove(2);
    for q in &p {
        let v = q.v;
        s += v * v * q.t as f64 * q.w as f64;
    }
    let r = sw(std::hint::black_box([&x[1], &x[2]]));
    s += r[0] * r[1].exp();
    for (i, &a) in x.iter().enumerate() {
        s += match std::hint::black_box(pick(i, a)) {
            None => 0.,
            Some(Ok((v, k))) => v * k as f64,
            Some(Err(e)) => e[2] as f64 * a,
        };
    }
    let bytes: Vec<u8> = x.iter().flat_map(|v| (v * v).to_le_bytes()).collect();
    for c in bytes.chunks_exact(8) {
        s += f64::from_le_bytes(c.try_into().unwrap()).ln() * x[0];
    }
    let be: Vec<[u8; 8]> = x.iter().map(|v| v.to_be_bytes()).collect();
    s += be.iter().map(|b| f64::from_be_bytes(*b).powi(3)).sum::<f64>();
    s
}
#[no_mangle]
pub unsafe extern "C" fn f(x: *const f64, n: i64) -> f64 {
    g(std::slice::from_raw_parts(x, n as usize))
}
