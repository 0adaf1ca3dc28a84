// A panic is caught, and its handler adds a term of its own.
fn g(x: &[f64]) -> f64 {
    let mut s = 0.;
    for (i, &v) in x.iter().enumerate() {
        s += std::panic::catch_unwind(|| {
            let w = vec![v * v; 3];
            w[i % 5] * x[0]
        })
        .unwrap_or(v.sin());
    }
    s
}
#[no_mangle]
pub unsafe extern "C" fn f(x: *const f64, n: i64) -> f64 {
    g(std::slice::from_raw_parts(x, n as usize))
}
