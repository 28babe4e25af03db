// A matrix on the host, with the threads that serve it: the part of the executor that knows no method.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/core/executor.hpp"
#include "kernels/core/sweep.hpp"
#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {

/// A sweep up to its column pass.
template <class T>
struct Gradient {
  const T* g;
  double t_squared;
};

template <class T>
class Matrix {
 public:
  Matrix(const CsrArrays& arrays, const Settings& settings);
  Matrix(const Callbacks& callbacks, const Settings& settings);

  [[nodiscard]] const ExecutorFacts& facts() const { return facts_; }

  void forward(const T* x, T* y) { layout_->forward(x, y, pool_); }
  void adjoint(const T* y, T* x) { layout_->adjoint(y, x, pool_); }

  void replace_values(const CsrArrays& arrays);
  std::vector<double> row_sums(double scale);
  std::vector<double> column_squares(const RealOf<T>* weights, double scale);
  std::vector<T> diagonal();
  int fewest_shared_lanes();

 protected:
  [[nodiscard]] Simd simd() const { return settings_.simd; }
  ThreadPool& pool() { return pool_; }

  /// One lane uses the layout. Several share a read of the matrix, once fewest_shared_lanes() has allowed it;
  /// they share their weights and their direction too, and none is done.
  void products(std::span<const RowOperation<T>> lanes, std::span<Gradient<T>> gradients);
  void multiply(std::span<const Multiply<T>> lanes);

 private:
  void reserve_lanes(int count);

  Settings settings_;
  ThreadPool pool_;
  ExecutorFacts facts_;
  std::unique_ptr<Layout<T>> layout_;
  std::vector<Array<T>> g_;  ///< For each lane.
};

}  // namespace warpsolve::detail::cpu
