// What stands for a method in a trial. A product that the column pass sums is much slower there than in a
// leaner kernel, so trials run the methods' own kernels.
#pragma once

#include "kernels/cuda/lazy_product.hpp"
#include "kernels/cuda/memory.hpp"
#include "kernels/cuda/resident/storage.hpp"

namespace warpsolve::detail::cuda {

template <class T>
class TrialSweep {
 public:
  TrialSweep(std::int64_t cols, Allocator& memory);

  [[nodiscard]] const T* x() const { return v_.data(); }
  void queue_columns(const LazyProduct<T>& product, cudaStream_t stream) const;
  /// Of one sweep in the persistent kernel. It leaves the exchange buffers empty.
  [[nodiscard]] double resident_seconds(const ResidentCsr<T>& resident) const;

 private:
  Allocator& memory_;
  Buffer<T> v_;
  Buffer<T> x_;
  Buffer<SweepScalars<T>> state_;
  Buffer<double> sums_;
};

}  // namespace warpsolve::detail::cuda
