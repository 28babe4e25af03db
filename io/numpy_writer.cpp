#include "io/numpy_writer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "io/npy_header.hpp"
#include "io/transpose.hpp"
#include "io/zip_writer.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {
namespace {

/// `elements_from(first)` gives a function that returns the elements in turn, from that one on.
template <class Stored>
FileContent array_of(std::vector<std::int64_t> shape, bool fortran_order, auto elements_from) {
  const char kind = std::is_integral_v<Stored> ? 'i' : std::is_floating_point_v<Stored> ? 'f' : 'c';
  const NpyHeader header{{kind, sizeof(Stored)}, std::move(shape), fortran_order};
  return {header.encoded(), header.elements(),
          [=](std::int64_t first, std::int64_t last, std::string& bytes) {
            const std::size_t start = bytes.size();
            bytes.resize(start + (last - first) * sizeof(Stored));
            char* const end = bytes.data() + bytes.size();
            auto next = elements_from(first);
            for (char* place = bytes.data() + start; place != end; place += sizeof(Stored)) {
              const auto element = static_cast<Stored>(next());
              std::memcpy(place, &element, sizeof element);
            }
          }};
}

template <class Item>
auto in_turn(const Item* items) {
  return [items](std::int64_t first) { return [item = items + first]() mutable { return *item++; }; };
}

auto rows_in_turn(const std::vector<std::int64_t>& offsets) {
  return [&offsets](std::int64_t k) {
    const std::int64_t first_row = std::ranges::upper_bound(offsets, k) - offsets.begin() - 1;
    return [&offsets, k, row = first_row]() mutable {
      while (offsets[row + 1] == k) ++row;
      ++k;
      return row;
    };
  };
}

/// SciPy gives both index arrays one type, the narrowest that serves.
FileContent indices_of(std::int64_t count, std::int64_t nnz, auto elements_from) {
  return nnz <= std::numeric_limits<std::int32_t>::max()
             ? array_of<std::int32_t>({count}, false, elements_from)
             : array_of<std::int64_t>({count}, false, elements_from);
}

}  // namespace

template <Scalar T>
FileContent npy_array(const DenseView<T>& array, bool fortran_order) {
  if (array.cols == 1) return array_of<T>({array.rows}, false, in_turn(array.values.data()));
  if (fortran_order) return array_of<T>({array.rows, array.cols}, true, in_turn(array.values.data()));
  return array_of<T>({array.rows, array.cols}, false, [array](std::int64_t first) {
    return [array, row = first / array.cols, column = first % array.cols]() mutable {
      const T element = array.values[column * array.rows + row];
      column = column + 1 < array.cols ? column + 1 : 0;
      row += column == 0 ? 1 : 0;
      return element;
    };
  });
}

template <Scalar T>
void write_npz(OutputFile& file, const CsrMatrix<T>& matrix, const WriteOptions& options) {
  const CsrMatrix<T> by_columns = options.layout == Format::csc ? transposed(matrix) : CsrMatrix<T>{};
  const CsrMatrix<T>& stored = options.layout == Format::csc ? by_columns : matrix;
  const std::int64_t nnz = matrix.nnz();
  const std::array shape{matrix.rows, matrix.cols};
  const bool coordinates = options.layout == Format::coo;

  ZipWriter archive(file, options.compress, options.threads);
  const std::string format = NpyHeader{.dtype = {'S', 3}}.encoded().append(to_string(options.layout));
  archive.add("format.npy", {format, 0, nullptr});
  archive.add("shape.npy", array_of<std::int64_t>({2}, false, in_turn(shape.data())));
  if (coordinates) {
    archive.add("row.npy", indices_of(nnz, nnz, rows_in_turn(stored.offsets)));
  } else {
    archive.add("indptr.npy", indices_of(stored.rows + 1, nnz, in_turn(stored.offsets.data())));
  }
  archive.add(coordinates ? "col.npy" : "indices.npy", indices_of(nnz, nnz, in_turn(stored.columns.data())));
  archive.add("data.npy", array_of<T>({nnz}, false, in_turn(stored.values.data())));
  archive.finish();
}

#define WARPSOLVE_INSTANTIATE(T)                             \
  template FileContent npy_array(const DenseView<T>&, bool); \
  template void write_npz(OutputFile&, const CsrMatrix<T>&, const WriteOptions&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
