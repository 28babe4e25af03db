#include "kernels/cpu/entries.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace warpsolve::detail::cpu {
namespace {

/// A layout cannot tell its padding from explicit zeros, so those are listed apart.
template <class T>
void for_each_exact_entry(const Layout<T>& layout, ThreadPool& pool, const auto& visit) {
  layout.for_each_entry(
      [&](std::int64_t row, std::int64_t column, T value) {
        if (!is_zero(value)) visit(row, column, value);
      },
      &pool);
  for (const auto& [row, column] : layout.zeros) visit(row, column, T{});
}

template <class T>
void sort_row(int* columns, T* values, int length) {
  if (std::is_sorted(columns, columns + length)) return;
  std::vector<std::pair<int, T>> entries(length);
  for (int k = 0; k < length; ++k) entries[k] = {columns[k], values[k]};
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (int k = 0; k < length; ++k) std::tie(columns[k], values[k]) = entries[k];
}

}  // namespace

template <class T>
std::vector<CsrBlock<T>> collect_entries(const Layout<T>& layout, const OperatorFacts& facts,
                                         Context& context, std::int64_t block_entries) {
  std::vector<std::int64_t> starts(facts.rows + 1);
  for_each_exact_entry(layout, context.pool(), [&](std::int64_t row, std::int64_t, T) { ++starts[row]; });
  Context::exclusive_sum(starts.data(), std::ssize(starts));
  Allocator& memory = context.allocator();
  std::vector<CsrBlock<T>> blocks;
  for (std::int64_t first = 0; first < facts.rows || blocks.empty();) {
    const auto beyond = std::upper_bound(starts.begin() + first, starts.end(), starts[first] + block_entries);
    const std::int64_t last = std::min(facts.rows, std::max(first + 1, beyond - starts.begin() - 1));
    const std::int64_t rows = last - first;
    auto offsets = memory.uninitialised<int>(rows + 1);
    for (std::int64_t i = 0; i <= rows; ++i)
      offsets.data()[i] = static_cast<int>(starts[first + i] - starts[first]);
    auto columns = memory.uninitialised<int>(offsets.data()[rows]);
    auto values = memory.uninitialised<T>(columns.size());
    std::vector<int> next(offsets.data(), offsets.data() + rows);
    for_each_exact_entry(layout, context.pool(), [&](std::int64_t row, std::int64_t column, T value) {
      if (row < first || row >= last) return;
      const int k = next[row - first]++;
      columns.data()[k] = static_cast<int>(column);
      values.data()[k] = value;
    });
    context.for_each(rows, [&](std::int64_t i) {
      const int begin = offsets.data()[i];
      sort_row(columns.data() + begin, values.data() + begin, next[i] - begin);
    });
    blocks.push_back({first, owning_csr(static_cast<int>(rows), static_cast<int>(facts.cols),
                                        std::move(offsets), std::move(columns), std::move(values))});
    first = last;
  }
  return blocks;
}

template <class T>
SharedCsr<T> adjoint_of(const CsrPointers<T>& csr, Allocator& memory) {
  auto offsets = memory.zeroed<int>(csr.cols + 1);
  for (int k = 0; k < csr.nnz; ++k) ++offsets.data()[csr.columns[k] + 1];
  std::partial_sum(offsets.data(), offsets.data() + offsets.size(), offsets.data());
  auto columns = memory.uninitialised<int>(csr.nnz);
  auto values = memory.uninitialised<T>(csr.nnz);
  std::vector<int> next(offsets.data(), offsets.data() + csr.cols);
  for (int row = 0; row < csr.rows; ++row) {
    for (int k = csr.offsets[row]; k < csr.offsets[row + 1]; ++k) {
      const int to = next[csr.columns[k]]++;
      columns.data()[to] = row;
      values.data()[to] = conjugate(csr.values[k]);
    }
  }
  return owning_csr(csr.cols, csr.rows, std::move(offsets), std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T)                                                                      \
  template std::vector<CsrBlock<T>> collect_entries(const Layout<T>&, const OperatorFacts&, Context&, \
                                                    std::int64_t);                                    \
  template SharedCsr<T> adjoint_of(const CsrPointers<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
