#include "solver/driver/subsets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solver/driver/probes.hpp"
#include "solver/driver/user_reals.hpp"
#include "solver/options/terms.hpp"
#include "solver/survey/lines.hpp"

namespace warpsolve::detail {
namespace {

/// The rows of each subset.
std::vector<std::vector<int>> gather(std::span<const std::int64_t> subset_of, std::int64_t rows) {
  if (std::ssize(subset_of) != rows)
    refuse("there are subsets for {} rows, but the matrix has {}", subset_of.size(), rows);
  std::vector<std::vector<int>> subsets;
  for (int row = 0; row < rows; ++row) {
    const std::int64_t subset = subset_of[row];
    if (subset < 0 || subset >= most_subsets)
      refuse("the subset of row {} is {}; subsets are numbered from 0 to {}", row, subset, most_subsets - 1);
    if (subset >= std::ssize(subsets)) subsets.resize(subset + 1);
    subsets[subset].push_back(row);
  }
  std::erase_if(subsets, [](const std::vector<int>& subset) { return subset.empty(); });
  return subsets;
}

/// The real parts of a product with ones, in the scaled problem's units.
std::vector<double> signed_sums(Engine& engine, Precision precision, Direction direction, double scale) {
  Probes probes(engine, precision);
  const OperatorFacts& facts = engine.matrix().facts();
  const Probes::Vector ones = probes.vector(direction == Direction::forward ? facts.cols : facts.rows);
  const double unit = std::ldexp(1.0, std::ilogb(scale) / 2);
  engine.passes().add_multiple(ones.at, 0, {unit, 0}, nullptr, nullptr);
  const Probes::Vector product = probes.product(direction, ones);
  const Probes::Vector parts = probes.vector(product.at.length);
  engine.passes().to_reals(product.at, parts.at.data);
  std::vector<double> sums =
      download_reals(engine.context().allocator(), precision, parts.at.data, parts.at.length);
  for (double& sum : sums) sum *= scale / unit;
  return sums;
}

double inverse_or_zero(double sum) { return sum > 0 ? 1 / sum : 0; }

}  // namespace

std::vector<std::int64_t> deal_rows(const OperatorFacts& matrix, int count) {
  // A run should be long enough to meet every column, as a whole view of a scanner does.
  constexpr std::int64_t most_runs = 8;
  const std::int64_t runs =
      count * std::clamp<std::int64_t>(matrix.nnz / (4 * std::max<std::int64_t>(matrix.cols, 1) * count), 1,
                                       most_runs);
  // By the golden section, each subset is unlike the last few.
  auto stride = std::max<std::int64_t>(1, std::llround(0.382 * count));
  while (std::gcd(stride, count) != 1) ++stride;
  std::vector<std::int64_t> turn(count);
  for (std::int64_t subset = 0; subset < count; ++subset) turn[subset * stride % count] = subset;
  std::vector<std::int64_t> subset_of(matrix.rows);
  for (std::int64_t row = 0; row < matrix.rows; ++row)
    subset_of[row] = turn[row * runs / matrix.rows % count];
  return subset_of;
}

KeptSubsets::KeptSubsets(Engine& engine, Precision precision, int matrix_exponent,
                         const SolveOptions& options)
    : precision_(precision),
      count_(options.subsets.value_or(1)),
      given_(options.row_subsets.begin(), options.row_subsets.end()),
      used_columns_(engine.matrix().facts().cols) {
  const OperatorFacts& facts = engine.matrix().facts();
  if (count_ > std::max<std::int64_t>(facts.rows, 1))
    refuse("{} subsets are more than the matrix's {} rows", count_, facts.rows);
  const auto subsets = gather(given_.empty() ? deal_rows(facts, count_) : given_, facts.rows);
  Allocator& memory = engine.context().allocator();
  const double scale = std::ldexp(1.0, -matrix_exponent);
  std::vector<double> row_factors;
  if (subsets.size() <= 1) {
    add(engine, scale, row_factors);
  } else {
    if (facts.matrix_free)
      refuse("subsets need the matrix's rows, which an operator does not give: leave them out");
    std::vector<Rearrangement> wanted;
    std::vector<int> order;
    for (const std::vector<int>& rows : subsets) {
      wanted.push_back({.rows = rows});
      order.insert(order.end(), rows.begin(), rows.end());
    }
    order_ = memory.upload(order);
    engine.rearrange(wanted, [&](const CsrArrays& arrays) {
      add(*engines_.emplace_back(engine.derive(precision.scalar, arrays)), scale, row_factors);
    });
  }
  upload_reals(row_factors, precision, factors_.emplace_back(), memory);
  view_ = {each_, order_.data(), factors_.back().data()};
  memory.trim();
}

void KeptSubsets::add(Engine& part, double scale, std::vector<double>& row_factors) {
  Allocator& memory = part.context().allocator();
  std::vector<double> rows = signed_sums(part, precision_, Direction::forward, scale);
  std::vector<double> columns;
  if (part.matrix().facts().matrix_free) {
    columns = signed_sums(part, precision_, Direction::adjoint, scale);
    for (const std::vector<double>& sums : {rows, columns}) {
      const auto [least, largest] = std::ranges::minmax_element(sums);
      has_negative_entries_ |= !sums.empty() && !(*least >= -100 * precision_.epsilon() * *largest);
    }
  } else {
    const Lines sums = line_squares(part.context(), part.matrix(), {.scale = scale, .takes_roots = true});
    const std::vector<double> magnitudes = memory.download(sums.rows.data(), sums.rows.size());
    const double least_share = 1 - std::sqrt(precision_.epsilon());
    for (std::size_t i = 0; i < rows.size(); ++i)
      has_negative_entries_ |= rows[i] < least_share * magnitudes[i] - precision_.epsilon();
    rows = magnitudes;
    columns = memory.download(sums.columns.data(), sums.columns.size());
  }
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (columns[j] > 0) {
      used_columns_[j] = 1;
      ++meetings_;
    }
    columns[j] = inverse_or_zero(columns[j]);
  }
  upload_reals(columns, precision_, factors_.emplace_back(), memory);
  each_.push_back({&part.matrix(), std::ssize(row_factors), factors_.back().data()});
  std::ranges::transform(rows, std::back_inserter(row_factors), inverse_or_zero);
}

double KeptSubsets::coverage() const {
  const double used = std::reduce(used_columns_.begin(), used_columns_.end());
  return used > 0 ? meetings_ / used / static_cast<double>(each_.size()) : 1;
}

bool KeptSubsets::suits(const SolveOptions& options) const {
  return count_ == options.subsets.value_or(1) && std::ranges::equal(given_, options.row_subsets);
}

}  // namespace warpsolve::detail
