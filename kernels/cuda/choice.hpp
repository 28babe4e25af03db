// Builds the layout that a plan, and the trials that it calls for, choose for one block of CSR.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/layouts/two_pass.hpp"
#include "kernels/cuda/ordering.hpp"
#include "kernels/plan/plan.hpp"

namespace warpsolve::detail::cuda {

/// How a layout was chosen, so that it can be built again with new values.
struct Choice {
  Candidate candidate{};
  Packing packing = Packing::whole;       ///< That the values allowed.
  std::optional<Winners> products{};      ///< Of two passes.
  std::shared_ptr<const Choice> inner{};  ///< Of a composite.
  std::shared_ptr<const Ordering> ordering{};

  /// "NAME: reason"
  [[nodiscard]] std::string description() const;
};

template <class T>
struct Chosen {
  std::unique_ptr<Layout<T>> layout;
  Choice choice;
};

/// Empty if the forced layout cannot hold the matrix.
template <class T>
std::optional<Chosen<T>> choose_layout(const Blueprint<T>& blueprint, const PlanRequest& request);

/// With no trial, unless the values now pack differently. Empty if the pattern no longer fits.
template <class T>
std::optional<Chosen<T>> repeat_layout(const Blueprint<T>& blueprint, const PlanRequest& request,
                                       const Choice& earlier);

}  // namespace warpsolve::detail::cuda
