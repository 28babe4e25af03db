// The subsets of the rows that sirt and mlem take in turn, each stored as a matrix of its own, and kept from
// one solve to the next.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/precision.hpp"
#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

/// Each row's subset, where the user gives only their number.
std::vector<std::int64_t> deal_rows(const OperatorFacts& matrix, int count);

class KeptSubsets {
 public:
  /// Refuses subsets that do not fit the matrix.
  KeptSubsets(Engine& engine, Precision precision, int matrix_exponent, const SolveOptions& options);

  [[nodiscard]] bool suits(const SolveOptions& options) const;
  [[nodiscard]] const Subsets& view() const { return view_; }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  /// Of the matrix. An operator shows only a negative sum.
  [[nodiscard]] bool has_negative_entries() const { return has_negative_entries_; }
  /// The mean share of the columns with an entry that a subset meets.
  [[nodiscard]] double coverage() const;
  /// 1 for each column with an entry, and 0 for the others.
  [[nodiscard]] const std::vector<double>& used_columns() const { return used_columns_; }

 private:
  void add(Engine& part, double scale, std::vector<double>& row_factors);

  Precision precision_;
  int count_;
  std::vector<std::int64_t> given_;
  std::uint64_t revision_ = next_revision();
  bool has_negative_entries_ = false;
  std::vector<double> used_columns_;
  double meetings_ = 0;  ///< Of a subset with a column.
  std::vector<std::unique_ptr<Engine>> engines_;
  std::vector<Buffer<std::byte>> factors_;
  Buffer<int> order_;
  std::vector<Subsets::One> each_;
  Subsets view_;
};

}  // namespace warpsolve::detail
