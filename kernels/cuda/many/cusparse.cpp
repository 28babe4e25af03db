// Several systems by cusparseSpMM, whose third algorithm was the fastest on every matrix tried.
#include <map>

#include "kernels/cuda/many/interleaved.hpp"
#include "kernels/cuda/spmm.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
class SpmmProduct final : public InterleavedProduct<T> {
 public:
  SpmmProduct(SharedCsr<T> csr, Allocator& memory)
      : csr_(std::move(csr)),
        operand_(allocate_interleaved<T>(csr_->cols, memory)),
        product_(allocate_interleaved<T>(csr_->rows, memory)) {
    for (int width = interleaved_width(2, sizeof(T)); width <= most_systems; width *= 2) {
      by_width_.try_emplace(width, csr_->pointers(), operand_.data(), product_.data(), width,
                            CUSPARSE_SPMM_CSR_ALG3, memory);
    }
  }

  [[nodiscard]] T* operand() const override { return operand_.data(); }

  int times(const Epilogue<T>& epilogue, cudaStream_t stream) override {
    by_width_.at(epilogue.systems.width())(stream);
    return finish_interleaved(product_.data(), csr_->rows, epilogue, stream);
  }

 private:
  SharedCsr<T> csr_;
  Buffer<T> operand_;
  Buffer<T> product_;
  std::map<int, Spmm<T>> by_width_;
};

}  // namespace

template <class T>
std::unique_ptr<InterleavedProduct<T>> make_spmm_product(SharedCsr<T> csr, Allocator& memory) {
  return std::make_unique<SpmmProduct<T>>(std::move(csr), memory);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<InterleavedProduct<T>> make_spmm_product(SharedCsr<T>, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
