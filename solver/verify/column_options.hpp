// The options of one column of x, taken from those that hold a value for each.
#pragma once

#include <cstdint>
#include <span>
#include <warpsolve/summary.hpp>

namespace warpsolve::detail::verification {

class ColumnOptions {
 public:
  /// Refuses lists that do not fit the summaries. It refers to both arguments.
  ColumnOptions(const SolveOptions& options, std::span<const Summary> summaries, std::int64_t rows,
                std::int64_t cols);

  /// Their `damp` and `noise` are this column's, and each array is one set.
  SolveOptions operator[](std::size_t column) const;
  /// Whether all columns have the same weights and penalty rows.
  [[nodiscard]] bool share_rows() const;

 private:
  [[nodiscard]] bool is_stack(const std::optional<TypedArray>& array, std::size_t length) const;
  template <class Term>
  void select(Term& term, std::size_t length, std::size_t column) const;

  const SolveOptions& options_;
  std::span<const Summary> summaries_;
  std::size_t rows_;
  std::size_t cols_;
};

}  // namespace warpsolve::detail::verification
