// Algebraic multigrid, as the rest of the solver sees it. It is compiled for each back end apart.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <utility>
#include <vector>
#include <warpsolve/summary.hpp>

#include "kernels/core/csr_block.hpp"
#include "kernels/core/operator.hpp"

namespace warpsolve::detail::multigrid {

/// A level this small is solved exactly. Inverting a larger one would take longer than coarsening it.
inline constexpr int default_coarsest = 100;
/// The work of a coarse level grows as the cube of their number.
inline constexpr int most_near_null = 32;

struct Request {
  bool hermitian = false;           ///< The matrix is, and the cycle must then be positive definite.
  double scale = 1;                 ///< The stored matrix times this is the working one.
  int node_size = 0;                ///< 0 to detect it.
  const void* near_null = nullptr;  ///< The user's vectors, end to end in the context's memory.
  int near_null_count = 0;
  bool may_decline = false;  ///< A matrix that shows no sign of suiting multigrid gets no hierarchy.
  bool lean = false;         ///< No prolongator is smoothed, which saves memory.
  int coarsest = default_coarsest;
  int largest_node = 8;  ///< That is detected.
};

/// Orthonormal vectors in the context's memory, and then nulls.
using NullVectors = std::array<const void*, 8>;

class AnyCycle : public Operator {
 public:
  /// Later cycles ignore their input's part along these. They would magnify the rounding there, until a
  /// Krylov method left a residual that had nearly converged.
  void ignore(const NullVectors& vectors) {
    if (std::exchange(ignored_, vectors) != vectors) facts_.revision = next_revision();
  }

 protected:
  NullVectors ignored_{};
};

struct Made {
  std::shared_ptr<AnyCycle> cycle{};  ///< Null if the matrix was declined, or is several row blocks.
  Multigrid summary{};
  /// A bound on the matrix's, where every null vector would have reached the coarse levels.
  std::optional<std::int64_t> most_nullity{};
};

/// `earlier` is empty, or was made for the same request but other values. What still suits is taken out of
/// it.
template <class ContextType, class T>
Made set_up(ContextType& context, std::vector<CsrBlock<T>> entries, const Request& request,
            double seconds_per_sweep, Made earlier);

}  // namespace warpsolve::detail::multigrid
