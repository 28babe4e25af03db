// Plain CSR with a warp, or part of one, to a row. The rows themselves are summed by the kernel that consumes
// them (lazy_product.cuh); here long rows are split, so that no warp is left behind with one.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/two_pass.hpp"
#include "kernels/cuda/lazy_product.cuh"

namespace warpsolve::detail::cuda {
namespace {

/// Counts the chunks inside long rows and, given a list, writes them to it in any order.
__global__ void list_chunks_kernel(const int* offsets, int rows, int chunks, RowShape shape, int* count,
                                   int* list) {
  for (std::int64_t chunk = grid_thread(); chunk < chunks; chunk += grid_threads()) {
    const int row = lower_bound(offsets, 0, rows, (chunk << shape.log_chunk) + 1) - 1;
    const auto [first, last] = shape.chunks_of(offsets[row], offsets[row + 1]);
    if (chunk < first || chunk >= last) continue;
    const int place = atomicAdd(count, 1);
    if (list != nullptr) list[place] = static_cast<int>(chunk);
  }
}

template <class T>
__global__ void __launch_bounds__(default_threads)
    sum_chunks_kernel(RowDots<T> rows, const int* list, int count, T* sums, const bool* done) {
  await_previous_kernel();
  if (*done) return;
  for (std::int64_t k = grid_thread() / warp_size; k < count; k += grid_threads() / warp_size) {
    const int chunk = list[k];
    const int begin = chunk << rows.shape.log_chunk;
    const int end = begin + (1 << rows.shape.log_chunk);
    const T sum = lanes_sum(strided_dot(rows.csr, rows.x, begin + lane_index(), end, warp_size, T{}));
    if (lane_index() == 0) sums[chunk] = sum;
  }
}

template <class T>
class RowProduct final : public Product<T> {
 public:
  explicit RowProduct(ProductBlueprint<T> blueprint)
      : csr_(blueprint.csr),
        shape_(row_shape(csr_->rows, csr_->nnz, blueprint.device)),
        sums_(blueprint.scratch) {
    Allocator& memory = blueprint.memory;
    csr_->own_arrays(memory);
    const int chunks = csr_->nnz >> shape_.log_chunk;
    const auto list_chunks = [&](int* list) {
      const auto count = memory.zeroed<int>(1);
      launch(list_chunks_kernel, striding(list_chunks_kernel, chunks), memory.stream(), csr_->offsets,
             csr_->rows, chunks, shape_, count.data(), list);
      return memory.download(count.data(), 1)[0];
    };
    if (const int count = list_chunks(nullptr); count > 0) {
      long_chunks_ = memory.uninitialised<int>(count);
      list_chunks(long_chunks_.data());
      sums_.reserve(chunks, memory);
    }
  }

  LazyProduct<T> times(const T* x, const bool* done, cudaStream_t stream) override {
    const RowDots<T> rows{csr_->pointers(), shape_, sums_.data(), x};
    if (const auto count = static_cast<int>(long_chunks_.size()); count > 0) {
      launch(sum_chunks_kernel<T>, chained(striding(sum_chunks_kernel<T>, std::int64_t{count} * warp_size)),
             stream, rows, long_chunks_.data(), count, sums_.data(), done);
    }
    return rows;
  }

  [[nodiscard]] Entries<T> entries() const override { return {csr_}; }

 private:
  SharedCsr<T> csr_;
  RowShape shape_;
  SharedScratch<T> sums_;
  Buffer<int> long_chunks_;
};

}  // namespace

template <class T>
std::unique_ptr<Product<T>> make_row_product(ProductBlueprint<T> blueprint) {
  return std::make_unique<RowProduct<T>>(std::move(blueprint));
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Product<T>> make_row_product(ProductBlueprint<T>);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
