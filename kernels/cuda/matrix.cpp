#include "kernels/cuda/matrix.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "kernels/cuda/entry_sums.hpp"
#include "kernels/cuda/layouts/two_pass.hpp"
#include "kernels/cuda/summed.hpp"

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

void check_arrays(const CsrArrays& arrays, const Gpu& gpu) {
  check_location(arrays.offsets.data, arrays.memory, "the array of offsets", gpu);
  if (arrays.nnz == 0) return;
  check_location(arrays.columns.data, arrays.memory, "the array of columns", gpu);
  check_location(arrays.values, arrays.memory, "the array of values", gpu);
}

}  // namespace

template <class T>
Matrix<T>::Matrix(const Settings& settings)
    : gpu_(find_gpu(settings.device)),
      own_stream_(settings.stream ? nullptr : stream_on(gpu_)),
      memory_(settings.stream.value_or(own_stream_.get()),
              settings.memory_limit.value_or(std::numeric_limits<std::size_t>::max())),
      block_settings_(settings.blocks),
      always_share_(settings.always_share) {
  block_settings_.device = planning_facts(gpu_.facts, settings.compute_capability);
}

template <class T>
Matrix<T>::Matrix(const CsrArrays& arrays, const Settings& settings) : Matrix(settings) {
  const DeviceScope scope(device());
  check_arrays(arrays, gpu_);
  blocks_ = build_blocks<T>(arrays, block_settings_, memory_, facts_);
  facts_.ranks = settings.ranks;
  allocate_scratch();
}

template <class T>
Matrix<T>::Matrix(const Callbacks& callbacks, const Settings& settings) : Matrix(settings) {
  const DeviceScope scope(device());
  facts_ = callback_facts(callbacks);
  blocks_.push_back({0, make_callback_layout<T>(callbacks, memory_)});
  allocate_scratch();
}

template <class T>
void Matrix<T>::allocate_scratch() {
  facts_.device = gpu_.name;
  squares_ = memory_.zeroed<double>(std::ssize(blocks_) * most_blocks);
  if (blocks_.size() > 1 || facts_.ranks->split)
    g_ = memory_.zeroed<T>(SweepMessage<T>::length(facts_.cols, *facts_.ranks));
  ones_ = memory_.upload<SweepScalars<T>>({{1, 1, false}});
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
  multiply({ones_.data(), x, y, 0}, stream());
}

template <class T>
void Matrix<T>::adjoint(const T* y, T* x) {
  const DeviceScope scope(device());
  multiply({ones_.data(), y, x, 1}, stream());
}

template <class T>
void Matrix<T>::multiply(const Multiply<T>& product, cudaStream_t on) {
  for (const auto& [first_row, layout, candidate, winners] : blocks_) {
    if (product.adjoint != 0) {
      const RowOperation<T> operation{product.scalars, nullptr, product.in + first_row};
      write_out(layout->adjoint(operation, squares_.data(), on), product.out, first_row > 0, on);
    } else {
      layout->forward({product.scalars, product.in, nullptr, nullptr, product.out + first_row},
                      squares_.data(), on);
    }
  }
  if (product.adjoint != 0) SweepMessage<T>::sum(product.out, facts_.cols, *facts_.ranks, on);
}

template <class T>
Gradient<T> Matrix<T>::products(const RowOperation<T>& operation, cudaStream_t on) {
  if (blocks_.size() == 1 && !facts_.ranks->split) {
    const Gradient<T> whole = blocks_[0].layout->sweep(operation, squares_.data(), on);
    return {whole.source, whole.square_count, squares_.data()};
  }
  int square_count = 0;
  for (const RowBlock<T>& block : blocks_) {
    const Gradient<T> part =
        block.layout->sweep(operation.from_row(block.first_row), squares_.data() + square_count, on);
    write_out(part.source, g_.data(), block.first_row > 0, on);
    square_count += part.square_count;
  }
  if (facts_.ranks->split) {
    sum_over_ranks(g_.data(), facts_.cols, squares_.data(), square_count, *facts_.ranks, on);
    square_count = 1;
  }
  return {Partials<T>{.data = g_.data(), .length = static_cast<int>(facts_.cols)}, square_count,
          squares_.data()};
}

template <class T>
void Matrix<T>::replace_values(const CsrArrays& arrays) {
  const DeviceScope scope(device());
  check_arrays(arrays, gpu_);
  blocks_ = rebuild_blocks(arrays, blocks_, block_settings_, memory_, facts_);
  shared_.reset();
  fewest_shared_lanes_.reset();
}

template <class T>
std::vector<double> Matrix<T>::row_sums(double scale) {
  const DeviceScope scope(device());
  std::vector<double> sums;
  for (const RowBlock<T>& block : blocks_) {
    const auto part = row_magnitudes(block.layout->entries(memory_)->pointers(), scale, memory_);
    sums.insert(sums.end(), part.begin(), part.end());
  }
  return sums;
}

template <class T>
std::vector<double> Matrix<T>::column_squares(const RealOf<T>* weights, double scale) {
  const DeviceScope scope(device());
  std::vector<double> sums(facts_.cols);
  for (const RowBlock<T>& block : blocks_) {
    const SharedCsr<T> columns = adjoint_of(block.layout->entries(memory_)->pointers(), memory_);
    const auto part = row_squares(columns->pointers(),
                                  weights != nullptr ? weights + block.first_row : nullptr, scale, memory_);
    std::transform(sums.begin(), sums.end(), part.begin(), sums.begin(), std::plus());
  }
  return sums;
}

template <class T>
std::vector<T> Matrix<T>::diagonal() {
  const DeviceScope scope(device());
  std::vector<T> diagonal;
  for (const RowBlock<T>& block : blocks_) {
    const auto part = diagonal_from(block.layout->entries(memory_)->pointers(), block.first_row, memory_);
    diagonal.insert(diagonal.end(), part.begin(), part.end());
  }
  diagonal.resize(std::min(facts_.rows, facts_.cols));
  return diagonal;
}

template <class T>
int Matrix<T>::fewest_shared_lanes() {
  if (!fewest_shared_lanes_) {
    const DeviceScope scope(device());
    try {
      fewest_shared_lanes_ = prepare_sharing();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;
      fewest_shared_lanes_ = never_shared;
    }
  }
  return *fewest_shared_lanes_;
}

template <class T>
int Matrix<T>::prepare_sharing() {
  if (facts_.matrix_free || blocks_.size() > 1) return never_shared;
  const SharingPlan plan = plan_sharing({facts_.rows, facts_.cols, facts_.nnz, sizeof(T)},
                                        blocks_[0].candidate.kind, block_settings_.request, always_share_);
  if (plan.fewest_lanes == never_shared) return never_shared;
  // The lanes' own vectors must still fit.
  const Reservation vectors(memory_, most_lanes * (2 * facts_.rows + 4 * facts_.cols) * sizeof(T));
  Layout<T>& single = *blocks_[0].layout;
  auto shared =
      std::make_unique<SharedMatrix<T>>(single.entries(memory_), plan.kind, block_settings_.device, memory_);
  const int fewest = plan.fewest_lanes ? *plan.fewest_lanes : shared->race(single, memory_);
  if (fewest != never_shared) shared_ = std::move(shared);
  return fewest;
}

template <class T>
void Matrix<T>::products(std::span<const RowOperation<T>> lanes, std::span<Gradient<T>> gradients) {
  shared_->sweep(lanes, gradients, stream());
}

template <class T>
void Matrix<T>::multiply(std::span<const Multiply<T>> lanes) {
  shared_->multiply(lanes, stream());
}

#define WARPSOLVE_INSTANTIATE(T) template class Matrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
