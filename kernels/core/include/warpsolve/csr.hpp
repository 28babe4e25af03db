#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

/// The most rows or columns that a matrix may have. The number of entries is limited by memory alone.
inline constexpr std::int64_t max_dimension = std::numeric_limits<std::int32_t>::max() - (1 << 24);

/// A matrix in compressed sparse rows that owns its host arrays. Indices start at 0.
template <Scalar T>
struct CsrMatrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<std::int64_t> offsets{0};  ///< Row i's entries are offsets[i] up to offsets[i + 1].
  std::vector<std::int32_t> columns{};
  std::vector<T> values{};

  [[nodiscard]] std::int64_t nnz() const { return static_cast<std::int64_t>(values.size()); }
};

namespace detail {

struct IndexArray {
  const void* data = nullptr;
  std::size_t size = 0;
  std::size_t width = sizeof(std::int32_t);  ///< Bytes an index: 4 or 8.
};

/// The arrays behind a CsrView, unchecked.
struct CsrArrays {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  IndexArray offsets{};
  IndexArray columns{};
  const void* values = nullptr;
  std::size_t nnz = 0;
  int index_base = 0;
  Memory memory = Memory::host;
  bool real_values = false;  ///< The matrix is complex, but `values` holds real parts alone.
};

template <Contiguous Array>
IndexArray as_index_array(const Array& array) {
  using Index = ElementOf<const Array>;
  static_assert(
      std::is_integral_v<Index> && std::is_signed_v<Index> && (sizeof(Index) == 4 || sizeof(Index) == 8),
      "warpsolve: CSR offsets and columns must be signed integers of 32 or 64 bits.");
  require_unit_stride(array);
  return {std::data(array), static_cast<std::size_t>(std::size(array)), sizeof(Index)};
}

}  // namespace detail

/// CSR arrays that the caller owns, in host or device memory. Make one with csr_view().
template <Scalar T>
class CsrView {
 public:
  explicit CsrView(const detail::CsrArrays& arrays) : arrays_(arrays) {}

  [[nodiscard]] std::int64_t rows() const { return arrays_.rows; }
  [[nodiscard]] std::int64_t cols() const { return arrays_.cols; }
  [[nodiscard]] std::int64_t nnz() const { return static_cast<std::int64_t>(arrays_.nnz); }
  [[nodiscard]] Memory memory() const { return arrays_.memory; }
  /// For the library's own use.
  [[nodiscard]] const detail::CsrArrays& arrays() const { return arrays_; }

 private:
  detail::CsrArrays arrays_;
};

/// Views three arrays, all on the host or all DeviceSpans. Columns may be unsorted or repeated within a row.
/// `index_base` is 0, or 1 for arrays from Fortran and Julia.
template <detail::Contiguous Offsets, detail::Contiguous Columns, detail::Contiguous Values>
auto csr_view(std::int64_t rows, std::int64_t cols, const Offsets& offsets, const Columns& columns,
              const Values& values, int index_base = 0) {
  using T = std::remove_const_t<detail::ElementOf<const Values>>;
  static_assert(Scalar<T>, "warpsolve: values must be float, double or std::complex of either.");
  constexpr Memory memory = detail::memory_of<Values>;
  static_assert(detail::memory_of<Offsets> == memory && detail::memory_of<Columns> == memory,
                "warpsolve: a matrix's three arrays must be all on the host or all on the device.");
  const auto entries = detail::as_operand<const T>(values);
  return CsrView<T>({rows, cols, detail::as_index_array(offsets), detail::as_index_array(columns),
                     entries.data, entries.size, index_base, memory});
}

template <Scalar T>
CsrView<T> csr_view(const CsrMatrix<T>& matrix) {
  return csr_view(matrix.rows, matrix.cols, matrix.offsets, matrix.columns, matrix.values);
}

/// A real matrix as a complex one, so that its Solver takes complex vectors. Nothing is copied.
template <Scalar Real>
  requires std::is_floating_point_v<Real>
CsrView<std::complex<Real>> as_complex(const CsrView<Real>& matrix) {
  detail::CsrArrays arrays = matrix.arrays();
  arrays.real_values = true;
  return CsrView<std::complex<Real>>(arrays);
}

namespace detail {

/// Says how a matrix type is seen as CSR: `Value`, and `with_view(matrix, use)`, which returns use(view).
template <class Matrix>
struct MatrixAdapter;

template <class T>
struct MatrixAdapter<CsrView<T>> {
  using Value = T;
  static auto with_view(const CsrView<T>& view, auto use) { return use(view); }
};

template <class T>
struct MatrixAdapter<CsrMatrix<T>> {
  using Value = T;
  static auto with_view(const CsrMatrix<T>& matrix, auto use) { return use(csr_view(matrix)); }
};

/// CsrMatrix, CsrView and, with <warpsolve/eigen.hpp>, Eigen's matrices.
template <class Matrix>
concept MatrixOperand = requires { typename MatrixAdapter<Matrix>::Value; };

}  // namespace detail
}  // namespace warpsolve
