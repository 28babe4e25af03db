// Lists every term of some rows of a sparse product, sorts them by place, and sums those that share one.
#include <bit>

#include "kernels/cuda/row_loop.cuh"
#include "kernels/cuda/sorting.hpp"
#include "kernels/cuda/sparse_product.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// Which of `count` ranges, given their starts, holds the item.
__device__ std::int64_t range_of(const std::int64_t* starts, std::int64_t count, std::int64_t item) {
  return search(0, count, [=](std::int64_t range) { return starts[range + 1] > item; });
}

template <class T>
struct Terms {
  Buffer<std::uint64_t> places;  ///< The position in the list of rows, times the columns, plus the column.
  Buffer<std::uint32_t> order;
  Buffer<T> values;
};

template <class T>
bool list_terms(Context& context, CsrPointers<T> a, CsrPointers<T> b, const int* rows, int count,
                std::int64_t most_terms, Terms<T>& terms) {
  Allocator& memory = context.allocator();
  const auto entry_starts = memory.uninitialised<std::int64_t>(count + 1);
  std::int64_t* const first_entry = entry_starts.data();
  context.for_each(count, [=] __device__(std::int64_t r) {
    first_entry[r] = a.offsets[rows[r] + 1] - a.offsets[rows[r]];
  });
  const std::int64_t entries = context.exclusive_sum(first_entry, entry_starts.size());

  const auto term_starts = memory.uninitialised<std::int64_t>(entries + 1);
  std::int64_t* const first_term = term_starts.data();
  context.for_each(entries, [=] __device__(std::int64_t e) {
    const std::int64_t r = range_of(first_entry, count, e);
    const std::int64_t k = a.offsets[rows[r]] + e - first_entry[r];
    first_term[e] = is_zero(a.values[k]) ? 0 : b.offsets[a.columns[k] + 1] - b.offsets[a.columns[k]];
  });
  const std::int64_t total = context.exclusive_sum(first_term, term_starts.size());
  if (total > most_terms) return false;

  terms = {memory.uninitialised<std::uint64_t>(total), memory.uninitialised<std::uint32_t>(total),
           memory.uninitialised<T>(total)};
  context.for_each(total, [=, places = terms.places.data(), order = terms.order.data(),
                           values = terms.values.data()] __device__(std::int64_t t) {
    const std::int64_t e = range_of(first_term, entries, t);
    const std::int64_t r = range_of(first_entry, count, e);
    const std::int64_t k = a.offsets[rows[r]] + e - first_entry[r];
    const std::int64_t l = b.offsets[a.columns[k]] + t - first_term[e];
    places[t] = r * b.cols + b.columns[l];
    order[t] = static_cast<std::uint32_t>(t);
    values[t] = times(a.values[k], b.values[l]);
  });
  return true;
}

}  // namespace

template <class T>
SharedCsr<T> product_by_sorting(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                                const int* rows, int count, std::int64_t most_terms) {
  Allocator& memory = context.allocator();
  Terms<T> terms;
  if (!list_terms(context, a, b, rows, count, std::min(most_terms, default_block_entries), terms))
    return nullptr;
  const std::uint64_t cols = b.cols;
  const std::int64_t total = terms.places.size();
  sort_pairs(terms.places, terms.order, static_cast<int>(std::bit_width(count * cols | 1U)), memory);
  const std::uint64_t* const places = terms.places.data();

  const auto earlier_places = memory.uninitialised<std::int64_t>(total + 1);
  std::int64_t* const entry_of = earlier_places.data();
  context.for_each(
      total, [=] __device__(std::int64_t t) { entry_of[t] = t == 0 || places[t] != places[t - 1] ? 1 : 0; });
  const auto nnz = static_cast<int>(context.exclusive_sum(entry_of, earlier_places.size()));

  const auto runs = memory.uninitialised<int>(nnz + 1);
  auto offsets = memory.uninitialised<int>(count + 1);
  auto columns = memory.uninitialised<int>(nnz);
  auto values = memory.uninitialised<T>(nnz);
  context.for_each(total + 1, [=, run = runs.data(), column = columns.data()] __device__(std::int64_t t) {
    if (t < total && entry_of[t + 1] == entry_of[t]) return;
    run[entry_of[t]] = static_cast<int>(t);
    if (t < total) column[entry_of[t]] = static_cast<int>(places[t] % cols);
  });
  context.for_each(count + 1, [=, offset = offsets.data()] __device__(std::int64_t r) {
    offset[r] =
        static_cast<int>(entry_of[search(0, total, [&](std::int64_t t) { return places[t] >= r * cols; })]);
  });
  RowLoop<Context>(context, {runs.data(), nnz, static_cast<int>(total)})
      .reduce<T>([order = terms.order.data(), of = terms.values.data()] __device__(
                     int, int t) { return of[order[t]]; },
                 [to = values.data()] __device__(int entry, T sum) { to[entry] = sum; });
  return owning_csr(count, b.cols, std::move(offsets), std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T)                                                                   \
  template SharedCsr<T> product_by_sorting(Context&, const CsrPointers<T>&, const CsrPointers<T>&, \
                                           const int*, int, std::int64_t);
WARPSOLVE_INSTANTIATE(double)
WARPSOLVE_INSTANTIATE(Complex<double>)

}  // namespace warpsolve::detail::cuda
