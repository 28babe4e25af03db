// Device memory straight from the runtime, as an application would hold it.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <vector>
#include <warpsolve/span.hpp>

namespace warpsolve::testing {

inline void require_success(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
class DeviceArray {
 public:
  /// `shift` bytes move it off the allocation's alignment.
  explicit DeviceArray(std::size_t size, std::size_t shift = 0) {
    void* memory = nullptr;
    require_success(cudaMalloc(&memory, size * sizeof(T) + shift));
    memory_.reset(memory);
    span_ = {reinterpret_cast<T*>(static_cast<char*>(memory) + shift), size};
  }
  explicit DeviceArray(const std::vector<T>& values, std::size_t shift = 0)
      : DeviceArray(values.size(), shift) {
    require_success(cudaMemcpy(span_.data(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    require_success(cudaDeviceSynchronize());
  }

  [[nodiscard]] DeviceSpan<T> span() const { return span_; }
  [[nodiscard]] T* data() const { return span_.data(); }
  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(span_.size());
    require_success(cudaMemcpy(values.data(), span_.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    return values;
  }

 private:
  std::unique_ptr<void, decltype(&cudaFree)> memory_{nullptr, cudaFree};
  DeviceSpan<T> span_;
};

}  // namespace warpsolve::testing
