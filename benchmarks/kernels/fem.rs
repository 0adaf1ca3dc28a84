//! The strain energy of a neo-Hookean solid, on a mesh of linear tetrahedra.

type Matrix = [[f64; 3]; 3];

/// The three edges that leave a tetrahedron's first corner, as rows.
fn edges(nodes: &[f64], corners: &[i32]) -> Matrix {
    let coordinate = |corner: usize, axis: usize| nodes[3 * corners[corner] as usize + axis];
    std::array::from_fn(|edge| std::array::from_fn(|axis| coordinate(edge + 1, axis) - coordinate(0, axis)))
}

fn determinant(m: &Matrix) -> f64 {
    m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) - m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0])
        + m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0])
}

fn energy_density(deformation: &Matrix, mu: f64, lambda: f64) -> f64 {
    let stretch: f64 = deformation.iter().flatten().map(|f| f * f).sum();
    let log_volume = determinant(deformation).ln();
    mu / 2.0 * (stretch - 3.0) - mu * log_volume + lambda / 2.0 * log_volume * log_volume
}

/// `nodes` has three coordinates for each node. Each tetrahedron has four `corners`, the nine elements of the inverse
/// of its edges at rest, and its volume at rest.
pub fn fem(nodes: &[f64], corners: &[i32], rest_inverses: &[f64], volumes: &[f64], mu: f64, lambda: f64) -> f64 {
    corners
        .chunks_exact(4)
        .zip(rest_inverses.chunks_exact(9))
        .zip(volumes)
        .map(|((corners, inverse), volume)| {
            let edges = edges(nodes, corners);
            let mut deformation = [[0.0; 3]; 3];
            for i in 0..3 {
                for j in 0..3 {
                    deformation[i][j] = (0..3).map(|k| inverse[3 * i + k] * edges[k][j]).sum();
                }
            }
            volume * energy_density(&deformation, mu, lambda)
        })
        .sum()
}
