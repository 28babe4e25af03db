// Arrays and matrices that own GPU memory. A DeviceAssembler makes them, and they may outlive it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {
namespace detail {

class DeviceBytes {
 public:
  DeviceBytes() = default;
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;
  virtual ~DeviceBytes() = default;

  [[nodiscard]] virtual void* data() const = 0;
  virtual void download(void* to, std::size_t bytes) const = 0;
};

}  // namespace detail

/// Like cudaFree, its destructor waits for the device, so no queued work loses its memory.
template <class T>
class DeviceVector {
 public:
  DeviceVector() = default;
  /// For the library's own use.
  DeviceVector(std::unique_ptr<detail::DeviceBytes> bytes, std::size_t size)
      : bytes_(std::move(bytes)), size_(size) {}

  [[nodiscard]] std::size_t size() const { return bytes_ ? size_ : 0; }
  [[nodiscard]] DeviceSpan<T> span() { return {address(), size()}; }
  [[nodiscard]] DeviceSpan<const T> span() const { return {address(), size()}; }

  /// Waits for all work on the device first.
  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size());
    if (!values.empty()) bytes_->download(values.data(), size_ * sizeof(T));
    return values;
  }

 private:
  [[nodiscard]] T* address() const { return bytes_ ? static_cast<T*>(bytes_->data()) : nullptr; }

  std::unique_ptr<detail::DeviceBytes> bytes_;
  std::size_t size_ = 0;
};

/// CsrMatrix's counterpart on a GPU. A Solver takes it as it is.
template <Scalar T>
struct DeviceCsrMatrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  DeviceVector<std::int64_t> offsets{};
  DeviceVector<std::int32_t> columns{};
  DeviceVector<T> values{};

  [[nodiscard]] std::int64_t nnz() const { return static_cast<std::int64_t>(values.size()); }
  [[nodiscard]] CsrMatrix<T> to_host() const {
    return {rows, cols, offsets.to_host(), columns.to_host(), values.to_host()};
  }
};

template <Scalar T>
CsrView<T> csr_view(const DeviceCsrMatrix<T>& matrix) {
  return csr_view(matrix.rows, matrix.cols, matrix.offsets.span(), matrix.columns.span(),
                  matrix.values.span());
}

template <class T>
struct detail::MatrixAdapter<DeviceCsrMatrix<T>> {
  using Value = T;
  static auto with_view(const DeviceCsrMatrix<T>& matrix, auto use) { return use(csr_view(matrix)); }
};

}  // namespace warpsolve
