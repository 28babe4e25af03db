#include "kernels/core/canonical.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <utility>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/repeats.hpp"

namespace warpsolve::detail {
namespace {

// Fills the slots that summing frees, until the rows are closed up.
constexpr std::int32_t vacant = -1;

template <class T>
bool finite(T value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

template <class Visit>
void for_each_row_run(const std::vector<std::int64_t>& offsets, ThreadPool& pool, Visit visit) {
  const int parts = 4 * pool.threads();
  const std::vector<std::int64_t> bounds = split_rows(offsets, parts);
  pool.run(parts, [&](int part) { visit(bounds[part], bounds[part + 1]); });
}

// A sort key is a column above the entry's place in its row, which keeps repeats in their given order.
constexpr unsigned place_bits = 33;
constexpr std::int64_t last_place = (std::int64_t{1} << place_bits) - 1;

template <class T>
struct RowScratch {
  std::vector<std::uint64_t> keys;
  std::vector<T> values;
};

/// Returns whether entries were merged.
template <class T>
bool sort_and_sum_row(CsrMatrix<T>& matrix, std::int64_t row, int index_base, RowScratch<T>& scratch) {
  const std::int64_t length = matrix.offsets[row + 1] - matrix.offsets[row];
  std::int32_t* columns = matrix.columns.data() + matrix.offsets[row];
  T* values = matrix.values.data() + matrix.offsets[row];
  if (std::adjacent_find(columns, columns + length, std::greater_equal{}) == columns + length) return false;
  if (length > last_place) refuse("row {} has more than {} entries", row + index_base, last_place);

  scratch.values.assign(values, values + length);
  scratch.keys.resize(length);
  for (std::int64_t k = 0; k < length; ++k) {
    scratch.keys[k] = (static_cast<std::uint64_t>(columns[k]) << place_bits) + k;
  }
  std::sort(scratch.keys.begin(), scratch.keys.end());
  const auto column_at = [&](std::int64_t k) {
    return static_cast<std::int32_t>(scratch.keys[k] >> place_bits);
  };
  const auto value_at = [&](std::int64_t k) {
    return scratch.values[scratch.keys[k] & std::uint64_t{last_place}];
  };
  std::int64_t kept = 0;
  for (std::int64_t first = 0, last = 0; first < length; first = last, ++kept) {
    while (last < length && column_at(last) == column_at(first)) ++last;
    columns[kept] = column_at(first);
    values[kept] =
        sum_of_repeats(first, last, [&](std::int64_t start) { return sum_of_group(start, last, value_at); });
    if (last > first + 1 && !finite(values[kept])) {
      refuse_overflowing_sum(row + index_base, columns[kept] + index_base, scalar_type_of<T>);
    }
  }
  std::fill(columns + kept, columns + length, vacant);
  return kept < length;
}

template <class T>
void close_vacancies(CsrMatrix<T>& matrix) {
  std::int64_t kept = 0;
  std::int64_t k = 0;
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (; k < matrix.offsets[row + 1]; ++k) {
      if (matrix.columns[k] == vacant) continue;
      matrix.columns[kept] = matrix.columns[k];
      matrix.values[kept++] = matrix.values[k];
    }
    matrix.offsets[row + 1] = kept;
  }
  matrix.columns.resize(kept);
  matrix.values.resize(kept);
}

}  // namespace

void refuse_overflowing_sum(std::int64_t row, std::int64_t column, ScalarType scalar) {
  refuse("the repeated entries at row {}, column {} overflow {} when summed", row, column, to_string(scalar));
}

void check_dimensions(std::int64_t rows, std::int64_t cols, int index_base) {
  if (std::min(rows, cols) < 0 || std::max(rows, cols) > max_dimension) {
    refuse("the matrix is {} x {}; each dimension must be from 0 to {}", rows, cols, max_dimension);
  }
  if (index_base != 0 && index_base != 1) {
    refuse("the index base is {}; it must be 0 or 1", index_base);
  }
}

void check_shape(const CsrArrays& arrays) {
  check_dimensions(arrays.rows, arrays.cols, arrays.index_base);
  if (std::cmp_not_equal(arrays.offsets.size, arrays.rows + 1)) {
    refuse("a matrix of {} rows needs {} offsets, not {}", arrays.rows, arrays.rows + 1, arrays.offsets.size);
  }
  if (arrays.columns.size != arrays.nnz) {
    refuse("the matrix has {} column indices but {} values", arrays.columns.size, arrays.nnz);
  }
  if (arrays.offsets.data == nullptr ||
      (arrays.nnz > 0 && (arrays.columns.data == nullptr || arrays.values == nullptr))) {
    refuse("one of the matrix's arrays is a null pointer");
  }
}

std::vector<std::int64_t> checked_offsets(const CsrArrays& arrays) {
  if (index_at(arrays.offsets, 0) != arrays.index_base) {
    refuse("offsets[0] is {}, but the index base is {}", index_at(arrays.offsets, 0), arrays.index_base);
  }
  std::vector<std::int64_t> offsets(arrays.offsets.size);
  for (std::int64_t row = 1; row <= arrays.rows; ++row) {
    const std::int64_t offset = index_at(arrays.offsets, row);
    if (offset < index_at(arrays.offsets, row - 1)) {
      refuse("offsets[{}] is {}, less than the offset before it", row, offset);
    }
    offsets[row] = offset - arrays.index_base;
  }
  if (std::cmp_not_equal(offsets.back(), arrays.nnz)) {
    refuse("the offsets span {} entries, but the matrix has {} values", offsets.back(), arrays.nnz);
  }
  return offsets;
}

std::vector<std::int64_t> split_rows(const std::vector<std::int64_t>& offsets, int parts) {
  const std::int64_t rows = std::ssize(offsets) - 1;
  const std::int64_t share = ceil_div(offsets.back() + rows, parts);
  std::vector<std::int64_t> bounds(parts + 1, rows);
  for (int part = 0; part < parts; ++part) {
    const auto before_share = [&](const std::int64_t& offset) {
      return offset + (&offset - offsets.data()) < part * share;
    };
    bounds[part] = std::partition_point(offsets.begin(), offsets.end() - 1, before_share) - offsets.begin();
  }
  return bounds;
}

template <Scalar T>
void sort_and_sum(CsrMatrix<T>& matrix, ThreadPool& pool, int index_base) {
  std::atomic<bool> merged = false;
  for_each_row_run(matrix.offsets, pool, [&](std::int64_t first, std::int64_t last) {
    RowScratch<T> scratch;
    for (std::int64_t row = first; row < last; ++row) {
      if (sort_and_sum_row(matrix, row, index_base, scratch)) merged.store(true, std::memory_order_relaxed);
    }
  });
  if (merged) close_vacancies(matrix);
}

template <Scalar T>
CsrMatrix<T> canonical_copy(const CsrArrays& arrays, ThreadPool& pool) {
  check_shape(arrays);
  const auto copy = [&](const auto* given) { return std::vector<T>(given, given + arrays.nnz); };
  CsrMatrix<T> matrix{arrays.rows, arrays.cols, checked_offsets(arrays),
                      std::vector<std::int32_t>(arrays.nnz),
                      arrays.real_values ? copy(static_cast<const RealOf<T>*>(arrays.values))
                                         : copy(static_cast<const T*>(arrays.values))};
  const int base = arrays.index_base;
  for_each_row_run(matrix.offsets, pool, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        const std::int64_t column = index_at(arrays.columns, k);
        if (column < base || column >= arrays.cols + base) {
          refuse("columns[{}], in row {}, is {}: outside a matrix of {} columns counted from {}", k,
                 row + base, column, arrays.cols, base);
        }
        if (!finite(matrix.values[k]))
          refuse("values[{}], at row {}, column {}, is not finite", k, row + base, column);
        matrix.columns[k] = static_cast<std::int32_t>(column - base);
      }
    }
  });
  sort_and_sum(matrix, pool, base);
  return matrix;
}

#define WARPSOLVE_INSTANTIATE(T)                               \
  template void sort_and_sum(CsrMatrix<T>&, ThreadPool&, int); \
  template CsrMatrix<T> canonical_copy(const CsrArrays&, ThreadPool&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
