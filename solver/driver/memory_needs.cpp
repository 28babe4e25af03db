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
    const SystemNeeds needs{needs_of(scalar, recipe_for(rows, cols, options, attempt)),
                            !options.cones.empty() || is_operator(attempt.precondition)};
    vectors = {std::max(vectors.rows, needs.vectors().rows), std::max(vectors.cols, needs.vectors().cols)};
    scratch = std::max(scratch, static_cast<double>(needs.method.scratch_bytes));
    if (attempt.precondition == Preconditioner::block) {
      blocks += static_cast<double>(cols * options.block_size.value_or(largest_detected_block)) *
                (scalar_bytes + sizeof(int));
    }
  }
  // The weights, the scales, both bounds, and what judging x takes.
  const std::int64_t terms = 3 * rows + 6 * cols;
  return static_cast<double>(vectors.elements(rows, cols) + terms) * scalar_bytes + scratch + blocks;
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
