// A matrix in bundles (see plan/bundle_shape.hpp), from which several layouts are made.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/plan/bundle_shape.hpp"

namespace warpsolve::detail::cuda {

/// A warp reads it with one load, a word to each lane.
struct alignas(64) Bundle {
  static constexpr int of_rows = -1;
  static constexpr int of_whole_row = -2;

  int windows[bundle_windows];  ///< Their first columns. All are negative if it has none.
  int row;                      ///< Its first, or its only.
  int piece;                    ///< Its number among all the pieces, if it is one of several in its row.
  int steps;
  unsigned finishers;  ///< A bit for each lane that writes a row's result.
  /// Each of these counts elements of a warp's width.
  int first_step;
  int first_word;
};

/// All the pieces of one row.
struct alignas(8) PieceRange {
  int first;
  int count;
};

template <class T>
struct BundleArrays {
  int rows;
  int cols;
  int count;  ///< They are in the order of their first columns, so that neighbours share x.
  Bundle* bundles;
  std::uint32_t* words;  ///< A column, or the codes of two steps.
  void* values;
  Codebook<T> codebook;
  PieceRange* siblings;  ///< For each piece.
  T* piece_sums;
  unsigned* arrivals;  ///< At a row's first piece. Zero between kernels.
};

/// What a pass writes besides t. Any may be null.
template <class T>
struct BundleOutputs {
  double* squares = nullptr;
  T* weighted = nullptr;  ///< w t
  T* g = nullptr;         ///< A^H (w t) is added to it. No row may then be in several pieces.
};

template <class T>
struct Bundles {
  /// Returns how many shares of |t|^2 it writes: at most half of most_blocks. With g and a null x, A x is
  /// skipped.
  int run(const RowOperation<T>& operation, const BundleOutputs<T>& outputs, cudaStream_t stream) const;
  [[nodiscard]] Entries<T> entries() const;

  BundleArrays<T> arrays{};
  OwnedCodebook<T> codebook{};
  Buffer<Bundle> bundles{};
  Buffer<std::uint32_t> words{};
  Buffer<char> values{};
  Buffer<PieceRange> siblings{};
  Buffer<T> piece_sums{};
  Buffer<unsigned> arrivals{};
};

/// Empty if, with their padding, they would take over `most_over_csr` times the CSR's bytes.
template <class T>
std::optional<Bundles<T>> build_bundles(const CsrPointers<T>& csr, const Inspection& inspection,
                                        BundleShape shape, double most_over_csr, Allocator& memory);

}  // namespace warpsolve::detail::cuda
