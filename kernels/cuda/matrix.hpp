// A matrix on a GPU, stored in row blocks or given by callbacks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/core/operator.hpp"
#include "kernels/cuda/blocks.hpp"
#include "kernels/cuda/context.hpp"
#include "kernels/cuda/many/shared_matrix.hpp"

namespace warpsolve::detail::cuda {

struct Settings {
  BlockSettings blocks{};      ///< Its device facts are filled in here.
  int compute_capability = 0;  ///< For tests: plan as for this older card.
  bool always_share = false;   ///< For tests: systems share the matrix wherever they can, however slow.
};

template <class T>
class Executor;

template <class T>
class Matrix final : public detail::Matrix {
 public:
  using Value = T;
  using Executor = cuda::Executor<T>;

  Matrix(Context& context, const CsrArrays& arrays, const Settings& settings);
  Matrix(Context& context, const Callbacks& callbacks, const Settings& settings);

  [[nodiscard]] Context& context() const { return context_; }

  void multiply(Direction direction, std::span<const Multiply<void>> products, Stream on) override;
  int fewest_shared_systems() override;
  void replace_values(const CsrArrays& arrays) override;
  void row_sums(double scale, double* sums) override;
  void line_squares(const LineSquares& wanted) override;
  void diagonal(void* entries) override;

  [[nodiscard]] std::vector<CsrBlock<T>> entries() const;
  /// Of each row block in turn, under that block's first row.
  [[nodiscard]] std::vector<CsrBlock<T>> adjoint_entries() const;
  /// Queues a sweep's products. Several systems share a read of the matrix, and their weights, once
  /// fewest_shared_systems() has allowed it. The gradients last until the next product.
  void products(std::span<const RowOperation<T>> systems, std::span<Gradient<T>> gradients, cudaStream_t on);
  /// Another in the same context, for forward products alone.
  [[nodiscard]] std::unique_ptr<Operator> companion(const CsrArrays& arrays) const;

  [[nodiscard]] ResidentMatrix<T> resident() const { return blocks_[0].layout->resident(); }
  /// For the persistent kernels of a resident matrix.
  Reports reports(int blocks);

 private:
  Matrix(Context& context, const Settings& settings);
  [[nodiscard]] int device() const { return context_.gpu().index; }
  void allocate_scratch();
  int prepare_sharing();
  void multiply(Direction direction, const Multiply<T>& product, cudaStream_t on);
  Gradient<T> sweep(const RowOperation<T>& operation, cudaStream_t on);

  Context& context_;
  Allocator& memory_;
  Settings settings_;
  std::vector<RowBlock<T>> blocks_;
  Buffer<double> squares_;
  Buffer<T> g_;  ///< Summed over row blocks or ranks, if there are several.
  Buffer<bool> never_done_;
  Buffer<ReportSpace> reports_;
  Buffer<unsigned> rounds_;
  std::optional<int> fewest_shared_systems_;
  std::unique_ptr<SharedMatrix<T>> shared_;
};

}  // namespace warpsolve::detail::cuda
