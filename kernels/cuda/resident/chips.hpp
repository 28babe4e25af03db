// What the resident kernel needs to hold a matrix on the chip: a layout's arrays, their spread over the
// blocks, and mailboxes for the vectors that pass between blocks.
#pragma once

#include <optional>
#include <variant>

#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/mail.hpp"

#include "kernels/plan/resident_shape.hpp"

namespace warpsolve::detail::cuda {

template <class T>
struct BitmapArrays {
  int rows;
  int cols;
  TileGrid tiles;     ///< Stored row by row.
  const int* starts;  ///< Of an empty record, then of each tile's, and one more.
  RecordUnit* records;
};

template <class T>
struct BitmapChip {
  BitmapArrays<T> matrix;
  ResidentBitmapShape shape;
  Postcard<T>* row_mail;     ///< Partial sums of A x, by slot, group, strip and thread.
  Postcard<T>* column_mail;  ///< Partial sums of g, by slot, strip, group and thread.

  [[nodiscard]] WARPSOLVE_HD int blocks() const { return shape.blocks(); }
  [[nodiscard]] std::size_t shared_bytes() const { return shape.shared_scalars() * sizeof(T); }
};

template <class T>
struct RowsChip {
  struct Side {
    CsrPointers<T> csr;
    const int* bounds;  ///< The rows of `csr` that each block owns.
    Letter<T>* mail;    ///< The vector that it multiplies, by slot.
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
using Chip = std::variant<std::monostate, BitmapChip<T>, RowsChip<T>>;

template <class T>
struct BitmapChipStorage {
  BitmapChip<T> chip;
  Buffer<Postcard<T>> mail;
};

template <class T>
BitmapChipStorage<T> make_bitmap_chip(const BitmapArrays<T>& matrix, const ResidentBitmapShape& shape,
                                      Allocator& memory) {
  const std::int64_t each_way = std::int64_t{Postcard<T>::slots} * shape.blocks() * resident_threads;
  auto mail = memory.zeroed<Postcard<T>>(2 * each_way);
  return {{matrix, shape, mail.data(), mail.data() + each_way}, std::move(mail)};
}

template <class T>
struct RowsChipStorage {
  RowsChip<T> chip;
  Buffer<int> row_bounds;
  Buffer<int> column_bounds;
  Buffer<Letter<T>> mail;
};

/// Empty if the rows or columns are too uneven to fit.
template <class T>
std::optional<RowsChipStorage<T>> make_rows_chip(const CsrPointers<T>& a, const CsrPointers<T>& adjoint,
                                                 const DeviceFacts& device, Allocator& memory) {
  const auto shape =
      resident_rows_shape(memory.download(a.offsets, a.rows + 1),
                          memory.download(adjoint.offsets, adjoint.rows + 1), sizeof(T), device);
  if (!shape) return std::nullopt;
  RowsChipStorage<T> storage{{},
                             memory.upload(shape->row_bounds),
                             memory.upload(shape->column_bounds),
                             memory.zeroed<Letter<T>>(std::int64_t{Letter<T>::slots} * (a.rows + a.cols))};
  storage.chip = {{a, storage.row_bounds.data(), storage.mail.data()},
                  {adjoint, storage.column_bounds.data(), storage.mail.data() + Letter<T>::slots * a.cols},
                  static_cast<int>(shape->row_bounds.size()) - 1,
                  shape->entries};
  return storage;
}

}  // namespace warpsolve::detail::cuda
