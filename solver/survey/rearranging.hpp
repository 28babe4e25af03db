#pragma once

#include <numeric>
#include <vector>

#include "kernels/core/context.hpp"
#include "kernels/core/csr_block.hpp"
#include "solver/survey/rearrangement.hpp"

namespace warpsolve::detail {

/// Values are real parts, of which an entry has one or two.
template <class Real>
struct RearrangedRows {
  const int* sources;  ///< The row that each one copies.
  const std::int64_t* offsets;
  int* columns;
  Real* values;
  std::int64_t count;
  bool splits_parts;
};

template <class ContextType, class T>
void copy_rows(ContextType& context, const CsrBlock<T>& block, RearrangedRows<RealOf<T>> to) {
  const int lanes = context.location() == Memory::device ? 16 : 1;
  const CsrPointers<T> from = block.csr->pointers();
  const std::int64_t first_row = block.first_row;
  context.for_each(to.count * lanes, [=] WARPSOLVE_IN_CONTEXT(std::int64_t item) {
    const std::int64_t row = item / lanes;
    const std::int64_t source = to.sources[row] - first_row;
    if (source < 0 || source >= from.rows) return;
    const std::int64_t shift = to.offsets[row] - from.offsets[source];
    for (std::int64_t k = from.offsets[source] + item % lanes; k < from.offsets[source + 1]; k += lanes) {
      to.columns[k + shift] = from.columns[k];
      if (to.splits_parts) {
        to.values[k + shift] = row % 2 == 0 ? real_part(from.values[k]) : imaginary_part(from.values[k]);
      } else {
        reinterpret_cast<T*>(to.values)[k + shift] = from.values[k];
      }
    }
  });
}

template <class MatrixType>
void rearrange_entries(MatrixType& matrix, std::span<const Rearrangement> wanted, const UseArrays& use) {
  using T = MatrixType::Value;
  using Real = RealOf<T>;
  Allocator& memory = matrix.context().allocator();
  std::vector<CsrBlock<T>> blocks = matrix.entries();
  std::vector<int> lengths;
  for (const CsrBlock<T>& block : blocks) {
    const std::vector<int> offsets = memory.download(block.csr->offsets, block.csr->rows + 1);
    for (int i = 0; i < block.csr->rows; ++i) lengths.push_back(offsets[i + 1] - offsets[i]);
  }
  for (const Rearrangement& one : wanted) {
    const auto& [taken, splits_parts, below] = one;
    const int copies = splits_parts ? 2 : 1;
    std::vector<int> sources(copies * (taken.empty() ? lengths.size() : taken.size()));
    std::vector<std::int64_t> offsets{0};
    for (int i = 0; i < std::ssize(sources); ++i) {
      sources[i] = taken.empty() ? i / copies : taken[i / copies];
      offsets.push_back(offsets.back() + lengths[sources[i]]);
    }
    const std::int64_t own = offsets.back();
    for (std::int64_t i = 1; i <= below.rows; ++i)
      offsets.push_back(own + static_cast<const std::int64_t*>(below.offsets.data)[i]);

    const std::int64_t parts = is_complex<T> && !splits_parts ? 2 : 1;
    const auto held_offsets = memory.upload(offsets);
    const auto held_sources = memory.upload(sources);
    const auto columns = memory.template uninitialised<int>(offsets.back());
    const auto values = memory.template uninitialised<Real>(parts * offsets.back());
    for (const CsrBlock<T>& block : blocks) {
      copy_rows(matrix.context(), block,
                {held_sources.data(), held_offsets.data(), columns.data(), values.data(), std::ssize(sources),
                 splits_parts});
    }
    memory.copy(columns.data() + own, below.columns.data, below.nnz * sizeof(int));
    memory.copy(values.data() + parts * own, below.values, below.nnz * parts * sizeof(Real));
    if (&one == &wanted.back()) blocks.clear();
    memory.wait();
    const auto nnz = static_cast<std::size_t>(offsets.back());
    use({.rows = std::ssize(offsets) - 1,
         .cols = matrix.facts().cols,
         .offsets = {held_offsets.data(), offsets.size(), sizeof(std::int64_t)},
         .columns = {columns.data(), nnz},
         .values = values.data(),
         .nnz = nnz,
         .memory = matrix.context().location()});
  }
}

}  // namespace warpsolve::detail
