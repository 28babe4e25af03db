// Which layouts to try for a matrix on a GPU, and why: a pure function, so it is tested without one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/operator.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/layout_kind.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

enum class Kernels : std::uint8_t { any, ours, cusparse };

struct PlanRequest {
  Kernels kernels = Kernels::any;
  bool deterministic = false;
  std::optional<std::int64_t> expected_iterations{};
  bool whole_matrix = true;  ///< False for one of several row blocks, one rank's rows, or an inner layout.
  std::optional<LayoutKind> forced{};
  Use use{};
  std::optional<LayoutKind> inside{};  ///< The composite layout that this one will be part of.
};

struct Candidate {
  LayoutKind kind{};
  std::string reason{};
  double seconds = 0;  ///< Predicted.
  /// Once another has been built, this one is too only if the fastest so far takes longer than this.
  double challenges_above = infinity;
  bool tries_each_product = false;  ///< Two passes, for which `kind` stands in.
  bool second_algorithm = false;    ///< Of cuSPARSE, which is the deterministic one.
};

/// Most promising first. The first that accepts the matrix's exact structure and fits in memory leads, until
/// a challenger proves faster. A forced layout that cannot hold the matrix gives none.
std::vector<Candidate> plan(const MatrixStatistics& matrix, const DeviceFacts& device,
                            const PlanRequest& request);

/// The same for one product of a two-pass candidate. `matrix` is the one that it multiplies by.
std::vector<Candidate> plan_product(const Candidate& pair, const MatrixStatistics& matrix,
                                    const DeviceFacts& device, const PlanRequest& request);

bool can_hold(LayoutKind kind, const MatrixStatistics& matrix, const DeviceFacts& device,
              const PlanRequest& request);

}  // namespace warpsolve::detail
