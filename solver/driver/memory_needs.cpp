#include "solver/driver/memory_needs.hpp"

#include <algorithm>

#include "solver/driver/problem.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {

double most_system_bytes(ScalarType scalar, std::int64_t rows, std::int64_t cols,
                         const SolveOptions& options) {
  const auto scalar_bytes = static_cast<double>(Precision{scalar}.bytes());
  VectorCounts vectors;
  double scratch = 0;
  double blocks = 0;
  for (const Attempt& attempt : possible_attempts({.rows = rows, .cols = cols}, options)) {
    const SystemNeeds needs{
        needs_of(scalar, recipe_for(rows, cols, options, attempt)),
        !options.cones.empty() || is_coupled(options) || is_operator(attempt.precondition)};
    vectors = {std::max(vectors.rows, needs.vectors().rows), std::max(vectors.cols, needs.vectors().cols)};
    scratch = std::max(scratch, static_cast<double>(needs.method.scratch_bytes));
    if (attempt.precondition == Preconditioner::block) {
      blocks += static_cast<double>(cols * options.block_size.value_or(largest_detected_block)) *
                (scalar_bytes + sizeof(int));
    }
  }
  // The weights, the scales, both bounds, and what judging x takes. A derived matrix has copies of b and x.
  const bool is_derived = options.real || has_penalty_rows(options) ||
                          options.damp_rule != DampingRule::given || !options.dampings.empty();
  if (has_penalty_rows(options)) rows += (1 + std::ssize(options.shape)) * cols;
  const std::int64_t terms = (is_derived ? 8 : 3) * rows + (is_derived ? 10 : 6) * cols;
  return static_cast<double>(vectors.elements(rows, cols) + terms) * scalar_bytes + scratch + blocks;
}

int basis_room(const Setup& setup, const SolveOptions& options) {
  // Each step reads the whole basis twice, which past this outweighs most matrices.
  constexpr std::int64_t most_vectors = 400;
  constexpr std::int64_t most_bytes = std::int64_t{2} << 30;
  const auto each =
      static_cast<std::int64_t>(Precision{setup.scalar}.bytes()) * std::max<std::int64_t>(setup.cols, 1);
  const std::int64_t steps =
      std::min({setup.rows, setup.cols, options.iterations.value_or(options.max_iterations)});
  return static_cast<int>(
      std::clamp<std::int64_t>(steps, 1, std::clamp<std::int64_t>(most_bytes / each, 16, most_vectors)));
}

double derived_bytes(const Setup& setup, const SolveOptions& options) {
  const Precision precision{setup.scalar};
  const auto scalar_bytes = static_cast<double>(precision.bytes());
  const auto cols = static_cast<double>(setup.cols);
  const double parts = options.real && precision.complex() ? 2 : 1;
  const double subsets =
      options.row_subsets.empty()
          ? options.subsets.value_or(1)
          : static_cast<double>(std::min<std::int64_t>(std::ranges::max(options.row_subsets), most_subsets) +
                                1);
  // A layout may hold the matrix and its adjoint, and is built from two more copies.
  const double csr = static_cast<double>(setup.nnz + setup.rows) * (scalar_bytes + parts * sizeof(int));
  const double copies = (parts - 1) + (has_penalty_rows(options) ? 1 : 0) + (subsets > 1 ? 1 : 0);
  double bytes = copies > 0 ? (2 * copies + 2) * csr : 0;
  if (has_penalty_rows(options))
    bytes += 4 * (1 + 2 * static_cast<double>(options.shape.size())) * cols * (scalar_bytes + 8);
  if (subsets > 1) bytes += subsets * cols * (3 * scalar_bytes + 8);
  if (is_hybrid(options, 1)) bytes += basis_room(setup, options) * cols * scalar_bytes;
  return bytes;
}

RemedyNeeds remedy_needs(const Setup& setup, const SolveOptions& options) {
  // They are built in double precision, and each near-null vector adds an entry to every row of a
  // prolongator.
  const double entry_bytes = (Precision{setup.scalar}.complex() ? 16 : 8) + sizeof(int);
  const double near_null = options.near_null ? static_cast<double>(options.near_null.array()->size) : 0;
  const double entries = static_cast<double>(setup.nnz + setup.cols) + 4 * near_null;
  const auto cols = static_cast<double>(setup.cols);
  RemedyNeeds needs;
  for (const Attempt& attempt : possible_attempts({.rows = setup.rows, .cols = setup.cols}, options)) {
    if (!is_inverse(attempt.precondition)) continue;
    // A small matrix gets room for complete factors.
    const double fill =
        attempt.precondition == Preconditioner::ilu ? std::min({2 * cols * cols, 40 * entries, 4e6}) : 0;
    const double copies = setup.rows == setup.cols ? 6 : 12;
    needs = {std::max(needs.bytes, entry_bytes * (copies * entries + fill)),
             needs.is_optional && attempt.is_optional};
  }
  return needs;
}

}  // namespace warpsolve::detail
