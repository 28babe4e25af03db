// Triangular factors of a matrix on the host: complete ones where the fill allows, and otherwise incomplete.
#pragma once

#include <functional>
#include <memory>

#include "kernels/core/arithmetic.hpp"
#include "solver/preconditioners/factors/host_csr.hpp"
#include "solver/preconditioners/factors/ordering.hpp"

namespace warpsolve::detail::factors {

struct Request {
  bool definite = false;  ///< The factors' product must be Hermitian and positive definite.
  double shift = 0;       ///< Of a Hermitian matrix's diagonal, relative to that.
  /// In its place, if that is larger and the complete factors show the matrix to be singular.
  double shift_if_singular = 0;
  /// A matrix that is worse conditioned than this, once scaled, gets no complete factors.
  double most_condition = infinity;
  double most_seconds = infinity;  ///< By a model of one core, which reads no clock.
  double most_bytes = infinity;
  bool may_decline = false;  ///< Rather than make incomplete factors that seldom repay.
};

struct Factors {
  /// out = M^-1 in. Empty if the matrix was declined, or no factors could be found.
  std::function<void(const void* in, void* out)> solve{};
  /// By the model: what they took, or else what would let another try go further.
  double seconds = infinity;
  std::shared_ptr<const Ordering> ordering{};
  double condition = 1;                    ///< Of complete ones' product, once scaled, and from below.
  double seconds_for_complete = infinity;  ///< Of incomplete ones, where only time was short.
};

/// An `earlier` ordering is used if it is of the same pattern.
template <class Scalar>
Factors factorise(HostCsr<Scalar> a, const Request& request, std::shared_ptr<const Ordering> earlier);

}  // namespace warpsolve::detail::factors
