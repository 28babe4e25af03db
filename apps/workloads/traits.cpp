#include "apps/workloads/traits.hpp"

#include <algorithm>
#include <numeric>

#include "apps/workloads/rows.hpp"
#include "kernels/core/canonical.hpp"

namespace warpsolve::workloads {
namespace {

std::vector<std::int32_t> numbers(std::int64_t count, bool shuffled) {
  std::vector<std::int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t k = count - 1; shuffled && k > 0; --k)
    std::swap(order[k], order[detail::scramble(k) % (k + 1)]);
  return order;
}

std::vector<std::int32_t> row_order(const auto& plain, Order order) {
  std::vector<std::int32_t> rows =
      numbers(plain.rows, order == Order::rows_shuffled || order == Order::shuffled);
  if (order != Order::rows_by_column) return rows;
  std::vector<std::pair<std::int32_t, std::int32_t>> keyed;
  keyed.reserve(rows.size());
  for (const std::int32_t row : rows) {
    keyed.emplace_back(plain.offsets[row] < plain.offsets[row + 1] ? plain.columns[plain.offsets[row]] : 0,
                       row);
  }
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, rows.begin(), [](const auto& pair) { return pair.second; });
  return rows;
}

template <Scalar T>
T value_at(std::int64_t row, std::int64_t column, const Traits& traits) {
  if (traits.symmetric && row > column) std::swap(row, column);
  float re = draw(row, column, real);
  float im = draw(row, column, imaginary);
  if (traits.distinct_values > 0) {
    re = std::floor(re * as_float(traits.distinct_values) + 1) / as_float(traits.distinct_values);
    im = 1 - re;
  }
  if constexpr (ComplexScalar<T>) {
    return T(re - 0.25F, traits.real ? 0 : im - 0.5F);
  } else {
    return re - 0.25F;
  }
}

}  // namespace

template <Scalar T>
CsrMatrix<T> with_traits(const CsrMatrix<T>& plain, const Traits& traits, detail::ThreadPool& pool) {
  const std::vector<std::int32_t> rows = row_order(plain, traits.order);
  const std::vector<std::int32_t> columns = numbers(plain.cols, traits.order == Order::shuffled);
  const std::int64_t first_dummy = plain.cols + traits.full_columns;
  const int added = traits.full_columns + (traits.dummy_columns > 0 ? 1 : 0);
  const std::int64_t cols = first_dummy + traits.dummy_columns;
  const std::int64_t penalty_rows = traits.penalty_entries > 0 ? cols + 1 - traits.penalty_entries : 0;

  CsrMatrix<T> a{plain.rows + penalty_rows, cols};
  a.offsets.reserve(a.rows + 1);
  for (const std::int32_t row : rows)
    a.offsets.push_back(a.offsets.back() + plain.offsets[row + 1] - plain.offsets[row] + added);
  while (std::ssize(a.offsets) <= a.rows) a.offsets.push_back(a.offsets.back() + traits.penalty_entries);
  pool.run(2, [&](int array) {
    array == 0 ? a.values.resize(a.offsets.back()) : a.columns.resize(a.offsets.back());
  });

  const auto fill_row = [&](std::int64_t i) {
    const std::int64_t row = i < plain.rows ? rows[i] : i;
    std::int64_t to = a.offsets[i];
    const auto add = [&](std::int64_t column) {
      a.columns[to] = column < plain.cols ? columns[column] : static_cast<std::int32_t>(column);
      a.values[to++] = value_at<T>(row, column, traits);
    };
    if (i >= plain.rows) {
      for (int k = 0; k < traits.penalty_entries; ++k) add(i - plain.rows + k);
      return;
    }
    for (std::int64_t k = plain.offsets[row]; k < plain.offsets[row + 1]; ++k) add(plain.columns[k]);
    for (std::int64_t column = plain.cols; column < first_dummy; ++column) add(column);
    if (traits.dummy_columns > 0) add(first_dummy + row % traits.dummy_columns);
  };
  const int parts = 16 * pool.threads();
  const std::vector<std::int64_t> bounds = detail::split_rows(a.offsets, parts);
  pool.run(parts, [&](int part) {
    for (std::int64_t i = bounds[part]; i < bounds[part + 1]; ++i) fill_row(i);
  });
  if (traits.order == Order::shuffled) detail::sort_and_sum(a, pool);
  return a;
}

#define WARPSOLVE_INSTANTIATE(T) \
  template CsrMatrix<T> with_traits(const CsrMatrix<T>&, const Traits&, detail::ThreadPool&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::workloads
