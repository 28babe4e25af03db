#include "solver/verify/problem.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace warpsolve::detail::verification {
namespace {

/// A running error analysis of one sum: each product and each partial sum is rounded once.
class SumRounding {
 public:
  void add(Number term) {
    sum_ += term;
    const double partial = size(sum_);
    terms_ += size(term);
    partials_ += partial;
    squared_partials_ += partial * partial;
  }
  /// Both in units of epsilon.
  [[nodiscard]] double typical() const { return terms_ + std::sqrt(squared_partials_); }
  [[nodiscard]] double worst() const { return typical() + partials_ / 2; }

 private:
  static double size(Number z) { return std::abs(z.real()) + std::abs(z.imag()); }

  Number sum_;
  double terms_ = 0;
  double partials_ = 0;
  double squared_partials_ = 0;
};

void accumulate(Rounding& total, const SumRounding& sum, double epsilon) {
  total.typical = std::hypot(total.typical, epsilon * sum.typical());
  total.worst = std::hypot(total.worst, epsilon * sum.worst());
}

}  // namespace

Problem::Problem(const ReferenceMatrix& of, Proximal terms, Vector rhs, Vector solution,
                 const Vector& given_start, Vector prior)
    : system(&of), proximal(std::move(terms)), b(std::move(rhs)), x(std::move(solution)) {
  const int own = of.row_exponent(b.data(), b.size(), "b").value_or(0);
  scale(b.data(), b.size(), -own);
  for (std::int64_t i = 0; i < b.size(); ++i) b[i] *= of.root_weights[i];
  if (of.parts_are_rows)
    b = (Vector(of.data_rows) << b.real().cast<Number>(), b.imag().cast<Number>()).finished();
  const int so_far = own + of.root_weight_exponent;
  const std::optional<int> rest = of.row_exponent(b.data(), b.size(), "b");

  const std::optional<int> given = exponent_of(given_start.data(), given_start.size(), "the start vector");
  start = proximal.project(given_start);
  rhs_exponent = rest ? so_far + *rest : given.value_or(0) + of.exponent;
  // Bounds or a prior may hold x far above b's scale.
  const Vector least = proximal.project(Vector::Zero(x.size()));
  if (const std::optional<int> forced = std::max(exponent_of(least.data(), least.size(), "a bound"),
                                                 exponent_of(prior.data(), prior.size(), "the prior"))) {
    const int size = *forced + of.exponent;
    rhs_exponent = rest || given ? std::max(rhs_exponent, size) : size;
  }

  scale(b.data(), b.size(), so_far - rhs_exponent);
  b.conservativeResizeLike(Vector::Zero(of.a.rows()));
  const int x_exponent = of.exponent - rhs_exponent;
  scale(x.data(), x.size(), x_exponent);
  scale(start.data(), start.size(), x_exponent);
  proximal.rescale(x_exponent, -of.exponent);
  scale(prior.data(), prior.size(), x_exponent);
  for (std::int64_t j = 0; j < prior.size() && of.ranks->index == 0; ++j)
    b[of.data_rows + j] = of.a.coeff(of.data_rows + j, j) * prior[j];
  // An iterate that decays towards zero underflows in the solver's scale, and any x may in the caller's.
  underflow =
      of.epsilon * of.epsilon * norm(start) + std::ldexp(of.least_number, x_exponent) * std::sqrt(x.size());
}

Vector Problem::residual(const Vector& v) const { return b - Vector(system->a * v); }

Residuals Problem::residuals(const Vector& v, double step) const {
  const Matrix& a = system->a;
  const Vector r = residual(v);
  const Vector gradient = system->adjoint_times(r);
  Residuals result{system->row_norm(r), system->row_norm(r.head(system->data_rows)), norm(gradient), {}, {}};
  std::vector<SumRounding> columns(a.cols());
  for (std::int64_t i = 0; i < a.rows(); ++i) {
    SumRounding row;
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) {
      row.add(entry.value() * v[entry.col()]);
      columns[entry.col()].add(std::conj(entry.value()) * r[i]);
    }
    row.add(-b[i]);
    accumulate(result.rounding, row, system->epsilon);
  }
  for (const SumRounding& column : columns) accumulate(result.normal_rounding, column, system->epsilon);
  Ranks& ranks = *system->ranks;
  result.rounding = {ranks.norm_of(result.rounding.typical), ranks.norm_of(result.rounding.worst)};
  // The ranks' parts of a column are added up in turn, and each addition rounds.
  const double typical = ranks.sum_of(result.normal_rounding.typical);
  result.normal_rounding = {typical,
                            ranks.sum_of(result.normal_rounding.worst) + (ranks.count - 1) * typical / 2};
  result.rounding.typical += system->norm * underflow;
  result.rounding.worst += system->norm * underflow;
  result.normal_rounding.typical += system->norm * result.rounding.typical;
  result.normal_rounding.worst += system->norm * result.rounding.worst;
  if (!proximal.has_any()) return result;

  // The step is a difference of two points, each rounded in proportion to its own size. A user's prox may
  // pass through a transform and back.
  const double cancellation =
      (proximal.user ? 16 : 1) * system->epsilon * (norm(v) / step + result.normal_norm);
  result.normal_rounding.typical += 2 * cancellation;
  result.normal_rounding.worst += 4 * cancellation;
  result.normal_norm = proximal.why_incomplete() != nullptr
                           ? std::nan("")
                           : norm(v - proximal.minimise(v + step * gradient, step)) / step;
  return result;
}

Problem Problem::with_scaled_columns(const ReferenceMatrix& scaled, const RealVector& factors) const {
  Problem result = *this;
  result.system = &scaled;
  for (std::int64_t j = 0; j < factors.size(); ++j) {
    result.x[j] /= factors[j];
    result.start[j] /= factors[j];
    result.underflow = std::max(result.underflow, underflow / factors[j]);
    if (proximal.has_l1()) result.proximal.l1[j] *= factors[j];
    if (proximal.lower.size() == 0) continue;
    result.proximal.lower[j] /= factors[j];
    result.proximal.upper[j] /= factors[j];
  }
  return result;
}

}  // namespace warpsolve::detail::verification
