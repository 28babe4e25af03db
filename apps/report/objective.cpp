#include <cmath>
#include <complex>

#include "apps/report/report.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::report {
namespace {

using Number = std::complex<double>;

template <class T>
void add_grid_terms(Objective& objective, std::span<const T> x, const SolveOptions& options) {
  for (std::int64_t j = 0; j < std::ssize(x); ++j) {
    double length = 0;
    std::int64_t stride = std::ssize(x);
    for (const std::int64_t extent : options.shape) {
      stride /= extent;
      if (j / stride % extent + 1 < extent)
        length = std::hypot(length, std::abs(Number(x[j + stride]) - Number(x[j])));
    }
    objective.smooth += std::pow(options.smooth * length, 2) / 2;
    objective.tv += options.tv * length;
  }
}

}  // namespace

Objective& Objective::operator+=(const Objective& other) {
  for (const auto& [name, part] : parts) this->*part += other.*part;
  return *this;
}

template <Scalar T>
ColumnReport describe_column(Summary summary, std::span<const T> x, std::size_t column,
                             const SolveOptions& options) {
  Objective objective{.misfit = std::pow(summary.residual_norm, 2) / 2};
  if (const auto& priors = options.prior.array()) {
    const T* prior = static_cast<const T*>(priors->data) + (priors->size > x.size() ? column * x.size() : 0);
    for (std::size_t j = 0; j < x.size(); ++j) {
      const Number difference = Number(x[j]) - Number(prior[j]);
      objective.damping += std::norm(summary.damp * (options.real ? difference.real() : difference)) / 2;
    }
  } else if (summary.damp > 0) {
    objective.damping = std::pow(summary.damp * summary.solution_norm, 2) / 2;
  }
  for (std::size_t j = 0; j < x.size() && options.l1 > 0; ++j)
    objective.l1 += options.l1 * std::abs(Number(x[j]));
  if (options.tv > 0 || options.smooth > 0) add_grid_terms(objective, x, options);
  return {std::move(summary), objective};
}

#define WARPSOLVE_INSTANTIATE(T) \
  template ColumnReport describe_column(Summary, std::span<const T>, std::size_t, const SolveOptions&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::report
