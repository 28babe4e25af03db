// What an Assembler takes and gives, besides arrays.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/device_vector.hpp>

namespace warpsolve {

/// std::vector or DeviceVector.
template <Memory Where, class T>
using VectorIn = std::conditional_t<Where == Memory::host, std::vector<T>, DeviceVector<T>>;
/// CsrMatrix or DeviceCsrMatrix.
template <Memory Where, Scalar T>
using MatrixIn = std::conditional_t<Where == Memory::host, CsrMatrix<T>, DeviceCsrMatrix<T>>;

template <Memory Where, class T>
struct ValueCounts {
  VectorIn<Where, T> values{};  ///< Ascending. Both zeros count as +0, and all NaNs as one, which comes last.
  VectorIn<Where, std::int64_t> counts{};
};

enum class Boundary : std::uint8_t {
  neumann,    ///< No difference crosses the grid's edge, so constants cost nothing.
  dirichlet,  ///< The function is 0 one step outside the grid.
};

inline constexpr int max_stencil_axes = 8;

struct StencilOptions {
  Boundary boundary = Boundary::neumann;
  /// The distance between neighbours along each axis; by default 1.
  std::vector<double> spacing{};
};

/// A matrix and a factor, for stack_rows(). It views a named matrix, and takes over a temporary.
template <Scalar T>
struct ScaledRows {
  ScaledRows(const CsrView<T>& view, double factor = 1) : matrix(view), scale(factor) {}
  ScaledRows(const CsrMatrix<T>& owner, double factor = 1) : ScaledRows(csr_view(owner), factor) {}
  ScaledRows(const DeviceCsrMatrix<T>& owner, double factor = 1) : ScaledRows(csr_view(owner), factor) {}
  ScaledRows(CsrMatrix<T>&& temporary, double factor = 1)
      : ScaledRows(std::make_shared<CsrMatrix<T>>(std::move(temporary)), factor) {}
  ScaledRows(DeviceCsrMatrix<T>&& temporary, double factor = 1)
      : ScaledRows(std::make_shared<DeviceCsrMatrix<T>>(std::move(temporary)), factor) {}

  CsrView<T> matrix;
  double scale;

 private:
  template <class Matrix>
  ScaledRows(std::shared_ptr<Matrix> owner, double factor)
      : matrix(csr_view(*owner)), scale(factor), owner_(std::move(owner)) {}

  std::shared_ptr<const void> owner_;
};

namespace detail {

template <class T>
concept Countable =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
    std::same_as<T, std::uint32_t> || std::same_as<T, std::int64_t> || std::same_as<T, std::uint64_t>;

/// An array of any element type, as bytes.
struct ByteRange {
  const void* data = nullptr;
  std::size_t bytes = 0;
};

template <class T>
struct TripletArrays {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  IndexArray row_indices{};
  IndexArray column_indices{};
  Operand<const T> values{};
  int index_base = 0;
};

template <class T>
struct DenseArray {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Operand<const T> values{};
  T* to_zero = nullptr;  ///< The same array, if the kept entries are to be taken out of it.
  Operand<std::uint8_t> mask{};
};

}  // namespace detail
}  // namespace warpsolve
