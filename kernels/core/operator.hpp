// Whatever a method can apply to a vector: a stored matrix, a user's callbacks, or a preconditioner. An
// operator is a host object that queues precompiled kernels in its context, so it adds no templates to a
// method.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <warpsolve/csr.hpp>
#include <warpsolve/operator.hpp>

#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

/// A number that nothing else in the process has, by which what was derived from an object knows it.
inline std::uint64_t next_revision() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

/// Where rows are split over ranks, these are of this rank's rows alone.
struct OperatorFacts {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;      ///< After summing repeated entries.
  double largest_entry = 0;  ///< The largest real or imaginary part, in magnitude.
  std::string plan{};
  bool uses_cusparse = false;
  bool matrix_free = false;
  bool has_adjoint = true;
  bool capturable = true;  ///< It does nothing on the host but queue work on the stream that it is given.
  std::size_t matrix_bytes = 0;
  std::size_t peak_bytes = 0;                ///< The most device memory that set-up held at once.
  double seconds_per_sweep = 0;              ///< A rough guess, which sizes the first batch of a solve.
  std::uint64_t revision = next_revision();  ///< Changes with the values.
};

inline OperatorFacts callback_facts(const Callbacks& callbacks) {
  // Nothing is known of their cost, so the first batch is one iteration.
  return {.rows = callbacks.rows,
          .cols = callbacks.cols,
          .plan = "matrix-free: the caller's products",
          .matrix_free = true,
          .has_adjoint = static_cast<bool>(callbacks.adjoint),
          .capturable = false,
          .seconds_per_sweep = 1};
}

enum class Direction : std::uint8_t { forward, adjoint };

class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] const OperatorFacts& facts() const { return facts_; }

  /// Queues the plain product for each of up to most_systems. Several share a read of the operator once
  /// fewest_shared_systems() has allowed it, and are then never captured. An adjoint is summed over ranks.
  virtual void multiply(Direction direction, std::span<const Multiply<void>> products, Stream stream) = 0;
  /// From how many systems on sharing is faster, or never_shared. The first call prepares for it.
  virtual int fewest_shared_systems() { return never_shared; }

 protected:
  OperatorFacts facts_;
};

/// How many vectors, as long as the rows and as the columns, one system's solve holds.
struct VectorCounts {
  int rows = 0;
  int cols = 0;

  [[nodiscard]] std::int64_t elements(std::int64_t row_count, std::int64_t column_count) const {
    return rows * row_count + cols * column_count;
  }
};

/// What a matrix is stored for, which its planner is told.
struct Use {
  bool adjoint = true;     ///< Otherwise only forward products are formed.
  VectorCounts vectors{};  ///< To leave room for.
};

/// Asks for the sums of w_i |r_i scale a_ij c_j|^2 over each row and each column. A null input stands for
/// ones.
struct LineSquares {
  double scale = 1;
  const void* weights = nullptr;
  const double* row_factors = nullptr;
  const double* column_factors = nullptr;
  double* of_rows = nullptr;
  double* of_columns = nullptr;
  bool takes_roots = false;  ///< Of each term, and so sums magnitudes.

  /// It stays within double's range, so that only a line of zeros sums to zero.
  template <class T>
  [[nodiscard]] WARPSOLVE_HD double term(std::int64_t row, std::int64_t column, T value) const {
    const double weight = weights != nullptr ? static_cast<const RealOf<T>*>(weights)[row] : 1;
    if (weight == 0 || (real_part(value) == 0 && imaginary_part(value) == 0)) return 0;
    auto entry = scale * convert<WideOf<T>>(value);
    if (row_factors != nullptr) entry = row_factors[row] * entry;
    if (column_factors != nullptr) entry = column_factors[column] * entry;
    const double square = std::min(std::max(weight * squared_magnitude(entry), 0x1p-960), 0x1p960);
    return takes_roots ? std::sqrt(square) : square;
  }
};

/// An operator with a fused sweep and, unless it is matrix-free, entries. cpu::Matrix and cuda::Matrix add
/// the typed products(), and entries(), which gives back the exact CSR with its explicit zeros.
class Matrix : public Operator {
 public:
  /// Keeps the plan, unless the values pack differently. If it throws, the old matrix stays.
  virtual void replace_values(const CsrArrays& arrays) = 0;

  /// These fill arrays in the context's memory, with the same bits on every run: each row's sum of |scale
  /// a_ij|, the lines' squares, and each row's entry on the diagonal, or zero.
  virtual void row_sums(double scale, double* sums) = 0;
  virtual void line_squares(const LineSquares& wanted) = 0;
  virtual void diagonal(void* entries) = 0;
};

}  // namespace warpsolve::detail
