// A product by cuSPARSE, preprocessed and never transposed.
#include <optional>

#include "kernels/cuda/layouts/two_pass.hpp"
#include "kernels/cuda/spmv.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
class CusparseProduct final : public Product<T> {
 public:
  CusparseProduct(ProductBlueprint<T> blueprint, CusparseAlgorithm algorithm)
      : csr_(blueprint.csr), y_(blueprint.scratch) {
    csr_->own_arrays(blueprint.memory);
    y_.reserve(csr_->rows, blueprint.memory);
    if (csr_->nnz == 0) return;
    const auto chosen =
        algorithm == CusparseAlgorithm::first ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
    spmv_.emplace(csr_->pointers(), SpmvSettings{.algorithm = chosen, .preprocess = true}, blueprint.memory);
  }

  LazyProduct<T> times(const T* x, const bool* /*done*/, cudaStream_t stream) override {
    if (spmv_) (*spmv_)(1, x, 0, y_.data(), stream);
    return Partials<T>{.data = y_.data(), .length = csr_->rows, .count = spmv_ ? 1 : 0};
  }

  [[nodiscard]] Entries<T> entries() const override { return {csr_}; }

 private:
  SharedCsr<T> csr_;
  SharedScratch<T> y_;
  std::optional<Spmv<T>> spmv_;
};

}  // namespace

template <class T>
std::unique_ptr<Product<T>> make_cusparse_product(ProductBlueprint<T> blueprint,
                                                  CusparseAlgorithm algorithm) {
  if (!cusparse().library.fault().empty()) return nullptr;
  return std::make_unique<CusparseProduct<T>>(std::move(blueprint), algorithm);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Product<T>> make_cusparse_product(ProductBlueprint<T>, CusparseAlgorithm);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
