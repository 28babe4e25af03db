// What a persistent kernel needs to hold a matrix on the chip: a layout's arrays, their spread over the
// blocks, and exchange buffers for the vectors that pass between blocks.
#pragma once

#include <optional>
#include <variant>

#include "kernels/core/sweep.hpp"
#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/exchange.hpp"

#include "kernels/plan/resident_shape.hpp"

namespace warpsolve::detail::cuda {

using ReportSpace = TaggedValue<Sums<most_sums>>;

/// Where the blocks post their sums: see grid_sums.cuh.
struct Reports {
  ReportSpace* space;  ///< Two sets of slots, with a place for each block.
  unsigned* rounds;    ///< How many each block has run, in all launches.
};

template <class T>
struct BitmapArrays {
  int rows;
  int cols;
  TileGrid tiles;     ///< Stored row by row.
  const int* starts;  ///< Of an empty record, then of each tile's, and one more.
  RecordUnit* records;
};

template <class T>
struct ResidentBitmap {
  BitmapArrays<T> matrix;
  ResidentBitmapShape shape;
  ParityValue<T>* row_exchange;     ///< Partial sums of A x, by slot, grid row, grid column and thread.
  ParityValue<T>* column_exchange;  ///< Partial sums of g, by slot, grid column, grid row and thread.

  [[nodiscard]] WARPSOLVE_HD int blocks() const { return shape.blocks(); }
  [[nodiscard]] std::size_t shared_bytes() const { return shape.shared_scalars() * sizeof(T); }
};

template <class T>
struct ResidentCsr {
  struct Side {
    CsrPointers<T> csr;
    const int* bounds;         ///< The rows of `csr` that each block owns.
    TaggedValue<T>* exchange;  ///< The vector that it multiplies, by slot.
  };
  Side a;
  Side adjoint;
  int block_count;
  int entries;  ///< The most that a block has of either side.

  [[nodiscard]] WARPSOLVE_HD int blocks() const { return block_count; }
  [[nodiscard]] std::size_t shared_bytes() const {
    return static_cast<std::size_t>(entries) * resident_entry_bytes(sizeof(T));
  }
};

template <class T>
using ResidentMatrix = std::variant<std::monostate, ResidentBitmap<T>, ResidentCsr<T>>;

template <class T>
struct ResidentBitmapStorage {
  ResidentBitmap<T> resident;
  Buffer<ParityValue<T>> exchange;
};

template <class T>
ResidentBitmapStorage<T> make_resident_bitmap(const BitmapArrays<T>& matrix, const ResidentBitmapShape& shape,
                                              Allocator& memory) {
  const std::int64_t each_way = std::int64_t{ParityValue<T>::slots} * shape.blocks() * resident_threads;
  auto exchange = memory.zeroed<ParityValue<T>>(2 * each_way);
  return {{matrix, shape, exchange.data(), exchange.data() + each_way}, std::move(exchange)};
}

template <class T>
struct ResidentCsrStorage {
  ResidentCsr<T> resident;
  Buffer<int> row_bounds;
  Buffer<int> column_bounds;
  Buffer<TaggedValue<T>> exchange;
};

/// Empty if the rows or columns are too uneven to fit.
template <class T>
std::optional<ResidentCsrStorage<T>> make_resident_csr(const CsrPointers<T>& a, const CsrPointers<T>& adjoint,
                                                       const DeviceFacts& device, Allocator& memory) {
  const auto shape =
      resident_rows_shape(memory.download(a.offsets, a.rows + 1),
                          memory.download(adjoint.offsets, adjoint.rows + 1), sizeof(T), device);
  if (!shape) return std::nullopt;
  ResidentCsrStorage<T> storage{
      {},
      memory.upload(shape->row_bounds),
      memory.upload(shape->column_bounds),
      memory.zeroed<TaggedValue<T>>(std::int64_t{TaggedValue<T>::slots} * (a.rows + a.cols))};
  storage.resident = {
      {a, storage.row_bounds.data(), storage.exchange.data()},
      {adjoint, storage.column_bounds.data(), storage.exchange.data() + TaggedValue<T>::slots * a.cols},
      static_cast<int>(shape->row_bounds.size()) - 1,
      shape->entries};
  return storage;
}

}  // namespace warpsolve::detail::cuda
