#include "solver/verify/proximal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/core/errors.hpp"
#include "kernels/core/with_scalar.hpp"

namespace warpsolve::detail::verification {
namespace {

RealVector bound_values(const Bound& bound, const char* name, double open, const ReferenceMatrix& system) {
  if (bound.array()) return widened(*bound.array(), name, system.a.cols(), system.real_type).real();
  return RealVector::Constant(system.a.cols(), bound.value().value_or(open));
}

void check_cover(std::span<const std::int64_t> cones, std::int64_t length) {
  std::int64_t left = length;
  for (const std::int64_t size : cones) left = size >= 1 && size <= left ? left - size : -1;
  if (left != 0) refuse("the cones' sizes must be 1 or more, and add up to the {} columns", length);
}

void project_on_cone(Eigen::Ref<Vector> z) {
  const double head = z[0].real();
  const double tail = norm(z.tail(z.size() - 1));
  if (tail <= head) return;
  if (tail <= -head) {
    z.setZero();
    return;
  }
  const double radius = head / 2 + tail / 2;
  z *= radius / tail;
  z[0] = radius;
}

}  // namespace

Proximal::Proximal(const SolveOptions& options, const ReferenceMatrix& system)
    : cones(options.cones), tv(options.tv), user(options.prox) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (options.l1 > 0) l1.setConstant(system.a.cols(), options.l1);
  if (const auto& factors = options.l1_factors.array(); factors && has_l1())
    l1 = options.l1 * widened_factors(*factors, "l1 factors", system.a.cols(), system.real_type);
  if (options.lower || options.upper) {
    lower = bound_values(options.lower, "lower bounds", -infinity, system);
    upper = bound_values(options.upper, "upper bounds", infinity, system);
  }
  for (std::int64_t j = 0; j < lower.size(); ++j) {
    if (lower[j] <= upper[j] && lower[j] < infinity && upper[j] > -infinity) continue;
    refuse("no x[{}] lies between the bounds {} and {}", j, lower[j], upper[j]);
  }
  if (!cones.empty()) check_cover(cones, system.a.cols());
}

const char* Proximal::why_incomplete() const {
  if (tv > 0) return "with total variation it depends on the solver's dual variables";
  return user && user.memory != Memory::host ? "the prox runs on a device" : nullptr;
}

void Proximal::rescale(int x_shift, int matrix_shift) {
  scale(lower, x_shift);
  scale(upper, x_shift);
  scale(l1, x_shift + 2 * matrix_shift);
  tv = std::ldexp(tv, x_shift + 2 * matrix_shift);
  x_shift_ += x_shift;
  step_shift_ -= 2 * matrix_shift;
}

void Proximal::apply_user(Vector& z, double step) const {
  scale(z.data(), z.size(), -x_shift_);
  with_scalar(user.scalar, [&]<class T>(T) {
    std::vector<T> narrow(z.size());
    std::transform(z.begin(), z.end(), narrow.begin(), [](Number value) {
      if constexpr (ComplexScalar<T>) {
        return T(value);
      } else {
        return static_cast<T>(value.real());
      }
    });
    user.apply(narrow.data(), narrow.size(), std::ldexp(step, -step_shift_), {});
    std::copy(narrow.begin(), narrow.end(), z.begin());
  });
  scale(z.data(), z.size(), x_shift_);
}

/// In one dimension, the constrained minimum of a convex function is its free minimum, clamped.
Vector Proximal::minimise(Vector z, double step) const {
  if (user && step > 0 && why_incomplete() == nullptr) apply_user(z, step);
  for (std::int64_t j = 0; j < l1.size() && step > 0; ++j) {
    const double size = std::abs(z[j]);
    z[j] = size <= step * l1[j] ? 0 : z[j] * ((size - step * l1[j]) / size);
  }
  for (std::int64_t j = 0; j < lower.size(); ++j) z[j] = std::clamp(z[j].real(), lower[j], upper[j]);
  std::int64_t first = 0;
  for (const std::int64_t size : cones) {
    project_on_cone(z.segment(first, size));
    first += size;
  }
  return z;
}

}  // namespace warpsolve::detail::verification
