// Quantum optimal control: the infidelity of the gate that a sequence of piecewise constant pulses carries out.
#include <complex>
#include <vector>

namespace {

using Complex = std::complex<double>;

constexpr int TAYLOR_ORDER = 8;

class Matrix {
  public:
    explicit Matrix(int n) : n_(n), entries_(n * n) {}

    static Matrix identity(int n) {
        Matrix m(n);
        for (int i = 0; i < n; i++) m(i, i) = 1;
        return m;
    }

    // From pairs of real and imaginary parts, row by row.
    static Matrix read(int n, const double *parts) {
        Matrix m(n);
        for (int i = 0; i < n * n; i++) m.entries_[i] = {parts[2 * i], parts[2 * i + 1]};
        return m;
    }

    int size() const { return n_; }
    Complex &operator()(int i, int j) { return entries_[i * n_ + j]; }
    Complex operator()(int i, int j) const { return entries_[i * n_ + j]; }

    void add(Complex factor, const Matrix &other) {
        for (std::size_t i = 0; i < entries_.size(); i++) entries_[i] += factor * other.entries_[i];
    }

  private:
    int n_;
    std::vector<Complex> entries_;
};

Matrix operator*(const Matrix &a, const Matrix &b) {
    Matrix product(a.size());
    for (int i = 0; i < a.size(); i++)
        for (int k = 0; k < a.size(); k++)
            for (int j = 0; j < a.size(); j++) product(i, j) += a(i, k) * b(k, j);
    return product;
}

// Multiplies the gate by exp(-i H dt), through its series.
void evolve(Matrix &gate, const Matrix &hamiltonian, double dt) {
    Matrix power = gate;
    Complex coefficient = 1;
    for (int order = 1; order <= TAYLOR_ORDER; order++) {
        power = hamiltonian * power;
        coefficient *= Complex(0, -dt / order);
        gate.add(coefficient, power);
    }
}

} // namespace

// amplitudes is [steps][controls]. drift, target and each of the couplings are [n][n][2].
extern "C" double pulse(int n, int controls, int steps, double dt, const double *amplitudes, const double *drift,
                        const double *couplings, const double *target) {
    const Matrix undriven = Matrix::read(n, drift), wanted = Matrix::read(n, target);
    std::vector<Matrix> drives;
    for (int c = 0; c < controls; c++) drives.push_back(Matrix::read(n, couplings + 2 * n * n * c));

    Matrix gate = Matrix::identity(n);
    for (int t = 0; t < steps; t++) {
        Matrix hamiltonian = undriven;
        for (int c = 0; c < controls; c++) hamiltonian.add(amplitudes[t * controls + c], drives[c]);
        evolve(gate, hamiltonian, dt);
    }

    Complex overlap = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) overlap += std::conj(wanted(i, j)) * gate(i, j);
    return 1 - std::norm(overlap) / (n * n);
}
