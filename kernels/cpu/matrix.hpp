// A matrix on the host, stored or given by callbacks.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/core/csr_block.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/context.hpp"
#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {

/// A sweep up to its column pass.
template <class T>
struct Gradient {
  const T* g;
  double t_squared;
};

template <class T>
class Executor;

template <class T>
class Matrix final : public detail::Matrix {
 public:
  using Value = T;
  using Executor = cpu::Executor<T>;

  Matrix(Context& context, const CsrArrays& arrays, Settings settings);
  Matrix(Context& context, const Callbacks& callbacks, Settings settings);

  [[nodiscard]] Context& context() const { return context_; }

  void multiply(Direction direction, std::span<const Multiply<void>> products, Stream stream) override;
  int fewest_shared_systems() override;
  void replace_values(const CsrArrays& arrays) override;
  void row_sums(double scale, double* sums) override;
  void line_squares(const LineSquares& wanted) override;
  void diagonal(void* entries) override;

  [[nodiscard]] std::vector<CsrBlock<T>> entries() const;
  /// Of each row block in turn, under that block's first row.
  [[nodiscard]] std::vector<CsrBlock<T>> adjoint_entries() const;
  /// Several systems share a read of the matrix, and their weights, once fewest_shared_systems() has allowed
  /// it. None is done.
  void products(std::span<const RowOperation<T>> systems, std::span<Gradient<T>> gradients);
  /// Another in the same context, for forward products alone.
  [[nodiscard]] std::unique_ptr<Operator> companion(const CsrArrays& arrays) const;

 private:
  void reserve_systems(int count);

  Context& context_;
  Settings settings_;
  std::unique_ptr<Layout<T>> layout_;
  std::vector<Array<T>> g_;  ///< For each system.
};

}  // namespace warpsolve::detail::cpu
