#include "io/arrange.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "io/large_arrays.hpp"
#include "io/symmetry.hpp"
#include "io/transpose.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/canonical.hpp"

namespace warpsolve::detail {
namespace {

template <class T>
void allocate_entries(CsrMatrix<T>& matrix, std::int64_t nnz, ThreadPool& pool) {
  reserve_large(matrix.columns, nnz);
  reserve_large(matrix.values, nnz);
  pool.run(2, [&](int task) { task == 0 ? matrix.values.resize(nnz) : matrix.columns.resize(nnz); });
}

/// Calls visit(k), in order, for each k whose rows[k] is in [first, last). Each thread scans every index for
/// its own rows: that needs no atomics and no table a thread, and repeats stay in the file's order.
void for_each_in_rows(std::span<const std::int32_t> rows, std::int64_t first, std::int64_t last, auto visit) {
  // Choosing a batch without branches first lets the visits' cache misses overlap.
  std::array<std::size_t, 1024> chosen{};
  for (std::size_t start = 0; start < rows.size(); start += chosen.size()) {
    std::size_t count = 0;
    for (std::size_t k = start; k < std::min(start + chosen.size(), rows.size()); ++k) {
      chosen[count] = k;
      count += static_cast<std::uint64_t>(rows[k] - first) < static_cast<std::uint64_t>(last - first) ? 1 : 0;
    }
    for (std::size_t c = 0; c < count; ++c) visit(chosen[c]);
  }
}

std::vector<std::int64_t> count_offsets(std::span<const std::int32_t> rows,
                                        std::span<const std::int32_t> columns, const FileHeader& header,
                                        ThreadPool& pool) {
  std::vector<std::int64_t> offsets;
  reserve_large(offsets, header.rows + 1);
  offsets.resize(header.rows + 1);
  const int parts = pool.threads();
  pool.run(parts, [&](int part) {
    const std::int64_t first = header.rows * part / parts;
    const std::int64_t last = header.rows * (part + 1) / parts;
    for_each_in_rows(rows, first, last, [&](std::size_t k) { ++offsets[rows[k] + 1]; });
    if (header.symmetry == Symmetry::general) return;
    for_each_in_rows(columns, first, last,
                     [&](std::size_t k) { offsets[columns[k] + 1] += rows[k] != columns[k] ? 1 : 0; });
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

/// A lower triangle in row or column order comes out sorted, since mirror images are placed last.
template <class T>
void scatter(const Entries<T>& entries, Symmetry symmetry, CsrMatrix<T>& matrix, ThreadPool& pool) {
  allocate_entries(matrix, matrix.offsets.back(), pool);
  const std::vector<std::int64_t> bounds = split_rows(matrix.offsets, pool.threads());
  // offsets[row + 1] becomes the row's next free slot, and so ends as the row's end.
  std::copy_backward(matrix.offsets.begin(), matrix.offsets.end() - 1, matrix.offsets.end());
  const auto place = [&](std::int32_t row, std::int32_t column, T value) {
    const std::int64_t slot = matrix.offsets[row + 1]++;
    matrix.columns[slot] = column;
    matrix.values[slot] = value;
  };
  pool.run(pool.threads(), [&](int part) {
    for_each_in_rows(entries.rows, bounds[part], bounds[part + 1],
                     [&](std::size_t k) { place(entries.rows[k], entries.columns[k], entries.values[k]); });
    if (symmetry == Symmetry::general) return;
    for_each_in_rows(entries.columns, bounds[part], bounds[part + 1], [&](std::size_t k) {
      if (entries.rows[k] == entries.columns[k]) return;
      place(entries.columns[k], entries.rows[k], mirror_image(entries.values[k], symmetry));
    });
  });
}

template <class T>
CsrMatrix<T> from_coordinates(Entries<T> entries, const FileHeader& header, ThreadPool& pool) {
  const bool compressed = header.format == Format::csr;
  CsrMatrix<T> matrix{
      header.rows, header.cols,
      compressed ? std::move(entries.offsets) : count_offsets(entries.rows, entries.columns, header, pool)};
  if (header.symmetry == Symmetry::general && std::is_sorted(entries.rows.begin(), entries.rows.end())) {
    matrix.columns = std::move(entries.columns);
    matrix.values = std::move(entries.values);
  } else {
    scatter(entries, header.symmetry, matrix, pool);
  }
  entries = {};  // Sorting a long row needs the room.
  sort_and_sum(matrix, pool, header.kind == FileKind::matrix_market ? 1 : 0);
  // In SciPy, True + True is True.
  if (header.dtype == "bool") std::ranges::replace_if(matrix.values, [](T sum) { return sum != T{0}; }, T{1});
  return matrix;
}

/// Arrays list column after column: all of each, or under a symmetry the part below or from the diagonal.
template <class T>
T array_element(const std::vector<T>& values, const FileHeader& header, std::int64_t row,
                std::int64_t column) {
  if (header.symmetry == Symmetry::general) return values[column * header.rows + row];
  const std::int64_t skipped = header.symmetry == Symmetry::skew_symmetric ? 1 : 0;
  const std::int64_t i = std::max(row, column);
  const std::int64_t j = std::min(row, column);
  if (i - j < skipped) return T{0};
  const T stored = values[j * (header.rows - skipped) - j * (j - 1) / 2 + (i - j - skipped)];
  return row < column ? mirror_image(stored, header.symmetry) : stored;
}

template <class T>
CsrMatrix<T> from_array(std::vector<T> values, const FileHeader& header, ThreadPool& pool) {
  CsrMatrix<T> matrix{header.rows, header.cols, std::vector<std::int64_t>(header.rows + 1)};
  for (std::int64_t row = 0; row <= header.rows; ++row) matrix.offsets[row] = row * header.cols;
  if (header.by_rows) {
    matrix.values = std::move(values);
    reserve_large(matrix.columns, matrix.values.size());
    matrix.columns.resize(matrix.values.size());
    for (auto row = matrix.columns.begin(); row != matrix.columns.end(); row += header.cols) {
      std::iota(row, row + header.cols, 0);
    }
    return matrix;
  }
  allocate_entries(matrix, matrix.offsets.back(), pool);
  constexpr std::int64_t band = 16;  // Rows transposed together, to use whole cache lines of each column.
  pool.run(static_cast<int>(ceil_div(header.rows, band)), [&](int task) {
    const std::int64_t last = std::min((task + 1) * band, header.rows);
    for (std::int64_t column = 0; column < header.cols; ++column) {
      for (std::int64_t row = task * band; row < last; ++row) {
        matrix.columns[row * header.cols + column] = static_cast<std::int32_t>(column);
        matrix.values[row * header.cols + column] = array_element(values, header, row, column);
      }
    }
  });
  return matrix;
}

}  // namespace

template <Scalar T>
CsrMatrix<T> arrange_matrix(Entries<T> entries, const FileHeader& header, ThreadPool& pool) {
  if (header.format == Format::array) return from_array(std::move(entries.values), header, pool);
  return from_coordinates(std::move(entries), header, pool);
}

template <Scalar T>
std::vector<T> arrange_columns(Entries<T> entries, const FileHeader& header, ThreadPool& pool) {
  if (header.format == Format::array && header.symmetry == Symmetry::general) {
    if (!header.by_rows || header.is_vector()) return std::move(entries.values);
    return transposed<T>(entries.values, header.rows, header.cols);
  }
  const CsrMatrix<T> matrix = arrange_matrix(std::move(entries), header, pool);
  std::vector<T> values(header.rows * header.cols);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      values[matrix.columns[k] * matrix.rows + row] = matrix.values[k];
    }
  }
  return values;
}

#define WARPSOLVE_INSTANTIATE(T)                                                    \
  template CsrMatrix<T> arrange_matrix(Entries<T>, const FileHeader&, ThreadPool&); \
  template std::vector<T> arrange_columns(Entries<T>, const FileHeader&, ThreadPool&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
