// Block Jacobi: the inverses of small diagonal blocks, of A or of A^H W A + damp^2 I. They form a sparse
// matrix like any other, which the back end stores and applies. A block that is singular, or that is
// indefinite where the method needs a definite preconditioner, falls back on its diagonal.
#pragma once

#include <array>
#include <cmath>

#include "solver/preconditioners/blocks.hpp"
#include "solver/preconditioners/diagonal.hpp"

namespace warpsolve::detail {

/// A dense block in double, row by row.
template <class Wide>
struct DenseBlock {
  Wide* cells;
  int size;

  [[nodiscard]] WARPSOLVE_HD Wide& at(int row, int column) const { return cells[row * size + column]; }

  /// In place, by Gauss-Jordan elimination. A definite block takes no pivoting, so that its pivots show
  /// whether it is; a negative one gives minus its inverse. False, with the cells spoilt, if a pivot is under
  /// `least`, or under `rounding` times its row's first size.
  [[nodiscard]] WARPSOLVE_HD bool invert(bool definite, double rounding, double least) const {
    std::array<double, largest_block> row_sizes;
    std::array<int, largest_block> swapped_with;
    const double sign = definite && real_part(at(0, 0)) < 0 ? -1 : 1;
    for (int i = 0; i < size; ++i) {
      row_sizes[i] = 0;
      for (int j = 0; j < size; ++j) {
        at(i, j) = sign * at(i, j);
        if (!definite || i == j) row_sizes[i] = std::fmax(row_sizes[i], largest_part(at(i, j)));
      }
    }
    for (int k = 0; k < size; ++k) {
      int best = k;
      for (int i = k + 1; i < size && !definite; ++i) {
        if (largest_part(at(i, k)) * row_sizes[best] > largest_part(at(best, k)) * row_sizes[i]) best = i;
      }
      swapped_with[k] = best;
      exchange(row_sizes[k], row_sizes[best]);
      for (int j = 0; j < size; ++j) exchange(at(k, j), at(best, j));
      const double pivot = definite ? real_part(at(k, k)) : largest_part(at(k, k));
      if (!(pivot > std::fmax(least, rounding * row_sizes[k]))) return false;
      eliminate(k);
    }
    for (int k = size - 1; k >= 0; --k) {
      for (int i = 0; i < size; ++i) exchange(at(i, k), at(i, swapped_with[k]));
    }
    return true;
  }

 private:
  template <class U>
  static WARPSOLVE_HD void exchange(U& a, U& b) {
    const U kept = a;
    a = b;
    b = kept;
  }

  WARPSOLVE_HD void eliminate(int k) const {
    const Wide inverse = inverse_of_entry(at(k, k), false, 0);
    at(k, k) = make_scalar<Wide>(1, 0);
    for (int j = 0; j < size; ++j) at(k, j) = times(inverse, at(k, j));
    for (int i = 0; i < size; ++i) {
      if (i == k) continue;
      const Wide factor = at(i, k);
      at(i, k) = {};
      for (int j = 0; j < size; ++j) at(i, j) = at(i, j) - times(factor, at(k, j));
    }
  }
};

/// Entry (j, k) of A^H W A, from the rows of A^H.
template <class T>
WARPSOLVE_HD WideOf<T> normal_entry(const CsrPointers<T>& adjoint, int j, int k, const RealOf<T>* weights,
                                    double scale) {
  using Wide = WideOf<T>;
  Wide sum{};
  int b = adjoint.offsets[k];
  const int b_end = adjoint.offsets[k + 1];
  for (int a = adjoint.offsets[j]; a < adjoint.offsets[j + 1]; ++a) {
    const int row = adjoint.columns[a];
    while (b < b_end && adjoint.columns[b] < row) ++b;
    if (b == b_end || adjoint.columns[b] != row) continue;
    const double weight = weights != nullptr ? weights[row] : 1;
    sum += weight * times(scale * convert<Wide>(adjoint.values[a]),
                          scale * conjugate(convert<Wide>(adjoint.values[b])));
  }
  return sum;
}

template <class ContextType, class T>
void copy_blocks(ContextType& context, const std::vector<CsrBlock<T>>& rows, BlockPointers blocks,
                 double scale, WideOf<T>* cells) {
  for (const CsrBlock<T>& part : rows) {
    context.for_each(part.csr->rows, [=, first_row = part.first_row,
                                      a = part.csr->pointers()] WARPSOLVE_IN_CONTEXT(std::int64_t row) {
      const std::int64_t j = first_row + row;
      for (int k = 0; k < blocks.size(j); ++k)
        cells[blocks.offsets[j] + k] = scale * convert<WideOf<T>>(a.at(row, blocks.first[j] + k));
    });
  }
}

/// `adjoints` are those of the row blocks. The diagonal is left out, since its sums can be very long.
template <class ContextType, class T>
void add_normal_blocks(ContextType& context, const std::vector<CsrBlock<T>>& adjoints,
                       const RealOf<T>* weights, BlockPointers blocks, double scale, WideOf<T>* cells) {
  for (const CsrBlock<T>& part : adjoints) {
    context.for_each(part.csr->rows, [=, w = weights != nullptr ? weights + part.first_row : nullptr,
                                      adjoint = part.csr->pointers()] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
      const int first = blocks.first[j];
      for (int k = first; k < j; ++k) {
        const WideOf<T> entry = normal_entry(adjoint, static_cast<int>(j), k, w, scale);
        cells[blocks.offsets[j] + (k - first)] += entry;
        cells[blocks.offsets[k] + (j - first)] += conjugate(entry);
      }
    });
  }
}

/// Writes the columns and values of the block-diagonal inverse.
template <class ContextType, class T>
void invert_blocks(ContextType& context, std::int64_t unknowns, BlockPointers blocks, WideOf<T>* cells,
                   bool definite, const Buffer<int>& column_array, T* values) {
  using Wide = WideOf<T>;
  int* const columns = column_array.data();
  context.for_each(unknowns, [=, least = least_divisor<T>()] WARPSOLVE_IN_CONTEXT(std::int64_t first) {
    if (blocks.first[first] != first) return;
    const std::int64_t start = blocks.offsets[first];
    const DenseBlock<Wide> block{cells + start, blocks.size(first)};
    const DenseBlock<T> inverse{values + start, block.size};
    for (int i = 0; i < block.size; ++i) {
      for (int j = 0; j < block.size; ++j) {
        columns[start + i * block.size + j] = static_cast<int>(first) + j;
        inverse.at(i, j) = i == j ? convert<T>(inverse_of_entry(block.at(i, i), definite, least)) : T{};
      }
    }
    // Nearer to singular, the inverse would be mostly rounding once it is in the working precision.
    if (!block.invert(definite, 100 * epsilon<T>, least)) return;
    for (int i = 0; i < block.size; ++i) {
      for (int j = 0; j < block.size; ++j) {
        const Wide entry = definite ? 0.5 * (block.at(i, j) + conjugate(block.at(j, i))) : block.at(i, j);
        inverse.at(i, j) = is_finite(convert<T>(entry)) ? convert<T>(entry) : T{};
      }
    }
  });
}

template <class MatrixType>
PreparedPreconditioner set_up_block_jacobi(MatrixType& matrix, const PreconditionerRequest& request) {
  using T = MatrixType::Value;
  auto& context = matrix.context();
  Allocator& memory = context.allocator();
  const std::int64_t unknowns = matrix.facts().cols;
  const bool normal = request.shape == Shape::any;
  const Buffer<double> diagonal = normal ? normal_diagonal(context, matrix, request) : Buffer<double>();

  std::vector<CsrBlock<T>> lines = normal ? matrix.adjoint_entries() : matrix.entries();
  std::vector<CsrBlock<T>> compared;
  if (request.block_size == 0) compared = normal ? std::vector{CsrBlock<T>{0, lines[0].csr}} : lines;
  const Blocks blocks = find_blocks(context, unknowns, compared,
                                    request.block_size > 0 ? request.block_size : largest_detected_block);
  auto cells = memory.zeroed<WideOf<T>>(blocks.entries);
  if (normal) {
    add_normal_blocks(context, lines, static_cast<const RealOf<T>*>(request.arrays.weights),
                      blocks.pointers(), request.scale, cells.data());
    context.for_each(unknowns, [at = blocks.pointers(), to = cells.data(), from = diagonal.data(),
                                damp = request.damp] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
      to[at.offsets[j] + (j - at.first[j])] = make_scalar<WideOf<T>>(from[j] + damp * damp, 0);
    });
  } else {
    copy_blocks(context, lines, blocks.pointers(), request.scale, cells.data());
  }
  lines.clear();
  compared.clear();

  const auto columns = memory.uninitialised<int>(blocks.entries);
  const auto values = memory.uninitialised<T>(blocks.entries);
  invert_blocks(context, unknowns, blocks.pointers(), cells.data(), request.shape != Shape::square, columns,
                values.data());
  cells = {};
  const auto count = static_cast<std::size_t>(blocks.entries);
  return {.inverse = matrix.companion(
              {unknowns,
               unknowns,
               {blocks.offsets.data(), static_cast<std::size_t>(unknowns + 1), sizeof(std::int64_t)},
               {columns.data(), count, sizeof(int)},
               values.data(),
               count,
               0,
               context.location()})};
}

}  // namespace warpsolve::detail
