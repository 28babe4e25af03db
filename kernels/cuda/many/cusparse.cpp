// Several lanes by cusparseSpMM, whose third algorithm was the fastest on every matrix tried.
#include <map>

#include "kernels/cuda/many/lanes.hpp"
#include "kernels/cuda/spmm.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
class CusparseLanes final : public LaneProduct<T> {
 public:
  CusparseLanes(SharedCsr<T> csr, Allocator& memory)
      : csr_(std::move(csr)),
        operand_(allocate_lanes<T>(csr_->cols, memory)),
        product_(allocate_lanes<T>(csr_->rows, memory)) {
    for (int width = interleaved_width(2, sizeof(T)); width <= most_lanes; width *= 2) {
      by_width_.try_emplace(width, csr_->pointers(), operand_.data(), product_.data(), width,
                            CUSPARSE_SPMM_CSR_ALG3, memory);
    }
  }

  [[nodiscard]] T* operand() const override { return operand_.data(); }

  int times(const Epilogue<T>& epilogue, cudaStream_t stream) override {
    by_width_.at(epilogue.lanes.width())(stream);
    return finish_lanes(product_.data(), csr_->rows, epilogue, stream);
  }

 private:
  SharedCsr<T> csr_;
  Buffer<T> operand_;
  Buffer<T> product_;
  std::map<int, Spmm<T>> by_width_;
};

}  // namespace

template <class T>
std::unique_ptr<LaneProduct<T>> make_cusparse_lanes(SharedCsr<T> csr, Allocator& memory) {
  return std::make_unique<CusparseLanes<T>>(std::move(csr), memory);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<LaneProduct<T>> make_cusparse_lanes(SharedCsr<T>, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
