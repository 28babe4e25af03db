// The strong preconditioners, amg and ilu, as the rest of the solver sees them. Each is composed for the
// problem at hand from a few tools: normal equations, elimination, a split or a shift, and at the bottom
// multigrid or triangular factors.
#pragma once

#include <memory>
#include <optional>
#include <warpsolve/options.hpp>

#include "solver/methods/table.hpp"
#include "solver/preconditioners/factors/ordering.hpp"
#include "solver/preconditioners/multigrid/multigrid.hpp"

namespace warpsolve::detail::inverse {

/// What is inverted, and how. An inverse serves for as long as this stays the same.
struct Target {
  Preconditioner kind = Preconditioner::amg;
  /// The method's. For least squares the matrix is A^H W A + damp^2 I.
  Shape shape = Shape::square;
  bool may_be_indefinite = false;
  double scale = 1;  ///< The stored matrix times this is the working one.
  double damp = 0;
  const void* weights = nullptr;
  std::uint64_t weights_revision = 0;
  int node_size = 0;        ///< 0 to detect it.
  bool keeps_norm = false;  ///< It must not lead x along the null space.

  bool operator==(const Target&) const = default;
};

struct Limits {
  bool may_decline = false;        ///< A matrix that shows no sign of suiting the tools gets no inverse.
  double most_seconds = infinity;  ///< For factors, by their own model.
  double most_bytes = infinity;
};

struct Request : Target, Limits {  // NOLINT(misc-multiple-inheritance): both are plain data.
  /// Its near-null vectors, leanness and coarsest size.
  multigrid::Request multigrid{};
};

/// What a matrix's entries show of its null space, its empty columns aside.
struct Nullity {
  std::optional<std::int64_t> most{};
  /// The orthogonal projection on so many vectors that share no unknown, and that are likely to be null.
  std::shared_ptr<Operator> pieces{};
  std::int64_t piece_count = 0;
};

struct Inverse {
  std::shared_ptr<Operator> op{};  ///< Null if the matrix was declined.
  multigrid::Made multigrid{};     ///< The one inside it, if any.
  Nullity nullity{};
  /// By the factors' model: what they took, or else what would let another try go further.
  double seconds = infinity;
  double seconds_for_complete = infinity;  ///< Where its factors are incomplete only for lack of time.
  std::shared_ptr<const factors::Ordering> ordering{};
  /// Where the normal matrix is singular: by how much this raises the rounding in a gradient's norm.
  double noise_gain = 1;
  /// Of one that keeps the norm: how far rounding still takes x along the null space, over |x| + |b| / |A|.
  double leak = 0;

  [[nodiscard]] bool is_cycle() const { return op != nullptr && op == multigrid.cycle; }
};

/// `earlier` is empty, or was made for the same target but other values or limits.
template <class MatrixType>
Inverse set_up(MatrixType& matrix, const Request& request, Inverse earlier);

/// As far as diagonal dominance shows it: of the matrix, of a saddle point's blocks, or of rows stacked on.
template <class MatrixType>
Nullity find_nullity(MatrixType& matrix);

}  // namespace warpsolve::detail::inverse
