#include "kernels/cuda/matrix.hpp"

#include <algorithm>
#include <limits>

namespace warpsolve::detail::cuda {
namespace {

OwnedStream stream_on(const Gpu& gpu) {
  const DeviceScope scope(gpu.index);
  return make_stream();
}

DeviceFacts planning_facts(DeviceFacts facts, int compute_capability) {
  if (compute_capability == 0) return facts;
  // The least that any card of that generation has.
  facts.shared_bytes_per_block = (compute_capability < 80 ? 64 : 99) << 10;
  facts.shared_bytes_per_multiprocessor = (compute_capability < 80 ? 64 : 100) << 10;
  facts.l2_bytes = 1 << 20;
  facts.multiprocessors = std::min(facts.multiprocessors, 14);
  facts.compute_capability = compute_capability;
  return facts;
}

}  // namespace

template <class T>
Matrix<T>::Matrix(const CsrArrays& arrays, const Settings& settings)
    : gpu_(find_gpu(settings.device)),
      own_stream_(settings.stream ? nullptr : stream_on(gpu_)),
      memory_(settings.stream.value_or(own_stream_.get()),
              settings.memory_limit.value_or(std::numeric_limits<std::size_t>::max())) {
  const DeviceScope scope(device());
  check_memory(arrays.offsets.data, arrays.memory, "the array of offsets");
  if (arrays.nnz > 0) {
    check_memory(arrays.columns.data, arrays.memory, "the array of columns");
    check_memory(arrays.values, arrays.memory, "the array of values");
  }
  BlockSettings block_settings = settings.blocks;
  block_settings.device = planning_facts(gpu_.facts, settings.compute_capability);
  blocks_ = build_blocks<T>(arrays, block_settings, memory_, facts_);
  facts_.device = gpu_.name;
  squares_ = memory_.zeroed<double>(std::ssize(blocks_) * most_blocks);
  if (blocks_.size() > 1) g_ = memory_.zeroed<T>(facts_.cols);
  constants_ = memory_.upload<SweepScalars<T>>({{1, 0, false}, {0, 1, false}});
}

template <class T>
void Matrix<T>::check_memory(const void* data, Memory claimed, const char* name) const {
  check_location(data, claimed, name, gpu_);
}

template <class T>
void Matrix<T>::copy(void* to, const void* from, std::size_t bytes) const {
  const DeviceScope scope(device());
  memory_.copy(to, from, bytes);
}

template <class T>
void Matrix<T>::clear(void* to, std::size_t bytes) const {
  const DeviceScope scope(device());
  memory_.clear(to, bytes);
}

template <class T>
void Matrix<T>::wait() const {
  const DeviceScope scope(device());
  memory_.wait();
}

template <class T>
void Matrix<T>::forward(const T* x, T* y) {
  const DeviceScope scope(device());
  for (const RowBlock<T>& block : blocks_) {
    block.layout->forward({constants_.data(), x, nullptr}, y + block.first_row, squares_.data(), stream());
  }
}

template <class T>
void Matrix<T>::adjoint(const T* y, T* x) {
  const DeviceScope scope(device());
  for (const RowBlock<T>& block : blocks_) {
    const RowOperation<T> operation{constants_.data() + 1, nullptr, y + block.first_row};
    write_out(block.layout->adjoint(operation, squares_.data(), stream()), x, block.first_row > 0, stream());
  }
}

template <class T>
Gradient<T> Matrix<T>::products(const RowOperation<T>& operation, cudaStream_t on) {
  if (blocks_.size() == 1) return blocks_[0].layout->sweep(operation, squares_.data(), on);
  int square_count = 0;
  for (const RowBlock<T>& block : blocks_) {
    const T* const y = operation.y != nullptr ? operation.y + block.first_row : nullptr;
    const Gradient<T> part =
        block.layout->sweep({operation.scalars, operation.x, y}, squares_.data() + square_count, on);
    write_out(part.source, g_.data(), block.first_row > 0, on);
    square_count += part.square_count;
  }
  return {Partials<T>{.data = g_.data(), .length = static_cast<int>(facts_.cols)}, square_count};
}

#define WARPSOLVE_INSTANTIATE(T) template class Matrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
