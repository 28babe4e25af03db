// A matrix on a GPU, with the stream and memory that serve it: the part of the executor that knows no method.
#pragma once

#include <optional>
#include <span>
#include <vector>
#include <warpsolve/operator.hpp>

#include "kernels/core/executor.hpp"
#include "kernels/cuda/blocks.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/many/shared_matrix.hpp"

namespace warpsolve::detail::cuda {

struct Settings {
  std::optional<int> device{};
  std::optional<cudaStream_t> stream{};
  std::optional<std::size_t> memory_limit{};
  BlockSettings blocks{};      ///< Its device facts are filled in here.
  int compute_capability = 0;  ///< For tests: plan as for this older card.
  bool always_share = false;   ///< For tests: lanes share the matrix wherever they can, however slow.
  Ranks* ranks = &lone_rank();
};

template <class T>
class Matrix {
 public:
  Matrix(const CsrArrays& arrays, const Settings& settings);
  Matrix(const Callbacks& callbacks, const Settings& settings);

  [[nodiscard]] const ExecutorFacts& facts() const { return facts_; }
  [[nodiscard]] bool on_callers_stream() const { return !own_stream_; }
  /// Refuses an operand that is not where its type says.
  void check_memory(const void* data, Memory claimed, const char* name) const;

  template <class U>
  Buffer<U> allocate(std::int64_t count) {
    const DeviceScope scope(device());
    return memory_.zeroed<U>(count);
  }
  void copy(void* to, const void* from, std::size_t bytes) const;
  void clear(void* to, std::size_t bytes) const;
  void wait() const;

  void forward(const T* x, T* y);
  void adjoint(const T* y, T* x);

  void replace_values(const CsrArrays& arrays);
  std::vector<double> row_sums(double scale);
  std::vector<double> column_squares(const RealOf<T>* weights, double scale);
  std::vector<T> diagonal();
  int fewest_shared_lanes();

 protected:
  [[nodiscard]] int device() const { return gpu_.index; }
  [[nodiscard]] cudaStream_t stream() const { return memory_.stream(); }
  [[nodiscard]] Chip<T> chip() const { return blocks_[0].layout->chip(); }

  /// Queues a sweep's products over all row blocks.
  Gradient<T> products(const RowOperation<T>& operation, cudaStream_t on);
  void multiply(const Multiply<T>& product, cudaStream_t on);

  /// The same for several lanes, with one read of the matrix, once fewest_shared_lanes() has allowed it. The
  /// lanes share their weights, or their direction. The gradients last until the next of these calls, which
  /// are never captured in a graph.
  void products(std::span<const RowOperation<T>> lanes, std::span<Gradient<T>> gradients);
  void multiply(std::span<const Multiply<T>> lanes);

 private:
  explicit Matrix(const Settings& settings);
  void allocate_scratch();
  int prepare_sharing();

  const Gpu& gpu_;
  OwnedStream own_stream_;
  Allocator memory_;
  BlockSettings block_settings_;
  bool always_share_;
  ExecutorFacts facts_;
  std::vector<RowBlock<T>> blocks_;
  Buffer<double> squares_;
  Buffer<T> g_;  ///< Summed over row blocks or ranks, if there are several.
  Buffer<SweepScalars<T>> ones_;
  std::optional<int> fewest_shared_lanes_;
  std::unique_ptr<SharedMatrix<T>> shared_;
};

}  // namespace warpsolve::detail::cuda
