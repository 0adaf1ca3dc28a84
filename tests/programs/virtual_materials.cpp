// Virtual calls through unique_ptr, with stateful overrides, a second base class and composite objects.
#include <cmath>
#include <memory>
#include <vector>

struct Material {
  virtual ~Material() = default;
  virtual double stress(double strain) = 0;
};

struct Dissipator {
  double heat = 0;
  virtual ~Dissipator() = default;
  virtual double loss() const { return heat; }
};

struct Spring : Material {
  double modulus;
  explicit Spring(double e) : modulus(e) {}
  double stress(double strain) override { return modulus * std::sinh(strain); }
};

struct Maxwell final : Dissipator, Spring {
  double creep = 0, fluidity;
  Maxwell(double e, double phi) : Spring(e), fluidity(phi) {}
  double stress(double strain) override {
    double s = Spring::stress(strain - creep);
    creep += 0.1 * fluidity * s;
    heat += s * s;
    return s;
  }
  double loss() const override { return heat * fluidity; }
};

struct Parallel : Material {
  std::vector<std::unique_ptr<Material>> parts;
  double stress(double strain) override {
    double sum = 0;
    for (auto &p : parts) sum += p->stress(strain);
    return sum;
  }
};

extern "C" double f(const double *x, long n) {
  auto body = std::make_unique<Parallel>();
  std::vector<const Dissipator *> dampers;
  for (int i = 0; i < 4; i++) {
    if (i && x[i] > 1) {
      body->parts.push_back(std::make_unique<Spring>(x[i]));
      continue;
    }
    auto m = std::make_unique<Maxwell>(x[i], x[i + 4]);
    dampers.push_back(m.get());
    body->parts.push_back(std::move(m));
  }
  std::unique_ptr<Material> sample = std::move(body);
  double work = 0;
  for (long t = 0; t < n; t++) work += sample->stress(x[t] - 0.7) * x[t];
  for (const Dissipator *d : dampers) work += d->loss();
  return work;
}
